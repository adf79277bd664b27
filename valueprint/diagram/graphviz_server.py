"""The process of ``graphviz.py``. It answers a line of JSON with one: null, with no Graphviz."""

import json
import sys


def _lay_out(graph: str, engine: str) -> str | None:
    try:
        import pygraphviz
    except ImportError:
        return None
    with pygraphviz.AGraph(string=graph) as parsed:
        return str(parsed.draw(format="plain", prog=engine).decode())


if __name__ == "__main__":
    for line in sys.stdin:
        print(json.dumps(_lay_out(*json.loads(line))), flush=True)
