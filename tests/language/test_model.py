"""Random definitions, redefinitions, uses and failures, held against a model of docs/cells.md.

Everything that is defined has a number for its value: a new one, plus the values of some earlier
names. A variable works that out once. Code does so on each use, from what its names meant when it
was defined, which is how a use shows whether it followed a redefinition.
"""

import itertools
import random
import re
from dataclasses import dataclass, field

import pytest

from support import FUZZ_ROUNDS

STEPS = 60
GROUNDWORK = """
struct Counted {
    static inline int live;
    int value;
    explicit Counted(int value) : value(value) { ++live; }
    ~Counted() { --live; value = -1; }
};
struct Base { virtual int get() const = 0; };
[[gnu::noinline]] int ask(const Base &base) { return base.get(); }
int refuse() { throw 1; }
int never_defined();
"""


@dataclass(frozen=True)
class Kind:
    definition: str
    use: str = "NAME"
    follows: bool = False  # whether earlier code follows a new definition of this same kind
    is_code: bool = False
    is_closed: bool = False  # whether it may use no other name


INT = Kind("int NAME = VALUE;", follows=True)
OBJECT = Kind("Counted NAME(VALUE);", "NAME.value", follows=True)
VARIABLES = (
    INT,
    OBJECT,
    Kind("static long NAME = VALUE;", follows=True),
    Kind("std::vector<int> NAME(2, VALUE);", "NAME[1]", follows=True),
)
FUNCTION = Kind("int NAME() { return VALUE; }", "NAME()", follows=True, is_code=True)
POINTER = Kind("int (*NAME)() = VALUE;", "NAME()", follows=True)
CLASSES = (
    Kind("struct NAME { int get() const { return VALUE; } };", "NAME{}.get()", is_code=True),
    Kind("struct NAME : Base { int get() const { return VALUE; } };", "ask(NAME{})", is_code=True),
    Kind("template <class T> struct NAME { T n = VALUE; };", "NAME<int>{}.n", is_code=True),
)
KINDS = (
    *VARIABLES,
    *CLASSES,
    FUNCTION,
    POINTER,
    Kind("short NAME() { return VALUE; }", "NAME()", follows=True, is_code=True),
    Kind("auto NAME() { return VALUE; }", "NAME()", is_code=True),
    Kind("auto NAME = [&] { return VALUE; };", "NAME()", is_code=True),
    Kind("const int NAME = VALUE;", is_closed=True),
    Kind("constexpr unsigned NAME() { return VALUE; }", "NAME()", is_closed=True),
    Kind("enum { NAME = VALUE };", "int(NAME)", is_closed=True),
)


@dataclass(frozen=True)
class Language:
    fixture: str
    groundwork: str
    live_objects: str  # an expression
    kinds: tuple[Kind, ...]
    variables: tuple[Kind, ...]
    classes: tuple[Kind, ...]


C_GROUNDWORK = """
#pragma clang diagnostic ignored "-Wstatic-in-inline"
struct box { int value; };
int refuse(void) { abort(); }
int never_defined(void);
"""
C_VARIABLES = (
    INT,
    Kind("static long NAME = VALUE;", follows=True),
    Kind("unsigned NAME; NAME = VALUE;", follows=True, is_closed=True),
    Kind("int NAME[] = {[1] = VALUE};", "NAME[1]", follows=True),
    Kind("struct box NAME = {.value = VALUE};", "NAME.value", follows=True),
    Kind("int *NAME = &(int){VALUE};", "*NAME", follows=True),
)
C_STRUCT = Kind("typedef struct { char bytes[VALUE]; } NAME;", "sizeof(NAME)", is_closed=True)
C_KINDS = (
    *C_VARIABLES,
    C_STRUCT,
    FUNCTION,
    POINTER,
    Kind("static short NAME(void) { return VALUE; }", "NAME()", follows=True, is_code=True),
    Kind("inline long NAME(int n) { return VALUE; }", "NAME(0)", follows=True, is_code=True),
    Kind("const int NAME = VALUE;", is_closed=True),
    Kind("enum { NAME = VALUE };", is_closed=True),
)
LANGUAGES = {
    "c++": Language("run", GROUNDWORK, "Counted::live", KINDS, VARIABLES, CLASSES),
    "c": Language("run_c", C_GROUNDWORK, "0", C_KINDS, C_VARIABLES, (C_STRUCT,)),
}
# Each may use only those before it, so nothing recurses.
NAMES = ("alpha", "bravo", "charlie", "delta", "echo", "foxtrot")
FAILURES = ("undeclared;", "never_defined();", "abort();")


@dataclass(eq=False)
class Entity:
    """What a name means, for as long as earlier code follows its new definitions."""

    kind: Kind
    number: int
    uses: list = field(default_factory=list)
    text: str = ""
    was_mentioned: bool = False

    def value(self):
        return self.number + sum(used.value() for used in self.uses)

    def reach(self):
        return {self}.union(*(used.reach() for used in self.uses))


class Trial:
    """A session and its model, taken through the same steps."""

    def __init__(self, run, seed, language):
        self.language = language
        self.run, self.random = run, random.Random(seed)
        self.numbers = itertools.count(1)
        self.names = {}
        self.objects = []
        self.cell(language.groundwork)

    def cell(self, code, fails=False):
        print(code, end="\n\n")  # A failed test then shows the notebook that led to it.
        return self.run.fails(code) if fails else self.run(code)

    def spell(self, name):
        return self.names[name].kind.use.replace("NAME", name)

    def invent(self, name):
        """A definition of the name, mostly of the kind that it has."""
        old = self.names.get(name)
        is_same = old and self.random.random() < 0.6
        kind = old.kind if is_same else self.random.choice(self.language.kinds)
        earlier = [each for each in NAMES[: NAMES.index(name)] if each in self.names]
        if kind is POINTER:
            functions = [each for each in earlier if self.names[each].kind is FUNCTION]
            kind = POINTER if functions else FUNCTION
        if kind is POINTER:
            number, used = 0, [self.random.choice(functions)]
            value = used[0]
        else:
            count = 0 if kind.is_closed else min(len(earlier), self.random.randint(1, 2))
            number, used = next(self.numbers), self.random.sample(earlier, count)
            value = " + ".join([str(number), *(f"(int){self.spell(each)}" for each in used)])
        text = kind.definition.replace("NAME", name).replace("VALUE", value)
        return Entity(kind, number, [self.names[each] for each in used], text)

    def define(self):
        name = self.random.choice(NAMES)
        old, new = self.names.get(name), self.invent(name)
        said = self.cell(new.text).said
        for used in new.uses:
            used.was_mentioned = True
        if new.kind in self.language.variables:
            new.number, new.uses = new.value(), []
        if old and old.kind is new.kind and new.kind.follows:
            old.number, old.uses, old.text = new.number, new.uses, new.text
            assert not said
            return
        self.names[name] = new
        self.objects += [new] * (new.kind is OBJECT)
        stale = {user for user, it in self.names.items() if it.kind.is_code and old in it.uses}
        assert stale <= set(re.findall(r"\w+", said))
        assert not said or (old and old.was_mentioned)

    def repeat_a_class(self):
        """It stays the same type if all that it uses is the same, so there is nothing to say."""
        standing = set(self.names.values())
        unchanged = [it for it in self.names.values() if it.kind in self.language.classes]
        if unchanged := [it for it in unchanged if it.reach() <= standing]:
            assert not self.cell(self.random.choice(unchanged).text).said

    def assign(self):
        variables = self.language.variables
        if names := [name for name, it in self.names.items() if it.kind in variables]:
            name = self.random.choice(names)
            self.names[name].number = next(self.numbers)
            self.cell(f"{self.spell(name)} = {self.names[name].number};")

    def fail_after_defining(self):
        definition = self.invent(self.random.choice(NAMES)).text
        self.cell(f"{definition}\n{self.random.choice(FAILURES)}", fails=True)

    def throw_in_an_initialiser(self):
        kind = self.random.choice(self.language.variables)
        definition = kind.definition.replace("VALUE", "refuse()")
        self.cell(definition.replace("NAME", self.random.choice(NAMES)), fails=True)

    def use(self, count=2):
        names = self.random.sample(sorted(self.names), min(count, len(self.names)))
        terms = [self.language.live_objects, *map(self.spell, names)]
        printing = "".join(f'printf("%d ", (int){term});\n' for term in terms)
        live, *values = map(int, self.cell(printing).stdout.split())
        assert values == [self.names[name].value() for name in names]
        needed = set().union(*(it.reach() for it in self.names.values()))
        assert sum(it in needed for it in self.objects) <= live
        assert sum(it in needed or it.was_mentioned for it in self.objects) >= live


@pytest.mark.parametrize("seed", range(8 * FUZZ_ROUNDS))
@pytest.mark.parametrize("language", LANGUAGES.values(), ids=LANGUAGES)
def test_a_session_agrees_with_the_model(request, language, seed):
    trial = Trial(request.getfixturevalue(language.fixture), seed, language)
    weights = {
        trial.define: 10,
        trial.use: 6,
        trial.assign: 2,
        trial.repeat_a_class: 1,
        trial.fail_after_defining: 2,
        trial.throw_in_an_initialiser: 1,
    }
    for step in trial.random.choices(list(weights), list(weights.values()), k=STEPS):
        step()
    trial.use(len(NAMES))
