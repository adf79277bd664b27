"""Values as the protocol's trees, whose nodes the editor opens one at a time, by number."""

import itertools
from collections.abc import Callable, Iterable
from typing import Any

from livecxx.kernel.session.mangling import shorten
from livecxx.valueprint import Kind, Value
from livecxx.valueprint.outline import branches, has_branches, one_line

Json = dict[str, Any]
Children = Callable[[], Iterable[tuple[str, Value]]]

_LONGEST_NAME, _LONGEST_VALUE = 60, 200
_SHOWN_BY_JUPYTERLAB = ("int", "bool")


def remark(text: str) -> Value:
    """A line of the tree that is no object."""
    return Value("", Kind.UNREAD, text)


class VariableTrees:
    def __init__(self) -> None:
        # JupyterLab's tree shows a variable's type in the place of its value, for all types but a
        # few of Python's. With this, the type that it is given starts with the value.
        self.puts_value_in_type = False
        self._numbers = itertools.count(1)
        self._nodes: dict[int, Children] = {}

    def clear(self) -> None:
        """Memory is about to change. No number is used again."""
        self._nodes.clear()

    def add(self, children: Children) -> int:
        self._nodes[number := next(self._numbers)] = children
        return number

    def open(self, number: int) -> list[Json]:
        """Empty for a node that was cleared, which the editor may not know yet."""
        return list(itertools.starmap(self.describe, self._nodes.get(number, tuple)()))

    def describe(self, name: str, value: Value) -> Json:
        text, shown_type = shorten(one_line(value), _LONGEST_VALUE), value.type
        is_shown = value.kind is Kind.SCALAR and value.type in _SHOWN_BY_JUPYTERLAB
        if self.puts_value_in_type and not is_shown:
            shown_type = f"{text} ({value.type})" if value.type else text
        return {
            "name": shorten(name, _LONGEST_NAME) if name.startswith("[") else name,
            "value": text,
            "type": shown_type,
            "variablesReference": self.reference(value),
        }

    def reference(self, value: Value) -> int:
        """0 for a leaf."""
        return self.add(lambda: branches(value)) if has_branches(value) else 0
