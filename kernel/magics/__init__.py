"""The commands that a cell may hold beside its C++."""

from livecxx.kernel.magics.shell import Shell

__all__ = ["Shell"]
