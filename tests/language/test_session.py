"""``Session`` as a program uses it."""

import subprocess

import pytest

from livecxx.kernel import Crash, Session, SetupError, UncaughtException, UsageError
from support import Recorder


def test_a_result_is_a_value(session):
    assert session.execute("int x = 6;") is None
    assert session.execute("std::vector<int>{x, x * 7}").to_python() == [6, 42]


def test_an_empty_cell_is_not_the_one_that_undo_takes_back(session):
    session.execute("int x = 1;")
    session.execute("x = 2;")
    assert session.execute(" \n") is None
    session.undo()
    assert session.execute("x").to_python() == 1


def test_an_exception_keeps_the_cell_in_the_history(session):
    with pytest.raises(UncaughtException):
        session.execute("int x = 1; throw 1;", name="first")
    assert session.history == [("first", "int x = 1; throw 1;")]


@pytest.mark.parametrize(("std", "version"), [("c++17", 201703), ("c++20", 202002)])
def test_each_standard_runs(std, version):
    with Session(std=std) as session:
        assert session.std == std
        session.execute('std::map<std::string, std::vector<int>> m{{"a", {2, 1}}};')
        session.execute('std::sort(m["a"].begin(), m["a"].end());')
        assert session.execute("m").to_python() == {"a": [1, 2]}
        assert session.execute("__cplusplus").to_python() == version


def test_flags_apply_from_the_start_and_outlive_a_reset(tmp_path):
    (tmp_path / "mine.h").write_text("inline int mine = TWO;")
    recorder = Recorder()
    flags = ["-I", str(tmp_path), "-DTWO=2", "-O1", "-lz"]
    with Session(flags=flags, console=recorder) as session:
        for _ in range(2):
            session.execute("#include <mine.h>\nstd::cout << mine;")
            session.reset()
        assert session.optimisation == 1
    assert recorder.outcome.stdout == "22"


@pytest.mark.parametrize("flags", [["-I"], ["-D1x"], ["-Dx=1\n#error"], ["-I/no/such/folder"]])
def test_a_bad_flag_changes_nothing(session, flags):
    before = session.flags
    with pytest.raises(UsageError):
        session.add_flags(flags)
    assert session.flags == before
    assert session.execute("1").to_python() == 1


def test_a_session_that_cannot_start_says_why():
    with Session(std="c++99") as session, pytest.raises(SetupError, match=r"c\+\+99"):
        session.execute("1")


def test_a_closed_session_says_so():
    session = Session()
    session.close()
    session.close()
    with pytest.raises(SetupError, match="closed"):
        session.execute("1")


def test_a_library_flag_outlives_a_crash_and_a_reset(tmp_path):
    for number, name in enumerate(("a", "zb")):
        build = ["gcc", "-shared", "-xc", "-", "-o", tmp_path / f"lib{name}.so"]
        subprocess.run(build, input=f"int which() {{ return {number}; }}", text=True, check=True)
    with Session(flags=[f"-L{tmp_path}", "-lzb"], console=Recorder()) as session:
        with pytest.raises(Crash):
            session.execute("std::abort();")
        for _ in range(2):
            assert session.execute('extern "C" int which(); which()').to_python() == 1
            session.reset()


def test_a_cell_that_allocates_can_run_again_and_again(session):
    session.execute("""
        long megabytes() {
            long size, resident;
            std::ifstream("/proc/self/statm") >> size >> resident;
            return resident / 256;
        }""")
    cell = "std::vector<char> big(100'000'000, 1);\nmegabytes()"
    first, *_, last = (session.execute(cell).to_python() for _ in range(50))
    assert first > 90
    assert last < first + 50


def test_a_map_keeps_entries_whose_keys_point_to_equal_values(session):
    value = session.execute("int a, b; std::map<int *, int> m{{&a, 1}, {&b, 1}}; m")
    assert value.to_python() == [(0, 1), (0, 1)]


def test_in_asks_for_a_key_a_field_or_an_element(session):
    value = session.execute('std::map<std::string, std::vector<int>>{{"a", {7}}}')
    assert ("a" in value, "b" in value) == (True, False)
    assert (7 in value["a"], 8 in value["a"]) == (True, False)
    assert "x" in session.execute("struct P { int x; }; P{}")


def test_undo_takes_back_a_loaded_library_and_keeps_the_cell_before_it(session):
    session.execute("int x = 1;")
    session.load_library("z")
    session.undo()
    assert not session.libraries.loaded
    assert session.execute("x").to_python() == 1
    session.load_library("z")
    session.execute("int y = 2;")
    session.undo()
    assert [each.library.soname for each in session.libraries.loaded] == ["libz.so.1"]
    assert session.execute("char y = x; y + 0").to_python() == 1
    assert [code for _, code in session.history] == ["int x = 1;", "x", "char y = x; y + 0"]


def test_a_rollback_repeats_only_the_settings_that_its_checkpoint_missed(tmp_path):
    with Session() as session:
        session.setenv("EARLY", "session")
        session.execute('setenv("EARLY", "cell", 1);')
        session.setenv("LATE", "session")
        session.chdir(tmp_path)
        with pytest.raises(Crash):
            session.execute("std::abort();")
        seen = session.execute("""#include <filesystem>
            std::vector<std::string>{
            getenv("EARLY"), getenv("LATE"), std::filesystem::current_path()}""")
    assert seen.to_python() == ["cell", "session", str(tmp_path)]
