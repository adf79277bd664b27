"""Fails unless each #include between the frontend's folders runs down this list of layers."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# The top layer comes first. Folders in one layer may not include each other.
LAYERS = (
    {"Server"},
    {"Query", "Source"},
    {"Interpreter"},
    {"Parse", "CodeGen"},
    {"Redefine"},
    {"Lex"},
    {"Basic"},
)
# CodeGen learns of a cell through Basic/Cell.h alone.
ONLY = {"CodeGen": {"Basic"}}
LIBRARIES = {"clang", "llvm"}


def allowed_in(folder: str) -> set[str]:
    for depth, layer in enumerate(LAYERS):
        if folder in layer:
            return {folder, *LIBRARIES, *ONLY.get(folder, set().union(*LAYERS[depth + 1 :]))}
    return set()


def breaches(root: Path) -> Iterator[str]:
    for file in sorted([*root.rglob("*.h"), *root.rglob("*.cpp")]):
        folder = file.relative_to(root).parts[0]
        for header in re.findall(r'^\s*#\s*include\s*"(.*)"', file.read_text(), re.MULTILINE):
            if header.partition("/")[0] not in allowed_in(folder):
                yield f"{file}: {folder} may not include {header}"


if __name__ == "__main__":
    sys.exit("\n".join(breaches(Path(sys.argv[1]))) or None)
