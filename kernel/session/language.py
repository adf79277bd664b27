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
    suffixes: tuple[str, ...]  # of its source files, the usual one first
    header_suffix: str  # of its own <livecxx/prelude> and <livecxx/magics>

    driver: str  # the name under which Clang's driver is called
    flags: tuple[str, ...]  # for Clang, after those of every session
    magics_prefix: str  # of the names in <livecxx/magics>
    timing: str  # the result of a {call} that lacks its last argument, a function that runs {block}
    has_cxx_library: bool

    system_compiler: str
    compiler_variable: str  # It names another, as it does for make.

    mimetype: str
    lexer: str  # Pygments'
    reference: str  # its address

    @property
    def suffix(self) -> str:
        return self.suffixes[0]

    @property
    def id(self) -> str:
        """Its name for Jupyter, and after Clang's -x."""
        return self.name.lower()

    def title(self, standard: str) -> str:
        """What a launcher calls one of its standards."""
        return standard.upper() if self is CXX else f"C{standard[-2:]}"

    @staticmethod
    def of_file(name: str) -> "Language | None":
        """The language that a source file's suffix implies."""
        return next((each for each in (C, CXX) if name.endswith(each.suffixes)), None)

    @staticmethod
    def of(standard: str) -> "Language":
        """The language of a value of -std. Clang is left to refuse one that it does not know."""
        return C if _C_STANDARD.fullmatch(standard) else CXX


CXX = Language(
    name="C++",
    standards=tuple(f"{dialect}++{year}" for dialect in ("c", "gnu") for year in (17, 20, 23, 26)),
    default_standard="c++23",
    kernel_name="livecxx",
    suffixes=(".cpp", ".C", ".cc", ".cp", ".cxx", ".c++"),
    header_suffix=".hpp",
    driver="clang++",
    flags=("-Wno-vla-cxx-extension",),  # GCC, which most courses use, says nothing of these.
    magics_prefix="::livecxx::magics::",
    timing="{call}, [] {block})",
    has_cxx_library=True,
    system_compiler="c++",
    compiler_variable="CXX",
    mimetype="text/x-c++src",
    lexer="cpp",
    reference="https://en.cppreference.com/",
)

# Warnings until GCC 14 and Clang 16, and so all over textbooks and courses.
LENIENT_C = tuple(
    f"-Wno-error={name}"
    for name in (
        "implicit-int",
        "implicit-function-declaration",
        "int-conversion",
        "incompatible-pointer-types",
        "incompatible-function-pointer-types",
        "return-mismatch",
    )
)

C = Language(
    name="C",
    standards=tuple(f"{dialect}{year}" for dialect in ("c", "gnu") for year in (99, 11, 17, 23)),
    default_standard="gnu17",
    kernel_name="livecxx-c",
    suffixes=(".c",),
    header_suffix=".h",
    driver="clang",
    flags=(
        "-fexceptions",  # The stop button ends a cell by unwinding its stack.
        *LENIENT_C,
        "-Wno-deprecated-non-prototype",  # int f(); is how most courses write a prototype.
        "-Wno-gnu-folding-constant",  # const int n = 3; int a[n];
        "-Wno-typedef-redefinition",  # In C99, a cell that repeats another's would be warned.
    ),
    magics_prefix="__livecxx_magics_",
    timing="void __livecxx_timed(void) {block} *{call}, __livecxx_timed)",
    has_cxx_library=False,
    system_compiler="cc",
    compiler_variable="CC",
    mimetype="text/x-csrc",
    lexer="c",
    reference="https://en.cppreference.com/w/c",
)

STANDARDS = (*CXX.standards, *C.standards)


def string_literal(text: str) -> str:
    """Any text, in either language. Octal escapes have one length, so none runs into the next."""
    return '"' + "".join(f"\\{byte:03o}" for byte in text.encode(errors="surrogateescape")) + '"'
