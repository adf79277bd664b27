"""``cxx`` for a session of C, which has no templates to convert values with.

Clang describes each type instead, and Python reads and writes its bytes. A thunk only makes the
call, so that no calling convention is known here.
"""

from livecxx.executor.bridge.c.handles import CFunction, CObject, CType, TopLevel
from livecxx.executor.bridge.c.thunks import Thunks

__all__ = ["CFunction", "CObject", "CType", "Thunks", "TopLevel"]
