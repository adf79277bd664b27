"""The types of the standard library, which are read with no compilation."""

import pytest

HEADERS = """any array atomic bitset chrono complex deque expected filesystem flat_map flat_set
    forward_list list mutex optional queue set span stack tuple unordered_map unordered_set valarray
    variant"""
DEFINITIONS = (
    "".join(f"#include <{header}>\n" for header in HEADERS.split())
    + """
using namespace std::literals;
int numbers[3] = {1, 2, 3};
std::vector<bool> flags{false, true};
std::map<int, char> letters{{1, 'a'}};
auto shared = std::make_shared<int>(7);
std::atomic<long> counter{-3};
struct Failure : std::runtime_error { Failure() : runtime_error("bad") {} int code = 2; };
struct Simulation : std::enable_shared_from_this<Simulation> {
  std::mt19937 dice; std::mutex lock; int steps = 1;
};
template <class T> struct Box {};
using Crate = Box<int>;
"""
)

BODIES = {
    r'"a\0b"s': r'"a\0b"',
    'L"wide é"s': 'L"wide é"',
    'u8"é"s': 'u8"é"',
    '"a view"sv.substr(2)': '"view"',
    "std::string_view()": '""',
    'std::filesystem::path("a b") / "c"': '"a b/c"',
    "std::array{1, 2}": "{ 1, 2 }",
    "std::array<int, 0>{}": "{}",
    "std::span(numbers)": "{ 1, 2, 3 }",
    "std::span<int>(numbers + 1, 2)": "{ 2, 3 }",
    "std::initializer_list<int>{4}": "{ 4 }",
    "std::valarray{1.5, 2.0}": "{ 1.5, 2.0 }",
    "std::list<long double>{1, 2}": "{ 1.0, 2.0 }",
    "std::forward_list{1, 2}": "{ 1, 2 }",
    "std::multiset{2, 1, 2}": "{ 1, 2, 2 }",
    "std::set<int, std::greater<>>{1, 2}": "{ 2, 1 }",
    "std::set<int>{}": "{}",
    "std::multimap<int, int>{{1, 2}, {1, 3}}": "{ 1 => 2, 1 => 3 }",
    'std::unordered_map<std::string, int>{{"k", 1}}': '{ "k" => 1 }',
    "std::unordered_multiset{1, 1}": "{ 1, 1 }",
    "std::flat_map<int, char>{{2, 'b'}, {1, 'a'}}": "{ 1 => 'a', 2 => 'b' }",
    "std::flat_set{2, 1}": "{ 1, 2 }",
    "std::stack(std::deque{1, 2})": "{ 1, 2 }",
    "std::queue(std::list{1, 2})": "{ 1, 2 }",
    "std::priority_queue(numbers, numbers + 2)": "{ 2, 1 }",
    "std::pair{1, 'a'}": "{ 1, 'a' }",
    "std::tuple{}": "{}",
    "std::tuple{std::less<>{}, 1, std::tuple{2}}": "{ {}, 1, { 2 } }",
    "std::tie(numbers[1])": "{ 2 }",
    'std::optional{"s"s}': '"s"',
    "std::variant<int, std::string>(3)": "3",
    'std::variant<int, std::string>("s")': '"s"',
    "std::variant<std::monostate, int>()": "monostate",
    "std::expected<int, char>(1)": "1",
    "std::expected<int, char>(std::unexpect, 'e')": "unexpected('e')",
    "std::expected<void, int>()": "{}",
    "std::any()": "<empty>",
    "std::make_unique<int>(1)": "@ -> 1",
    "std::unique_ptr<int>()": "nullptr",
    "shared": "@ -> 7",
    "std::weak_ptr(shared)": "@ -> 7",
    "[] { return std::weak_ptr(std::make_shared<int>()); }()": "<expired>",
    "std::ref(numbers[0])": "1",
    "std::function<void()>()": "nullptr",
    "std::complex{1.5f, -2.0f}": "1.5 - 2.0i",
    "std::bitset<5>(6)": "00110",
    "std::bitset<70>(1) << 69": "1" + "0" * 69,
    "std::byte{10}": "0x0a",
    "flags[1]": "true",
    "counter": "-3",
    "std::atomic<bool>(true)": "true",
    "1 <=> 2": "std::strong_ordering::less",
    "letters.find(1)": "@ -> { 1, 'a' }",
    "letters.find(2)": "<end>",
    "2.5s": "2.5s",
    "std::chrono::duration<int, std::ratio<1, 30>>(2)": "2[1/30]s",
    "std::chrono::sys_days(2024y / 2 / 29)": "2024-02-29",
    "std::chrono::sys_days(2024y / 2 / 29) + 61001ms": "2024-02-29 00:01:01.001 UTC",
    "std::chrono::steady_clock::time_point(5ns)": "5ns since epoch",
    "std::rbegin(numbers)": "@ -> 3",
    "typeid(int)": '"i"',
    "std::locale()": "<opaque>",
    "Simulation()": "{ dice = <opaque>, lock = <opaque>, steps = 1 }",
    'std::out_of_range("why")': '"why"',
    "Failure{}": '{ std::runtime_error = "bad", code = 2 }',
}

TYPES = {
    "std::vector<std::string>{}": "std::vector<std::string>",
    "std::unordered_map<int, std::wstring>{}": "std::unordered_map<int, std::wstring>",
    "std::unique_ptr<const int>{}": "std::unique_ptr<const int>",
    "std::as_const(letters)": "std::map<int, char>",
    "letters.cbegin()": "std::map<int, char>::const_iterator",
    "std::vector<std::string>().begin()": "std::vector<std::string>::iterator",
    "std::unordered_set<int>().end()": "std::unordered_set<int>::iterator",
    "std::function<void(const std::mt19937 &)>()": "std::function<void (const std::mt19937 &)>",
    "Crate{}": "Box<int>",
    "3ms": "std::chrono::milliseconds",
    "std::filesystem::path()": "std::filesystem::path",
}


@pytest.mark.parametrize("code", BODIES)
def test_text(text_of, code):
    assert text_of(code).endswith(f") {BODIES[code]}")


@pytest.mark.parametrize("code", TYPES)
def test_type_is_spelled_as_users_write_it(execute, code):
    assert execute(code).type == TYPES[code]


@pytest.mark.parametrize("container", ["vector", "deque", "list", "set", "forward_list"])
def test_a_long_container_shows_its_start(execute, container):
    value = execute(f"""[] {{
        std::vector<int> all(1000);
        std::iota(all.begin(), all.end(), 0);
        return std::{container}<int>(all.rbegin(), all.rend());
    }}()""")
    first = range(100) if container == "set" else range(999, 899, -1)
    assert value.to_python() == [*first, ...]
    assert value.omitted == (None if container == "forward_list" else 900)


def test_a_deque_that_starts_inside_a_block(execute):
    value = execute("""[] {
        std::deque<std::array<long, 20>> queue;
        for (long i = 0; i < 10; ++i) queue.push_front({i});
        return queue;
    }()""")
    assert [row[0] for row in value.to_python()] == list(range(9, -1, -1))


def test_a_long_string_is_cut_between_characters(execute):
    value = execute("""std::string(9999, 'a') + "éé" """)
    assert str(value).endswith('aaa" ... 4 more')


def test_total_size_is_bounded(execute):
    value = execute("std::vector(100, std::vector(100, std::vector(100, 1)))")
    assert len(str(value)) < 100_000
    assert value.omitted > 90


def test_long_values_wrap(text_of):
    text = text_of("std::map<int, std::vector<int>>{{1, std::vector(20, 1000)}, {2, {3}}}")
    assert text.splitlines() == [
        "(std::map<int, std::vector<int>>) {",
        "  1 => {",
        "    " + "1000, " * 15 + "1000,",
        "    1000, 1000, 1000, 1000",
        "  },",
        "  2 => { 3 }",
        "}",
    ]


def test_a_known_type_is_shown_without_asking_the_frontend(run, monkeypatch):
    run("struct Pet { std::string name; };\nstd::map<int, Pet> pets{{1, {}}};\npets")
    run("1")
    monkeypatch.setattr(run.session.queries, "describe_types", pytest.fail)
    assert run("int two() { return 2; }\nint n = two();\nn").result == "(int) 2"
    assert run('pets[1].name = "Rex";\npets').result.endswith('{ 1 => { name = "Rex" } }')


def test_an_unknown_layout_falls_back_to_members(text_of):
    text = text_of("""
        struct Own {};
        template <> struct std::optional<Own> { int state = 5; };
        std::optional<Own>{}""")
    assert text == "(std::optional<Own>) { state = 5 }"
