"""What users are told of their open files after a rollback."""

import os
from collections.abc import Iterator, Sequence

from livecxx.executor import messages as m

_MOST_NAMED = 5


def file_notices(answer: m.TookOver) -> Iterator[str]:
    if paths := answer.changed:
        has, it = ("has", "it") if len(paths) == 1 else ("have", "them")
        yield (
            f"{_names(paths)} {has} changed since the point that memory went back to, so reads "
            f"and writes now fail. Close {it} and open {it} again"
        )
    if paths := answer.unavailable:
        it = "it" if len(paths) == 1 else "them"
        yield (
            f"{_names(paths)} could not be opened or locked again, so reads and writes now fail. "
            f"Close {it} and open {it} again"
        )
    if paths := answer.extended:
        yield f"What was written to {_names(paths)} stays there, and new text goes after it"


def _names(paths: Sequence[str]) -> str:
    *names, last = map(os.path.basename, paths)
    if len(names) > _MOST_NAMED:
        names, last = names[:_MOST_NAMED], f"{len(paths) - _MOST_NAMED} other files"
    return f"{', '.join(names)} and {last}" if names else last
