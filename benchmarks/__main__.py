"""Measure a topic, or all of them, and print Markdown. `TOPIC --help` lists the topic's rows."""

import argparse
import importlib
import pkgutil
import sys

import benchmarks
from benchmarks.harness.report import hardware


def main() -> None:
    topics = [
        module.name
        for module in pkgutil.iter_modules(benchmarks.__path__)
        if not module.ispkg and not module.name.startswith("_")
    ]
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("topic", nargs="?", choices=topics)
    parser.add_argument("options", nargs=argparse.REMAINDER, help="the topic's own")
    arguments = parser.parse_args()
    print(hardware())
    for topic in [arguments.topic] if arguments.topic else topics:
        print(f"\n## {topic}\n", flush=True)
        sys.argv = [f"{parser.prog} {topic}", *arguments.options]
        importlib.import_module(f"benchmarks.{topic}").main()


if __name__ == "__main__":
    main()
