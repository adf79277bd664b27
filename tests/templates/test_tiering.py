"""Heavy library code starts as baseline code, and is then replaced with no other change."""

import pytest

from livecxx.executor.messages import Compile
from livecxx.kernel.session.compiling import compiler
from livecxx.kernel.session.running.tiering import BackgroundOptimisers

ASK = "heavy::is_optimised<int>(1)"
YES, NO = "(bool) true", "(bool) false"


@pytest.fixture(autouse=True)
def started(run, library, monkeypatch):
    """The background starts only when it is hurried, so that no test depends on its speed."""
    dispatch = BackgroundOptimisers._dispatch
    monkeypatch.setattr(
        BackgroundOptimisers, "_dispatch", lambda self: self._is_hurried and dispatch(self)
    )
    run(library.include)


def test_a_long_computation_gets_the_optimised_code_while_it_runs(run):
    assert run("heavy::spin<int>() > 0").result == YES


def test_so_do_threads(run):
    run("#include <future>")
    code = """
        auto other = std::async(std::launch::async, [] { return heavy::spin<int>(); });
        heavy::spin<int>() + other.get() > 0"""
    assert run(code).result == YES


@pytest.mark.parametrize("is_built", [False, True])
@pytest.mark.parametrize(
    "cell",
    [
        f"%time seen = {ASK};",
        f"%timeit -n 1 -r 1 seen = {ASK}",
        f"%profile seen = {ASK};",
        f"auto start = std::chrono::steady_clock::now(); seen = {ASK};",
        f"tick(); seen = {ASK};",
        "%%python\ncxx.seen = cxx.ask()",
    ],
)
def test_what_is_timed_waits_for_the_optimised_code(run, cell, is_built):
    run(f"bool seen; long tick() {{ return clock(); }} bool ask() {{ return {ASK}; }}")
    if is_built:
        assert run(ASK).result == NO
    run(cell)
    assert run("seen").result == YES


def test_the_users_own_loop_is_optimised_at_once(run):
    run(f"""bool mine(unsigned long n) {{
        for (int i = 0; i < 2; ++i) if ({ASK}) return false;
        return __builtin_constant_p(n * 2 + n - 3 * n);
    }}
    volatile long n = 1;""")
    assert run("mine(n)").result == YES


def test_so_is_a_deep_nest_of_loops_that_could_not_leave_its_baseline(run, library, logged):
    for _ in range(2):
        run("%reset")
        run(library.include)
        assert run("heavy::around_cubic<int>(1)").result == "(long) 10"
    assert "bodies are skipped" in logged()


def test_it_still_inlines_a_librarys_plain_function(run, monkeypatch):
    monkeypatch.setattr(compiler, "_COPY_LIMIT", 0)
    monkeypatch.setattr(compiler, "_IMPORT_LIMIT", 0)
    run("int plain = 0, bulky = 0;")
    run(f"for (int i = 0; i < 2; ++i) plain += heavy::is_inlined<int>(7), bulky += {ASK};")
    assert run("10 * plain + bulky").result == "(int) 20"


def test_variables_and_addresses_stay(run):
    run(f"auto held = heavy::address<int>(); {ASK}; heavy::calls() = 100;")
    assert run(f"%time {ASK}").result == YES
    assert run("heavy::calls()").result == "(long) 115"
    assert run("held == heavy::address<int>() && held(2) == 40").result == YES


def test_exceptions_pass_through_both_versions(run):
    for prefix in ("", "%time "):
        assert "out_of_range: negative" in run.fails(f"{prefix}heavy::checked<int>(-1);")


@pytest.mark.parametrize("way_back", ["crash", "undo"])
def test_optimised_code_that_is_lost_is_linked_again(run, way_back):
    assert run(ASK).result == NO
    if way_back == "crash":
        run.fails("%time abort();")
    else:
        run("%time 1")
        run("%undo")
    assert run(ASK).result == YES


def test_a_cell_that_is_taken_back_leaves_nothing_to_link(run):
    run.fails(f"{ASK}; abort();")
    assert run("%time 1 + 1").said == ""
    assert run(ASK).result == NO


def test_an_optimiser_that_fails_is_told_of_and_loses_nothing(run):
    assert run(ASK).result == NO
    for upgrade in run.session._runner.baselines.mark():
        upgrade._job = Compile(b"no bitcode", 2)
    outcome = run(f"%time {ASK}")
    assert outcome.result == NO
    assert "stays unoptimised: cannot make machine code" in outcome.said
    assert run("heavy::is_optimised<char>(1)").result == YES


def test_late_optimised_code_does_not_undo_a_redefinition(run):
    run("auto held = heavy::address<int>();")
    run("template <> long heavy::called<int>() { return 7; }\nheld(1);")
    assert run("%time held(1)").result == "(long) 27"


def test_the_stop_button_keeps_what_the_cell_did(run):
    run(f"long rounds = 0; {ASK};")
    assert "interrupted" in run.fails(f"for (;;) {ASK}, ++rounds;", interrupt=1.0)
    assert run("heavy::total<int>(1)").result == "(long) 20"


def test_an_edit_builds_none_of_the_library_again(run, logged):
    run("heavy::total<int>(1)")
    assert "stage" in logged()
    run("for (int i = 0; i < 3; ++i) heavy::total<int>(i);")
    assert "stageILi10E" not in logged()


def test_a_little_new_code_around_a_bulky_function_is_tiered_too(run, logged, monkeypatch):
    run("heavy::total<int>(1)")
    monkeypatch.setattr(compiler, "_TIERED_SIZE", 10**9)
    logged()
    run("heavy::total<char>(1)")
    assert "tiered" not in logged()
    assert run(ASK).result == NO
