"""Linker scripts that stand where a library would: ``GROUP ( libc.so.6 AS_NEEDED ( ... ) )``."""

import re
from dataclasses import dataclass

from livecxx.resolver.files import File, Unusable
from livecxx.resolver.symbols import decode

_LONGEST_SCRIPT = 16384
_TOKEN = re.compile(r'/\*.*?(?:\*/|\Z)|"[^"]*"|[()]|[^\s(),"]+', re.DOTALL)
_INPUT_COMMANDS = ("INPUT", "GROUP")


@dataclass(frozen=True)
class LinkerScript:
    """The files that a script names, each a path or ``-lNAME``."""

    inputs: tuple[str, ...]


def read_script(file: File) -> LinkerScript:
    """Raises ``Unusable`` if the file is not a script that names some input."""
    text = file.peek(0, _LONGEST_SCRIPT)
    inputs: list[str] = []
    command, depth = "", 0
    for token in () if b"\0" in text else _TOKEN.findall(decode(text)):
        if token in ("(", ")"):
            depth += 1 if token == "(" else -1
        elif token.startswith("/*") or token == "AS_NEEDED":
            continue
        elif depth == 0:
            command = token
        elif command in _INPUT_COMMANDS:
            inputs.append(token.strip('"'))
    if not inputs:
        raise Unusable("not a shared library, an archive or a linker script")
    return LinkerScript(tuple(inputs))
