"""Mixed cells, held against a model. `make fuzz` runs over ten thousand."""

import gc
import random
import time
from dataclasses import dataclass, field

import psutil

from livecxx.kernel import Session
from support import FUZZ_ROUNDS, PATIENCE, Notebook

CELLS = 500 * FUZZ_ROUNDS
BYTES_PER_CELL = 40_000  # in all the processes together
PROCESSES = 11  # the kernel, supervisor, launcher and optimiser; three executors; four frontends
START = """long total = 0;
std::vector<long> seen;
std::string word = "start";
long scale(long n) { return n; }
long apply(long n) { return scale(n) + 1; }
long (*pointer)(long) = scale;
void fail(int n) { throw n; }"""


@dataclass
class Model:
    """Each public method runs one kind of cell, and checks what it gives."""

    run: Notebook
    rng: random.Random
    total: int = 0
    seen: int = 0
    factor: int = 1
    word: str = "start"
    functions: list = field(default_factory=list)

    def add(self, n):
        self.total += n
        self.seen += 1
        assert self.run(f"seen.push_back({n});\ntotal += {n}").result == f"(long) {self.total}"

    def define(self, n):
        self.functions.append(n)
        assert self.run(f"long f{n}() {{ return total + {n}; }}\nf{n}() - total").result == (
            f"(long) {n}"
        )

    def call_an_old_function(self, _):
        if self.functions:
            old = self.rng.choice(self.functions)
            assert self.run(f"std::cout << f{old}();").stdout == str(self.total + old)

    def define_a_function_again(self, n):
        self.factor = n
        self.run(f"long scale(long n) {{ return {n} * n; }}")

    def define_a_variable_again(self, n):
        self.word = f"a word that is too long to lie inside its string: {n}"
        self.run(f'std::string word = "{self.word}";')

    def define_a_type_again(self, n):
        outcome = self.run(f"struct Box {{ long v{n} = {n}; }};\nBox{{}}")
        assert outcome.result == f"(Box) {{ v{n} = {n} }}"

    def loop(self, n):
        outcome = self.run(f"long sum = 0;\nfor (int i = 0; i < {n}; ++i) sum += i;\nsum")
        assert outcome.result == f"(long) {sum(range(n))}"

    def look(self, _):
        code = (
            'std::printf("%ld %zu %ld %ld %s", total, seen.size(), apply(2), pointer(3), &word[0]);'
        )
        expected = (self.total, self.seen, 2 * self.factor + 1, 3 * self.factor, self.word)
        assert self.run(code).stdout == " ".join(map(str, expected))

    def fail_to_compile(self, n):
        assert "undeclared" in self.run.fails(f"total = 0;\nabsent{n}();")

    def fail_to_link(self, n):
        assert f"absent{n}" in self.run.fails(f"void absent{n}();\ntotal = 0;\nabsent{n}();")

    def throw(self, n):
        self.total += 1
        assert f"int: {n}" in self.run.fails(f"++total;\nfail({n});")

    def crash(self, _):
        assert "abort" in self.run.fails("total = -1;\nseen.clear();\nstd::abort();")

    def undo(self, _):
        self.run("total = -1;\nlong scale(long) { return 0; }")
        self.run("%undo")


WEIGHTS = {
    Model.add: 20,
    Model.define: 15,
    Model.call_an_old_function: 15,
    Model.look: 15,
    Model.define_a_function_again: 6,
    Model.define_a_variable_again: 6,
    Model.define_a_type_again: 4,
    Model.loop: 4,
    Model.fail_to_compile: 6,
    Model.fail_to_link: 1,
    Model.throw: 3,
    Model.crash: 3,
    Model.undo: 2,
}


@dataclass(frozen=True)
class Resources:
    processes: int
    descriptors: int
    mappings: int  # of the process that has most
    memory: int


def resources(supervisor):
    """What the session holds, once the processes that it has let go have ended."""
    gc.collect()
    deadline = time.monotonic() + PATIENCE / 10
    while True:
        time.sleep(0.3)
        try:
            family = [psutil.Process(), supervisor, *supervisor.children(recursive=True)]
            found = Resources(
                len(family),
                sum(process.num_fds() for process in family),
                max(len(process.memory_maps(grouped=False)) for process in family[1:]),
                sum(map(anonymous_share, family)),
            )
        except (psutil.Error, OSError):
            continue
        if found.processes == PROCESSES or time.monotonic() > deadline:
            return found


def anonymous_share(process):
    """Pages of files are left out, since their share depends on what else the machine runs."""
    with open(f"/proc/{process.pid}/smaps_rollup") as file:
        words = file.read().split()
    return int(words[words.index("Pss_Anon:") + 1]) * 1024 if words else 0


def test_results_stay_right_and_resources_steady():
    others = set(psutil.Process().children())
    with Session() as session:
        (supervisor,) = set(psutil.Process().children()) - others
        rng = random.Random(4)
        model = Model(Notebook(session), rng)
        model.run(START)

        def play(kinds, first):
            for number, kind in enumerate([*kinds, Model.look, Model.look], first):
                kind(model, number)
            return resources(supervisor)

        early = play([*WEIGHTS] * 3, 1)
        late = play(rng.choices([*WEIGHTS], [*WEIGHTS.values()], k=CELLS), 100)
    assert early.processes == late.processes == PROCESSES
    assert late.descriptors <= early.descriptors + 10
    assert late.mappings <= early.mappings + 150 + CELLS // 25
    assert late.memory <= early.memory + CELLS * BYTES_PER_CELL + (20 << 20)
