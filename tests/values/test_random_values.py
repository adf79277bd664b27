"""Random nested types and values come back from ``to_python()``; random bytes do no harm."""

import random
import struct
from collections.abc import Callable
from dataclasses import dataclass

import pytest

from livecxx.valueprint import limits
from support import FUZZ_ROUNDS

HEADERS = """array atomic bitset chrono complex deque expected filesystem flat_map flat_set
    forward_list list optional queue set span tuple unordered_map unordered_set valarray variant"""
DEFINITIONS = "".join(f"#include <{header}>\n" for header in HEADERS.split())

INTEGERS = {
    "signed char": (-(2**7), 2**7),
    "unsigned short": (0, 2**16),
    "int": (-(2**31), 2**31),
    "unsigned long": (0, 2**64),
    "__int128": (-(2**127), 2**127),
}


@dataclass
class Sampler:
    """A C++ type, and a source of its values as an expression and as a Python object."""

    name: str
    sample: Callable


class Generator:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.prefix = f"Random{seed}_"
        self.definitions = []

    def any(self, depth):
        if depth == 0:
            return self.random.choice([self.key, self.key, self.real, self.boolean])()
        makers = [self.sequence, self.map, self.tuple, self.optional, self.variant, self.record]
        return self.random.choice([*makers, self.shared, self.set])(depth - 1)

    def some(self, of, most=3):
        samples = [of.sample() for _ in range(self.random.randint(0, most))]
        return ", ".join(code for code, _ in samples), [value for _, value in samples]

    def key(self):
        return self.random.choice([self.integer, self.string])()

    def integer(self):
        name = self.random.choice(list(INTEGERS))

        def sample():
            low, high = INTEGERS[name]
            number = self.random.choice([low, high - 1, self.random.randrange(low, high)])
            upper, lower = divmod(number % 2**128, 2**64)
            return f"({name})((unsigned __int128){upper}u << 64 | {lower}u)", number

        return Sampler(name, sample)

    def real(self):
        name, code = self.random.choice([("float", "f"), ("double", "d"), ("long double", "d")])

        def sample():
            wanted = self.random.uniform(-1, 1) * 10 ** self.random.randint(-30, 30)
            (number,) = struct.unpack(code, struct.pack(code, wanted))
            return f"({name}){number.hex()}", number

        return Sampler(name, sample)

    def boolean(self):
        return Sampler("bool", lambda: self.random.choice([("true", True), ("false", False)]))

    def string(self):
        def sample():
            data = self.random.randbytes(self.random.choice([0, 3, 15, 16, 40]))
            literal = "".join(f"\\x{byte:02x}" for byte in data)
            return f'std::string("{literal}", {len(data)})', data.decode(errors="surrogateescape")

        return Sampler("std::string", sample)

    def sequence(self, depth):
        element = self.any(depth)
        container = self.random.choice(["vector", "deque", "list", "forward_list"])
        name = f"std::{container}<{element.name}>"

        def sample():
            code, values = self.some(element)
            return f"{name}(std::initializer_list<{element.name}>{{{code}}})", values

        return Sampler(name, sample)

    def set(self, _):
        element = self.integer()
        name = f"std::multiset<{element.name}>"

        def sample():
            code, values = self.some(element, most=40)
            return f"{name}{{{code}}}", sorted(values)

        return Sampler(name, sample)

    def map(self, depth):
        key, item = self.key(), self.any(depth)
        is_hashed = key.name != "__int128" and self.random.random() < 0.5
        name = f"std::{'unordered_' * is_hashed}map<{key.name}, {item.name}>"

        def sample():
            pairs = [(key.sample(), item.sample()) for _ in range(self.random.randint(0, 3))]
            code = ", ".join(f"{name}::value_type({k}, {v})" for (k, _), (v, _) in pairs)
            return f"{name}{{{code}}}", {k: v for (_, k), (_, v) in reversed(pairs)}

        return Sampler(name, sample)

    def tuple(self, depth):
        parts = [self.any(depth) for _ in range(self.random.randint(2, 3))]
        template = self.random.choice(["pair", "tuple"]) if len(parts) == 2 else "tuple"
        name = f"std::{template}<{', '.join(part.name for part in parts)}>"

        def sample():
            codes, values = zip(*(part.sample() for part in parts), strict=True)
            return f"{name}({', '.join(codes)})", values

        return Sampler(name, sample)

    def optional(self, depth):
        held = self.any(depth)
        name = f"std::optional<{held.name}>"

        def sample():
            code, value = held.sample()
            return self.random.choice(
                [(f"{name}(std::in_place, {code})", value), (f"{name}()", None)]
            )

        return Sampler(name, sample)

    def variant(self, depth):
        choices = [self.any(depth), self.any(0)]
        name = f"std::variant<{choices[0].name}, {choices[1].name}>"

        def sample():
            index = self.random.randrange(2)
            code, value = choices[index].sample()
            return f"{name}(std::in_place_index<{index}>, {code})", value

        return Sampler(name, sample)

    def shared(self, depth):
        held = self.any(depth)

        def sample():
            code, value = held.sample()
            return f"std::make_shared<{held.name}>({code})", value

        return Sampler(f"std::shared_ptr<{held.name}>", sample)

    def record(self, depth):
        inherited, own, width = self.any(depth), self.any(depth), self.random.randint(1, 31)
        name = f"{self.prefix}{len(self.definitions)}"
        self.definitions.append(
            f"struct {name}Base {{ {inherited.name} a; }};\n"
            f"struct {name} : {name}Base {{ char : 3; int b : {width}; {own.name} c; }};\n"
        )

        def sample():
            (a_code, a), (c_code, c) = inherited.sample(), own.sample()
            b = self.random.randrange(-(2 ** (width - 1)), 2 ** (width - 1))
            return f"{name}{{{{{a_code}}}, {b}, {c_code}}}", {"a": a, "b": b, "c": c}

        return Sampler(name, sample)


@pytest.mark.parametrize("seed", range(10 * FUZZ_ROUNDS))
def test_a_random_value_comes_back(execute, seed):
    generator = Generator(seed)
    code, expected = generator.any(depth=3).sample()
    assert execute("".join(generator.definitions) + code).to_python() == expected


VICTIMS = """std::string; std::u16string; std::u32string_view; std::vector<int>; std::vector<bool>;
    std::vector<std::string>; std::deque<long>; std::list<std::string>; std::forward_list<int>;
    std::map<std::string, int>; std::multiset<int>; std::unordered_map<int, std::string>;
    std::unordered_set<int>; std::priority_queue<int>; std::span<double>; std::valarray<float>;
    std::tuple<bool, char32_t, long double, wchar_t *>; std::optional<std::string>;
    std::variant<int, std::string>; std::expected<int, std::string>; std::unique_ptr<Poly>;
    std::shared_ptr<std::string>; std::weak_ptr<int>; std::complex<long double>; std::bitset<70>;
    std::atomic<const char *>; std::chrono::system_clock::time_point; std::chrono::sys_days;
    std::filesystem::path; std::map<int, int>::iterator; std::runtime_error; Poly; Poly *; Knot;
    std::vector<int>::reverse_iterator; std::list<int>::iterator; std::deque<int>::iterator;
    std::unordered_set<int>::iterator; std::vector<bool>::reference; std::bitset<9>::reference;
    std::flat_map<int, std::string>; std::flat_set<int>; std::type_info; std::wstring;
    std::reference_wrapper<Poly>; std::atomic_ref<long>; std::chrono::duration<long double>;
    std::map<std::vector<int>, std::set<Knot *>>; std::array<std::valarray<int>, 3>;
    livecxx::media; livecxx::bitmap; livecxx::progress"""

# Words that are pointers into the arena, small numbers and zeros get past a reader's first check.
FUZZER = """
#include <livecxx/display.hpp>
#include <random>
struct Root { int r; };
struct Poly : virtual Root { virtual ~Poly() {} int p; } real_poly;
struct Knot { Knot *a, &b; int Knot::*m; void (Knot::*f)(); int (*g)(); char16_t s[3]; };
alignas(64) unsigned long arena[512];
std::mt19937_64 dice;
template <class T> void show_noise(int rounds) {
  while (rounds--) {
    for (auto &word : arena) {
      size_t inside = (size_t)(arena + dice() % 512), vtable = *(size_t *)&real_poly;
      size_t choices[] = {0, 1, dice() % 300, dice(), inside, inside, inside, inside + 1, vtable};
      word = choices[dice() % std::size(choices)];
    }
    livecxx::display(*reinterpret_cast<T *>(arena));
  }
}
"""


def test_readers_survive_random_memory(run):
    rounds, victims = 10 * FUZZ_ROUNDS, [victim.strip() for victim in VICTIMS.split(";")]
    run(DEFINITIONS + FUZZER)
    # A cell shows only so many displays.
    outcomes = [run(f"show_noise<{victim}>(10);") for victim in victims * FUZZ_ROUNDS]
    texts = [bundle["text/plain"] for outcome in outcomes for bundle in outcome.displays]
    assert len(texts) == rounds * len(victims)
    assert 0 < sum("<unreadable>" in text for text in texts) < len(texts)
    assert max(len(text.encode()) for text in texts) < 200 * limits.VALUES
