"""Mangled symbols, and the C++ names that people read."""

import ctypes
import functools
import re
from collections.abc import Callable

_GENERATED = ("__livecxx", "__cxx_global", "_GLOBAL__", "__tls_init")
# The ABI tag that tells a redefined type from its earlier definitions.
GENERATION_TAG = r"\[abi:lcx\d+\]"  # as a pattern
# That tag, and the function that holds a top-level statement, as the scope of its types.
_NOT_WRITTEN = re.compile(GENERATION_TAG + r"|__livecxx_\w+(\([^()]*\))?::")
_STRING = "std::__cxx11::basic_string<char, std::char_traits<char>, std::allocator<char> >"
_DEFAULT_ALLOCATOR = re.compile(r"(std::(?:vector|deque|list))<(.+?), std::allocator<\2 ?> >")
_ANONYMOUS = "(anonymous namespace)::"


def demangle(symbol: str) -> str:
    """The C++ name of a symbol, with nothing in it that the user did not write."""
    name = _NOT_WRITTEN.sub("", _demangle(symbol.partition(".")[0] or symbol))
    name = name.replace(f"{_STRING} >", f"{_STRING}>").replace(_STRING, "std::string")
    name = name.replace("std::__cxx11::", "std::").replace("[abi:cxx11]", "")
    while (shorter := _DEFAULT_ALLOCATOR.sub(r"\1<\2>", name)) != name:
        name = shorter
    return name


def shorten(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 3] + "..."


def is_generated(symbol: str) -> bool:
    """Whether the frontend or Clang made this function, to hold top-level code."""
    return symbol.startswith(_GENERATED)


def is_mangled(symbol: str) -> bool:
    return symbol.startswith("_Z")


def uses_new_string_abi(symbol: str) -> bool:
    """Whether a symbol names libstdc++'s ``std::string`` or ``std::list`` of C++11."""
    return "7__cxx11" in symbol or "B5cxx11" in symbol


def qualified_name(demangled: str) -> tuple[str, ...]:
    """The scopes and the name of a demangled symbol: ``int a::f<T>(T)`` gives ``a`` and ``f``."""
    text = demangled.replace(_ANONYMOUS, "")
    parts, depth = [""], 0
    for position, character in enumerate(text):
        if parts[-1] == "operator" and not (character.isalnum() or character == "_"):
            # An operator's own brackets open nothing.
            parts[-1] += character + text[position + 1 :].partition("(")[0]
            break
        if character == "(" and depth == 0:
            break
        if character in "<([{>)]}":
            depth += 1 if character in "<([{" else -1
        elif depth > 0:
            continue
        elif character == " ":
            parts = [""]  # That was a template's return type.
        elif character == ":":
            parts.append("")
        else:
            parts[-1] += character
    return tuple(filter(None, parts))


def _demangle(symbol: str) -> str:
    if not is_mangled(symbol):
        return symbol
    cxa_demangle, free = _runtime_functions()
    address = cxa_demangle(symbol.encode(errors="replace"), None, None, None)
    if not address:
        return symbol
    try:
        return ctypes.string_at(address).decode(errors="replace")
    finally:
        free(address)


@functools.cache
def _runtime_functions() -> tuple[Callable[..., int | None], Callable[[int], object]]:
    runtime = ctypes.CDLL("libstdc++.so.6")
    cxa_demangle, free = runtime["__cxa_demangle"], runtime["free"]
    cxa_demangle.restype, free.argtypes = ctypes.c_void_p, [ctypes.c_void_p]
    return cxa_demangle, free
