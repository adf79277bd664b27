"""``%load`` of source and object files, and the cache of what was compiled."""

import logging
import os

from livecxx.kernel import Session
from support import Notebook


def test_c_and_cxx_files_keep_their_own_names(run, files):
    files.write("a.c", "static int n = 1; int from_c(void) { int class = n; return class; }")
    files.write(
        "b.cpp",
        """
        extern "C" int from_c();
        namespace { int n = 20; }
        int both() { return from_c() + n; }
        int main() { return 1; }
        """,
    )
    assert not run("%load a.c b.cpp").said
    assert run("int both(); int n = 300;\nboth() + n").result == "(int) 321"
    assert run('int main() { std::cout << "mine"; }').stdout == "mine"


def test_a_pattern_and_a_name_with_a_space(run, files):
    files.write("src/a.c", "int a(void) { return 1; }")
    files.write("src/b.c", "int b(void) { return 2; }")
    files.write("my file.c", "int c(void) { return 4; }")
    run("%load src/*.c\n%load my file.c")
    assert run('extern "C" int a(), b(), c();\na() + b() + c()').result == "(int) 7"


def test_initialisers_run_once_and_in_order(run, files):
    files.write(
        "a.cpp",
        """
        extern "C" int puts(const char *);
        struct Says { Says(const char *text) { puts(text); } };
        Says first("first");
        static Says second("second");
        """,
    )
    assert run("%load a.cpp").stdout == "first\nsecond\n"
    assert run("%load a.cpp").stdout == ""


def test_a_file_waits_for_what_it_lacks(run, files):
    files.write("a.cpp", "int b(); int a() { return b() + 1; }")
    files.write("b.cpp", "int b() { return 4; }")
    assert "undefined symbol: b()" in run("%load a.cpp").said
    assert "undefined symbol: b()" in run.fails("int a();\na()")
    run("%load b.cpp")
    assert run("int a();\na()").result == "(int) 5"


def test_a_file_calls_a_cell(run, files):
    files.write("a.c", "int hook(int); int drive(void) { return hook(4); }")
    run('extern "C" int hook(int n) { return 2 * n; }')
    assert run('%load a.c\nextern "C" int drive();\ndrive()').result == "(int) 8"
    assert run('extern "C" int hook(int n) { return 3 * n; }\ndrive()').result == "(int) 12"


def test_a_file_finds_its_libraries(run, files):
    files.write("a.c", '#include <zlib.h>\nlong sum(void) { return crc32(0, (void *)"a", 1); }')
    assert "libz" in run("%load a.c").said
    assert run('extern "C" long sum();\nsum()').result == "(long) 3904355907"


def test_thread_locals_and_exceptions_cross_files(run, files):
    files.write("a.cpp", "thread_local int depth = 3; struct Oops { int n; };")
    files.write(
        "b.cpp",
        "extern thread_local int depth; struct Oops { int n; }; void f() { throw Oops{++depth}; }",
    )
    run("%load a.cpp b.cpp")
    cell = """
        void f(); extern thread_local int depth; int elsewhere = 0;
        try { f(); } catch (...) { depth += 10; }
        std::thread([] { elsewhere = depth; }).join();
        depth * 100 + elsewhere
    """
    assert run(cell).result == "(int) 1403"


def test_a_crash_names_the_line_of_the_file(run, files):
    files.write("a.c", "int at(int *p) {\n  return *p;\n}")
    run("%load a.c")
    assert "a.c:2" in run.fails('extern "C" int at(int *);\nat(nullptr)')


def test_indexes_are_checked(run, files):
    files.write("a.c", "int table[3];\nint at(int i) { return table[i]; }")
    files.write("b.cpp", "#include <array>\nint of(int i) { return std::array{1, 2}[i]; }")
    run('%load a.c b.cpp\nextern "C" int at(int); int of(int);')
    assert run("at(2) + of(1)").result == "(int) 2"
    assert "a.c:2" in run.fails("at(3)")
    assert "b.cpp:2" in run.fails("of(2)")


def test_bad_files_lose_nothing(run, files):
    files.write("bad.cpp", "int f() { return oops; }")
    files.write("throws.cpp", "int g() { throw 1; } int n = g();")
    files.write("junk.o", "junk")
    run("int kept = 5;")
    assert "bad.cpp:1" in run.fails("%load bad.cpp")
    assert "uncaught" in run.fails("%load throws.cpp")
    assert "not a 64-bit ELF object" in run.fails("%load junk.o")
    assert "no such file" in run.fails("%load absent.c")
    assert "undefined symbol" in run.fails("int g();\ng()")
    assert run("kept").result == "(int) 5"


def test_undo_takes_a_file_back(run, files):
    files.write("a.c", "int a(void) { return 1; }")
    run("%load a.c")
    run("%undo")
    assert "undefined symbol" in run.fails('extern "C" int a();\na()')


def test_the_cache_gives_no_stale_code(files, tmp_path, monkeypatch, request):
    monkeypatch.chdir(tmp_path)
    # The log is the process's, and must be off again for later tests.
    monkeypatch.setattr("livecxx.executor.log._logger", None)
    monkeypatch.setattr(logging.getLogger("livecxx"), "handlers", [])
    request.addfinalizer(lambda: logging.getLogger("livecxx").setLevel(logging.NOTSET))
    monkeypatch.setenv("LIVECXX_LOG", str(log := tmp_path / "logs/log"))
    files.write("logs/log", "")
    files.write("late/n.h", "#define N 1")
    files.write("early/other.h", "")
    files.write(
        "a.c",
        """
        #include <n.h>
        #if __has_include("more.h")
        #define MORE 100
        #endif
        #ifndef MORE
        #define MORE 0
        #endif
        int n(void) { return N + MORE; }
        """,
    )

    def value(*flags):
        with Session(flags=["-Iearly", "-Ilate", *flags]) as session:
            session.load_sources(["a.c"])
            return Notebook(session)('extern "C" int n();\nn()').result

    assert value() == value() == "(int) 1"
    assert log.read_text().count("compiling ") == 1

    before = (tmp_path / "late/n.h").stat()
    files.write("late/n.h", "#define N 2")
    os.utime(tmp_path / "late/n.h", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert value() == "(int) 2"
    files.write("early/n.h", "#define N 3")
    assert value() == "(int) 3"
    assert value("-DMORE=50") == "(int) 53"
    files.write("more.h", "")
    assert value() == "(int) 103"


def test_a_file_that_assembly_reads_is_an_input(run, files):
    files.write("motto.txt", "old")
    files.write(
        "motto.c",
        r"""
        __asm__(".pushsection .rodata\n text: .incbin \"motto.txt\"\n .byte 0\n .popsection");
        const char *motto(void) {
          const char *at;
          __asm__("lea text(%%rip), %0" : "=r"(at));
          return at;
        }""",
    )
    assert run('%load motto.c\nextern "C" const char *motto();\nputs(motto());').stdout == "old\n"
    files.edit("motto.txt", "old", "newer")
    assert run("puts(motto());").stdout == "newer\n"
