import random

import pytest

from livecxx.kernel.jupyter.completeness import Status, judge
from livecxx.kernel.magics.parser import Code, Command, normalise, split
from livecxx.kernel.magics.tokens import TokenKind, tokenize
from support import FUZZ_ROUNDS


def pieces(cell):
    return list(split(normalise(cell), {"done", "v"}.__contains__))


@pytest.mark.parametrize(
    "cell",
    [
        "int rem = n\n%who;",
        "long rem = long{n}\n%m;",
        "long rem = long{n}\n%time;",
        "bool even =\n!odd;",
        "int pick = even\n? a\n: b;",
        "int pick = bool{n}\n? a\n: b;",
        "int pick =\neven?\na : b;",
        "void f() {\n  g();\n  !ls;\n}",
        'auto s = R"x(;\n%who\n!ls\n)";\n%who\n)x";',
        "/*;\n%who\n*/",
        "// a comment \\\n%who",
        "#define REST(n) n; \\\n%who",
        "#if 0\n%who\n#endif",
        "Point p{\n.I = 1};",
        "x = p\n.L;",
        "!done",
        "!done && v.empty()",
        "!done or other",
        "!v.empty()",
        "!(1 < 2)",
        "!true",
        "!0",
        "!std::isnan(1.0)",
        "!isdigit('a')",
        "!static_cast<bool>(n)",
        "bool fresh = true;\n!fresh",
        "// is it?",
    ],
)
def test_cxx_wins_any_doubt(cell):
    assert pieces(cell) == [Code(cell)]


@pytest.mark.parametrize(
    ("cell", "name", "argument"),
    [
        ("%who", "%who", ""),
        ("  \n\t%cd  my folder ", "%cd", "my folder"),
        ("\xa0%cd\xa0文件夹\r\n", "%cd", "文件夹"),
        ("\ufeff%who", "%who", ""),
        ("!ls -l", "!", "ls -l"),
        ("!./a.out", "!", "./a.out"),
        ("!done something", "!", "done something"),
        ("!for f in *; do echo $f; done", "!", "for f in *; do echo $f; done"),
        ("!echo a \\\n  b", "!", "echo a \\\n  b"),
        ("?std::sort", "?", "std::sort"),
        ("v.size??", "?", "v.size"),
        ("%%time?", "?", "%%time"),
        ("?", "?", ""),
        (".L libm.so", ".L", "libm.so"),
        ("// set up\n%who", "%who", ""),
        ("#include <map>\n%who", "%who", ""),
        ("void f() {}\n%who", "%who", ""),
        ("int n = 1'000; // it's\n!ls", "!", "ls"),
        ("#if 1\n#endif\n%who", "%who", ""),
    ],
)
def test_a_command_is_found(cell, name, argument):
    command = pieces(cell)[-1]
    assert (command.name, command.argument) == (name, argument)


def test_code_keeps_its_lines_and_a_command_is_not_lexed():
    assert pieces("int a;\n!ls /*\nint b;\n%%file x\n%who\n") == [
        Code("int a;\n"),
        Command("!", "ls /*", 2, 1),
        Code("\n\nint b;\n"),
        Command("%%file", "x", 4, 7, "%who\n"),
    ]


def test_a_pragma_acts_before_the_code_that_holds_it():
    cell = '#ifdef X\n#pragma cling load("a", "b c")\n#pragma cling optimize(3)\n#endif'
    *commands, code = pieces(cell)
    assert [(each.name, each.argument) for each in commands] == [
        ("%load", '"a"'),
        ("%load", '"b c"'),
        ("%opt", "3"),
    ]
    assert code == Code(cell)


def test_no_directive_takes_effect_in_the_lexer():
    text = '#endif\n#else\n#include "/dev/zero"\n#pragma clang __debug crash\n'
    assert "".join(token.text for token in tokenize(text)) == "".join(text.split())


@pytest.mark.parametrize(
    "cell",
    [
        "",
        "1'000'000",
        "int n = 1",
        "f(1)",
        "a * f(x)",
        "n++",
        "new int(3)",
        'auto s = R"(})";',
        "char c = '{'; // {",
        "struct A {};",
        "#include <vector>",
        "#define OPEN {",
        "do {} while (0)",
        "if (a) f(); else g()",
        "int f()\n{\n}",
        "%who",
        "!echo {",
        "%%time\nf();\n",
        "int n(3)\n",
    ],
)
def test_complete(cell):
    assert judge(cell)[0] is Status.COMPLETE


@pytest.mark.parametrize(
    ("cell", "indent"),
    [
        ("int f() {", 4),
        ("int f() {\n    for (;;) {", 8),
        ("int f() {\n", 4),
        ("f(1,", 4),
        ("1 +", 0),
        ("std::cout <<", 0),
        ('auto s = R"x()";', 0),
        ("/* }", 0),
        ("// a \\", 0),
        ("#define A \\", 0),
        ("#if 1", 0),
        ("template <class T>", 0),
        ("int f(int n)", 0),
        ("std::vector<int> f(int n) const", 0),
        ("struct A", 0),
        ("for (int i = 0; i < 3; ++i)", 0),
        ("if (a) f(); else", 0),
        ("try {}", 0),
        ("do {}", 0),
        ("%%time", 0),
        ("%%time\nf();", 0),
        ("%who\nint f() {", 4),
    ],
)
def test_incomplete(cell, indent):
    assert judge(cell) == (Status.INCOMPLETE, " " * indent)


@pytest.mark.parametrize("cell", ["f(]", "}", 'puts("a', "char c = 'a"])
def test_invalid(cell):
    assert judge(cell)[0] is Status.INVALID


FRAGMENTS = [
    *"%!?.;{}()[]\"'\\#<> \t\r\0\xa0é𝑥\ud800\ufeff\u2028\x0c\x1a",  # noqa: RUF001
    *["\n"] * 10,
    *[
        "%who",
        "%%time",
        "%%",
        "!ls",
        "done",
        "v?",
        "?v",
        ".L",
        ".undo",
        "/*",
        "*/",
        "//",
        'R"(',
        ')"',
        "#if",
        "#endif",
        "%:",
        "??/",
        "1'0",
        "x",
    ],
    "#pragma cling load",
]


@pytest.mark.parametrize("seed", range(FUZZ_ROUNDS))
def test_fuzz_loses_no_text_and_moves_no_line(seed):
    generator = random.Random(seed)
    for _ in range(600):
        cell = normalise("".join(generator.choices(FRAGMENTS, k=generator.randrange(25))))
        lines, covered = cell.split("\n"), set()
        for piece in split(cell, lambda _: generator.random() < 0.5):
            if isinstance(piece, Code):
                for number, line in enumerate(piece.text.split("\n")):
                    if line.strip():
                        assert line == lines[number], cell
                        assert number not in covered, cell
                        covered.add(number)
            elif not piece.is_pragma:
                assert piece.name in lines[piece.line - 1], cell
                end = piece.line
                while end < len(lines) and lines[end - 1].endswith("\\"):
                    end += 1
                covered.update(range(piece.line - 1, len(lines) if "%%" in piece.name else end))
        assert covered >= {number for number, line in enumerate(lines) if line.strip()}, cell
        for token in tokenize(cell):
            assert cell[token.start : token.end] == token.text
            assert token.text or token.kind is TokenKind.UNFINISHED
        assert isinstance(judge(cell)[0], Status)
