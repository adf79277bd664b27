"""Measure a topic, or all of them, and print Markdown. `TOPIC --help` lists the topic's rows."""

import argparse
import importlib
import sys
import time
import traceback

from benchmarks.harness.report import hardware

_TOPICS = (
    "waiting",
    "running",
    "session",
    "redefinition",
    "growth",
    "values",
    "completion",
    "recovery",
    "libraries",
    "templates",
    "headers",
    "projects",
    "python",
    "debugging",
)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("topic", nargs="?", choices=_TOPICS)
    parser.add_argument("options", nargs=argparse.REMAINDER, help="the topic's own")
    arguments = parser.parse_args()
    print(hardware())
    status = 0
    for topic in [arguments.topic] if arguments.topic else _TOPICS:
        print(f"\n## {topic.capitalize()}\n", flush=True)
        sys.argv = [f"{parser.prog} {topic}", *arguments.options]
        started = time.monotonic()
        try:
            importlib.import_module(f"benchmarks.{topic}").main()
        except Exception:  # The other topics' figures are still worth having.
            traceback.print_exc()
            status = 1
        print(f"\n({topic} took {time.monotonic() - started:.0f} s)", file=sys.stderr)
    return status


if __name__ == "__main__":
    sys.exit(main())
