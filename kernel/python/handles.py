"""What stands, in this process, for each of the bridge's handles in the executor."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, NoReturn, Protocol

from livecxx.executor import bridge
from livecxx.executor.bridge import c
from livecxx.executor.python.wire import Address, Operation

# The special methods that are about the stand-in itself, and not about what it stands for.
_LOCAL = {"__init__", "__new__", "__getattr__", "__call__", "__reduce__", "__deepcopy__"}


class Connection(Protocol):
    def call(self, address: Address, arguments: tuple[object, ...]) -> Any: ...

    def use(
        self,
        address: Address,
        operation: str,
        arguments: tuple[object, ...],
        keywords: Mapping[str, object] = ...,
    ) -> Any: ...

    def remember(self, namespace: Remote, name: str, found: Remote) -> None: ...

    def drop(self, number: int) -> None: ...


class Remote(bridge.Handle):
    __slots__ = ("__dict__", "__weakref__", "_address", "_connection")
    _connection: Connection
    _address: Address

    def __init__(self, connection: Connection, address: Address) -> None:
        object.__setattr__(self, "_connection", connection)
        object.__setattr__(self, "_address", address)

    def __getattr__(self, name: str) -> Any:
        # IPython probes each value for a dozen of these.
        if name.startswith("_") and name.endswith("_") and name != "__name__":
            raise AttributeError(name)
        found = self._connection.use(self._address, Operation.GET, (name,))
        if isinstance(found, Remote) and isinstance(found._address, tuple):
            self._connection.remember(self, name, found)
        return found

    def __del__(self) -> None:
        if isinstance(self._address, int):
            self._connection.drop(self._address)

    def __reduce__(self) -> NoReturn:
        raise TypeError(f"{self!r} cannot be pickled")


def _call(self: Remote, /, *arguments: object, **keywords: object) -> Any:
    if keywords:
        return self._connection.use(self._address, Operation.CALL, arguments, keywords)
    return self._connection.call(self._address, arguments)


def _forwarder(name: str) -> Callable[..., Any]:
    def forward(self: Remote, /, *arguments: object, **keywords: object) -> Any:
        result = self._connection.use(self._address, name, arguments, keywords)
        return iter(result) if name == "__iter__" else result

    return forward


def _stand_in(original: type) -> type[Remote]:
    """A class with the special methods of ``original``, so that Python treats the two alike."""
    members: dict[str, object] = {"__slots__": (), "__module__": __name__}
    bases = [base for base in reversed(original.__mro__) if base.__module__.startswith("livecxx.")]
    for name, member in [item for base in bases for item in vars(base).items()]:
        if not name.startswith("__") or name in _LOCAL:
            continue
        if member is None:
            members[name] = None
        elif callable(member):
            members[name] = _forwarder(name)
        elif isinstance(member, property) and name == "__doc__":
            members[name] = property(
                lambda self: self._connection.use(self._address, Operation.GET, ("__doc__",))
            )
    if "__copy__" in members:
        members["__deepcopy__"] = lambda self, _: self.__copy__()
    if original is not bridge.Namespace:
        members["__call__"] = _call
    return type(original.__name__, (Remote,), members)


STAND_INS = {
    each.__name__: _stand_in(each)
    for each in (
        bridge.Namespace,
        bridge.Function,
        bridge.Type,
        bridge.Proxy,
        c.CFunction,
        c.CObject,
        c.CType,
    )
}
