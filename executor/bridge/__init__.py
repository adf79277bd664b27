"""``cxx``: the names of a session, seen from Python in the process that runs its cells.

Each read, assignment and call goes through a *thunk*: a C++ function that is generated for the
types at hand, on the templates of <livecxx/python/>, and that Python calls as one of its own.
A session that does not use ``cxx`` imports none of this.
"""

from livecxx.executor.bridge.bridge import Bridge, ask_in_cell
from livecxx.executor.bridge.functions import Function
from livecxx.executor.bridge.proxies import Proxy
from livecxx.executor.bridge.scopes import Namespace, Type
from livecxx.executor.bridge.values import Enumerator, FrozenDict, FrozenList, Handle, Record, Rows

__all__ = [
    "Bridge",
    "Enumerator",
    "FrozenDict",
    "FrozenList",
    "Function",
    "Handle",
    "Namespace",
    "Proxy",
    "Record",
    "Rows",
    "Type",
    "ask_in_cell",
]
