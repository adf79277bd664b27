"""What differs between a session of C and one of C++. frontend/Parse/Language.h is Clang's side."""

import re
from dataclasses import dataclass

_C_STANDARD = re.compile(r"(c|gnu)\d[\dxy]|iso9899:\d+")


@dataclass(frozen=True)
class Language:
    name: str  # as a sentence has it
    standards: tuple[str, ...]  # those that a kernel can be installed with
    default_standard: str
    kernel_name: str  # of the kernel that has the default standard
    suffix: str  # of a source file
    header_suffix: str  # of its own <livecxx/prelude> and <livecxx/magics>

    driver: str  # the name under which Clang's driver is called
    flags: tuple[str, ...]  # for Clang, after those of every session
    magics_prefix: str  # of the names in <livecxx/magics>

    system_compiler: str
    compiler_variable: str  # It names another, as it does for make.

    mimetype: str
    lexer: str  # Pygments'
    reference: str  # its address

    @property
    def id(self) -> str:
        """Its name for Jupyter, and after Clang's -x."""
        return self.name.lower()

    @staticmethod
    def of(standard: str) -> "Language":
        """The language of a value of -std. Clang is left to refuse one that it does not know."""
        return C if _C_STANDARD.fullmatch(standard) else CXX


CXX = Language(
    name="C++",
    standards=tuple(f"{dialect}++{year}" for dialect in ("c", "gnu") for year in (17, 20, 23, 26)),
    default_standard="c++23",
    kernel_name="livecxx",
    suffix=".cpp",
    header_suffix=".hpp",
    driver="clang++",
    flags=("-Wno-vla-cxx-extension",),  # GCC, which most courses use, says nothing of these.
    magics_prefix="::livecxx::magics::",
    system_compiler="c++",
    compiler_variable="CXX",
    mimetype="text/x-c++src",
    lexer="cpp",
    reference="https://en.cppreference.com/",
)

# Warnings until GCC 14 and Clang 16, and so all over textbooks and courses.
_ONCE_WARNINGS = (
    "implicit-int",
    "implicit-function-declaration",
    "int-conversion",
    "incompatible-pointer-types",
    "incompatible-function-pointer-types",
    "return-mismatch",
)

C = Language(
    name="C",
    standards=tuple(f"{dialect}{year}" for dialect in ("c", "gnu") for year in (99, 11, 17, 23)),
    default_standard="gnu17",
    kernel_name="livecxx-c",
    suffix=".c",
    header_suffix=".h",
    driver="clang",
    flags=(
        "-fexceptions",  # The stop button ends a cell by unwinding its stack.
        *(f"-Wno-error={name}" for name in _ONCE_WARNINGS),
        "-Wno-gnu-folding-constant",  # const int n = 3; int a[n];
    ),
    magics_prefix="__livecxx_magics_",
    system_compiler="cc",
    compiler_variable="CC",
    mimetype="text/x-csrc",
    lexer="c",
    reference="https://en.cppreference.com/w/c",
)

STANDARDS = (*CXX.standards, *C.standards)
