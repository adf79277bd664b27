"""Teaches papermill to pass parameters to notebooks in C++ and C.

papermill has no entry point for translators. So it loads this module for the sake of ``Engine``,
which is its own default one, and the translators are registered on the way.
"""

import threading
from collections.abc import Mapping
from typing import Any

from papermill.engines import NBClientEngine as Engine
from papermill.exceptions import PapermillException
from papermill.models import Parameter
from papermill.translators import papermill_translators

from livecxx.kernel.jupyter.parameters import Declaration, declarations, definition

__all__ = ["Engine"]


class _Translator(threading.local):
    """papermill has it inspect the cell of parameters, and then write the cell that follows."""

    def __init__(self, is_c: bool) -> None:
        self._is_c = is_c
        self._declared: dict[str, Declaration] = {}

    def inspect(self, cell: Mapping[str, Any]) -> list[Any]:
        self._declared = {each.name: each for each in declarations(cell["source"])}
        return [
            Parameter(each.name, each.type, each.default, each.comment)
            for each in self._declared.values()
        ]

    def codify(self, parameters: Mapping[str, object], comment: str = "Parameters") -> str:
        declared, self._declared = self._declared, {}
        lines = ["// " + " ".join(comment.replace("\\", " ").split())]
        for name, value in parameters.items():
            try:
                lines.append(definition(name, value, declared.get(name), self._is_c))
            except ValueError as error:
                raise PapermillException(f"The parameter {name!r} {error}") from error
        return "\n".join(lines) + "\n"


# By language, since `livecxx install` gives kernels any name. Notebooks of xeus-cpp have capitals.
for language in ("c++", "C++", "c", "C"):
    papermill_translators.register(language, _Translator(is_c=language.lower() == "c"))
