"""What each kind of mistake is called, and where it is placed."""

import pytest

from livecxx.kernel import Crash, Session
from livecxx.kernel.session.compiling.compiled import Source

KEPT = """int* ints = (int*)malloc(5 * sizeof(int));
char* text = new char[5];
int* gone = new int[3]; int* huge = new int[1'000'000];
delete[] gone; delete[] huge;
const int primes[] = {2, 3, 5};
int scores[3] = {7, 8, 9};
struct Person { int id; char name[8]; int age; } person{1, "Ann", 30};
int sum(const int* a, int n) { int t = 0; for (int i = 0; i <= n; ++i) t += a[i]; return t; }
int three = 3; std::array<int, 3> fixed{};"""

AT_EVERY_LEVEL = {
    "std::array<int, 2> a{}; a[three] = 1;": "index 3 is out of range for a std::array of size 2",
    "std::deque<int> d(2); d[-three] = 1;": "index -3 is out of range for a std::deque of size 2",
    "std::vector<bool> b(2); b[three] = 1;": "for a std::vector<bool> of size 2",
    'std::string_view s = "ab"; three = s[2];': "for a std::string_view of size 2",
    "std::span<int> s(scores); s[3] = 1;": "index 3 is out of range for a std::span of size 3",
    "std::bitset<8> b; b[9] = 1;": "index 9 is out of range for a std::bitset of size 8",
    "std::list<int> l; l.pop_front();": "pop_front() was called on an empty std::list",
    "std::string s; three = s.back();": "back() was called on an empty std::string",
    "std::optional<int> o; three = *o;": "std::optional that has no value",
    "std::unique_ptr<int> p; three = *p;": "null std::unique_ptr",
    "std::map<int, int> m; m.erase(m.find(3));": "erase() was given end()",
    "auto p = std::make_unique<int[]>(3); p[3] = 1;": "that was allocated at In[",
    "int a[3]{}; a[three] = 1;": "index 3 is out of range for an array of size 3",
    "int a[2][3]{}; a[0][three] = 1;": "index 3 is out of range for an array of size 3",
    "scores[3] = 1;": "an array of size 3|out of range for its array",
    "sum(ints, 5);": "that was allocated at In[1]:1",
    "ints[-1] = 1;": "that was allocated at In[1]:1",
    "sum(primes, 3);": "'primes'",
    "sum(fixed.data(), 3);": "'fixed'",
    "sum(scores, 3);": "'scores'",
    'strcpy(text, "Hello");': "strcpy would write 6 bytes|past the end of a block of 5 bytes",
    'strcpy(person.name, "Christopher");': "strcpy would write 12 bytes to the 8 bytes",
    'char b[8] = "abcd"; strcat(b, "efgh");': "strcat would write 9 bytes|outside a local array",
    'char b[4]; sprintf(b, "%d", 1000 * three);': "sprintf would write 5 bytes|outside a local",
    "memset(scores, 0, 5 * three);": "memset would write 15 bytes to 'scores', which has 12 bytes",
    "memcpy(ints, primes, 5 * three);": "memcpy would read 15 bytes from 'primes'",
    "three = gone[1];": "read of memory that was freed at In[1]:4, and allocated at In[1]:3",
    "huge[9] = 1;": "write to memory that was freed at In[1]:4, and allocated at In[1]:3",
    "delete[] gone;": "second delete or free of memory that was freed at In[1]:4",
    "free(realloc(ints, 400)); free(ints);": "second delete or free",
    "free(ints + 1);": "not the start of a block of 20 bytes that was allocated at In[1]:1",
    "std::thread([] { gone[0] = 1; }).join();": "in a thread, write to memory that was freed",
}

WITH_ALL_CHECKS = {
    "int a[3]{}; sum(a, 3);": "read outside a local array or variable",
    "int* p; { int x = 1; p = &x; } three = *p;": "whose scope has ended",
    "std::vector<int> v{1, 2}; auto last = v.begin() + 1; v.pop_back(); three = *last;": "end()",
    "std::map<int, int> m{{1, 2}}; three = m.find(5)->second;": "end() of a std::map",
    "std::vector<int> v(3); std::ranges::sort(v, std::greater_equal<>());": "must be strict",
    "delete text;": "delete of memory that came from new[], at In[1]:2",
    "struct B { int b; }; struct D : B { int d; }; delete (B*)new D;": "is not virtual",
    "three = 1 << 11 * three;": "shift by 33, where the type has 32 bits",
    "three = 1e30 * three;": "does not fit in the integer type",
    "three = *(int*)(text + 1);": "misaligned pointer",
}


def assert_reported(run, mistakes):
    run(KEPT)
    for number, (code, words) in enumerate(mistakes.items(), 2):
        error = run.fails(f"three = 3;\n{{ {code} }}")
        assert any(each in error for each in words.split("|")), (code, error)
        assert f"at In[{number}]:2\n" in error, (code, error)
        assert "Sanitizer" not in error
    assert run("scores").result == "(int[3]) { 7, 8, 9 }"


def test_mistakes_that_every_level_catches(run_checked):
    assert_reported(run_checked, AT_EVERY_LEVEL)


def test_mistakes_that_need_all_checks(run_full):
    assert_reported(run_full, WITH_ALL_CHECKS)


def test_a_string_is_checked_where_the_library_has_its_own_copy():
    with Session(std="c++17") as session, pytest.raises(Crash, match="std::string of size 3"):
        session.execute('std::string s = "abc"; s[9] = 0;')


def test_the_optimiser_does_not_hide_a_mistake(run_checked):
    error = run_checked.fails("""int main() {
        int* a = new int[5];
        for (int i = 0; i < 5; ++i) a[i] = i;
        delete[] a;
        return a[1];
    }""")
    assert "freed at In[1]:4, and allocated at In[1]:2" in error
    assert "In[1]:5" in error


def test_a_loop_that_is_vectorised_names_the_first_bad_index(run):
    run("std::vector<std::vector<double>> a(3, std::vector<double>(100)), b = a;")
    run(
        "void add(int n) { for (int i = 0; i < 3; ++i) "
        "for (int j = 0; j < n; ++j) a[i][j] += b[i][j]; }"
    )
    run("add(100);")
    assert "index 100 is out of range for a std::vector of size 100" in run.fails("add(500);")


@pytest.mark.parametrize("element", ["int", "double"])
def test_checks_leave_loops_vectorised(session, element):
    session.execute(f"using T = {element};\nusing Rows = std::vector<std::vector<T>>;")
    for code in (
        "T *a, *b; long n; for (int i = 0; i < n; ++i) a[i] += b[i] * 3;",
        "Rows c, d; long m, r; for (int j = 0; j < m; ++j) c[r][j] += d[r][j] * 3;",
    ):
        unit = session.compiler.compile(Source(code, "cell")).units[0]
        session.compiler.drop_last()
        text = session.listing(unit, assembly=False)
        assert "vector.body" in text
        assert "@__livecxx_bad_index" in text or "@__livecxx_precondition_failed" in text


def test_a_freed_block_is_shown_as_freed(run_checked):
    run = run_checked
    run("struct Node { int value; Node* next; }; Node* head = new Node{1, new Node{2}};")
    run('delete head->next; char* name = strdup("Ann"); free(name);')
    assert run("*head").result.endswith("<freed> }")
    assert run("name").result.endswith(" <freed>")
    assert run("*head->next").result == "(Node) <freed>"


OVERFLOWS = {
    "int product = 1; for (int i = 1; i <= 20; ++i) product *= i; product": "-2102132736",
    "int total = 0; for (int i = 1; i <= 100000; ++i) total += i; total": "705082704",
    "int fib(int n) { int a = 0, b = 1; while (n--) { int c = a + b; a = b; b = c; } return a; }"
    "fib(50)": "-298632863",
    "int table(int n) { std::vector<int> f(n + 1, 1);"
    "for (int i = 2; i <= n; ++i) f[i] = f[i - 1] + f[i - 2]; return f[n]; }"
    "table(60)": "764848393",
    "int least = INT_MIN; -least": "-2147483648",
}


def test_overflow_is_a_warning_and_the_value_wraps(run_checked):
    for number, (code, value) in enumerate(OVERFLOWS.items(), 1):
        outcome = run_checked(code)
        assert outcome.result == f"(int) {value}"
        assert outcome.said.count("signed overflow") == 1
        assert f"In[{number}]:1" in outcome.said


def test_overflow_is_told_once_for_each_place(run):
    run("long square(long n) { return n * n; }\nlong twice(long n) { return n + n; }")
    assert "4000000000 * 4000000000 does not fit in a long" in run("square(4e9);").said
    assert not run("for (int i = 0; i < 9; ++i) std::cout << square(5e9 + i);").said
    assert "In[1]:2" in run("twice(9e18);").said


def test_only_all_checks_look_for_overflow_in_a_long_sum(run, run_full):
    code = (
        "int sum(int n) { int t = 0; for (int i = 0; i < n; ++i) t += i; return t; }\nsum(99999);"
    )
    assert not run(code).said
    assert "signed overflow" in run_full(code).said


def test_a_local_with_no_value_has_the_same_one_each_time(run):
    run("""[[gnu::noinline]] void litter(int n) { volatile int a[64]; for (auto& x : a) x = n; }
        [[gnu::noinline]] int peek(int at) { int a[64]; a[0] = 0; return a[at]; }""")
    assert run("litter(1); peek(9)").result == run("litter(2); peek(9)").result
    assert "never given a value" in run.fails("{ int* p; std::cout << *p; }")


def test_recursion_overflows_only_if_it_has_no_base_case(run):
    assert "stack overflow" in run.fails(
        "void odd(int);\nvoid even(int n) { odd(n - 1); }\n"
        "void odd(int n) { even(n - 1); }\neven(3);",
        interrupt=60,
    )
    deep = "long count(long n, long t) { return n ? count(n - 1, t + 1) : t; }\ncount(9'000'000, 0)"
    assert run(deep).result == "(long) 9000000"


def test_warnings_are_for_bugs_and_not_for_style(run):
    assert "always true" in run("void f(unsigned n) { for (auto i = n; i >= 0; --i) {} }").said
    assert not run("""bool g(std::vector<int> v, int unused) {
        int spare;
        for (int i = 0; i < v.size(); ++i)
            if (v[i] && i || unused) return true;
        return false;
    }""").said


def test_a_report_with_no_line_suggests_all_checks(run):
    run("char* name = new char[5];")
    error = run.fails('char* to = name;\nfor (auto from = "Hello"; (*to++ = *from++);) {}')
    assert "past the end of a block of 5 bytes that was allocated at In[1]:1" in error
    assert "%check full" in error
    run("[[gnu::noinline]] void fill(int* p, int n) { while (n--) *p++ = 1; }")
    assert "%check full" in run.fails("void f() { int a[4]; fill(a, 7); }\nf();")


def test_leaks_are_listed_by_line_when_main_returns(run_full):
    said = run_full("""struct Node { Node* next; };
        Node* kept;
        int main() {
            Node* list = nullptr;
            for (int i = 0; i < 3; ++i) list = new Node{list};
            std::cout << malloc(100) << list;
            kept = new Node{new Node{}};
            static std::string lasting(100, 'x');
            thread_local std::vector<int> mine(100);
            std::vector<int> freed(100);
            printf("%zu %zu", lasting.size(), mine.size());
        }""").said
    assert said.splitlines()[1:] == [
        "  100 bytes in 1 block, allocated at In[1]:6",
        "  24 bytes in 3 blocks, allocated at In[1]:5",
    ]
