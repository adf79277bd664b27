"""The text of each cell that was compiled, for backtraces, traces and the debugger."""

import itertools
from pathlib import Path

from livecxx.executor import log


class SourceTexts(dict[str, str]):
    """By the names of cells, and of the files that ``%run`` has run."""

    def remember(self, name: str, code: str) -> None:
        # Magics cut a cell into pieces of one name, each blank above its first line.
        lines = itertools.zip_longest(code.split("\n"), self.get(name, "").split("\n"))
        self[name] = "\n".join(new or old or "" for new, old in lines)

    def read(self, name: str) -> str:
        """The text of a cell, or of a header by its path. It is empty if that is gone."""
        if name not in self:
            with log.suppress(OSError):
                return Path(name).read_text(errors="replace")
        return self.get(name, "")
