"""Clang's errors are shown as it prints them, less what is not about the user's code."""

import pytest

from livecxx.kernel import CompileError


def test_an_error_has_colour_a_place_a_caret_and_a_fix(session):
    with pytest.raises(CompileError) as caught:
        session.execute("int a = 1;\nint b = 2\nint c;", name="In[3]")
    assert caught.value.summary == "expected ';' after top level declarator"
    assert "\x1b[" in caught.value.report
    for piece in ("In[3]:2:10", "int b = 2", "^", ";"):
        assert piece in caught.value.report


def test_a_warning_does_not_stop_the_cell(run):
    outcome = run("int x = 0;\nif (x = 1) std::cout << x;")
    assert outcome.stdout == "1"
    assert "In[1]:2:7: warning" in outcome.said
    assert "[-Wparentheses]" in outcome.said


@pytest.mark.parametrize(
    "code",
    [
        "struct P {}; std::cout << P{};",
        "struct P {}; std::vector<P> v(2); std::sort(v.begin(), v.end());",
        "std::list<int> l; std::sort(l.begin(), l.end());",
        "struct P {}; std::map<P, int> m; m[P{}] = 1;",
        "struct P {}; std::unordered_set<P> s;",
        "std::vector<std::unique_ptr<int>> a(1), b = a;",
        'struct P {}; std::println("{}", P{});',
        'std::println("{} {}", 1);',
    ],
)
def test_a_misused_template_gives_a_short_error_at_the_users_line(run, code):
    error = run.fails(code)
    assert code in error
    assert len(error.splitlines()) <= 40, error
    assert "/bundle/" not in error


def test_no_generated_name_shows(run):
    run("struct P { int x; };")
    run("struct P { int y; };")
    for code in (
        "P p = 1;",
        "{ struct L {}; int n = L{}; }",
        "[] { return 1; } + 1",
        "std::vector<P> v; v = 3;",
        "{ co_return; }",
        "int f(P); f(P{});",
        "int n; [n] { n = 2; }();",
    ):
        error = run.fails(code)
        assert "livecxx" not in error, error
        assert "lcx" not in error, error
        assert "_Z" not in error, error


@pytest.mark.parametrize(
    "code",
    [
        "Missing::call(1);",
        "std::vectr<int> v;",
        "sdt::vector<int> v;",
        "std::future<int> f;",
        "std::forward_list<int> list;",
        "std:cout << 1;",
        'std::filesystem::exists("a")',
    ],
)
def test_one_bad_name_is_one_error(run, code):
    assert run.attempt(code).error.count("error:") == 1
