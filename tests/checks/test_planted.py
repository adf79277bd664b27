"""Plants one memory error in each of many correct programs.

In a program, ``«right|wrong»`` is a place for one. ``T`` is a type and ``N`` a size, both drawn at
random. Run with -s to see the share that the default checks report.
"""

import random
import re

from support import FUZZ_ROUNDS

SHAPES = [
    """T* a = new T[«N|N - 1»];
    for (int i = 0; i «<|<=» N; ++i) a[i] = i;
    T sum = 0;
    for (int i = N - 1; i >= «0|-1»; --i) sum += a[i];
    «|delete[] a;» show(sum + a[0]);
    delete[] a; «|delete[] a;»""",
    """T* a = (T*)malloc(N * «sizeof(T)|sizeof(T) - 1»);
    for (T* p = a; p «<|<=» a + N; ++p) *p = 1;
    T* b = (T*)realloc(a, 9 * N * sizeof(T));
    show(«b|a»[N - 1]);
    free(«b|b + 1»);""",
    """struct Node { T value; Node* next; } *head = nullptr;
    for (int i = 0; i < N; ++i) head = new Node{T(i), head};
    Node* second = head->next;
    head->next = «second->next|second»; delete second;
    for (Node* at = head; at; at = at->next) show(at->value);
    while (head) {
        Node* old = head; «head = old->next; delete old;|delete old; head = old->next;»
    }""",
    """std::string word(N, 'w');
    char* copy = new char[word.size()« + 1|»];
    strcpy(copy, word.c_str());
    char line[N + «3|2»];
    sprintf(line, "<%s>", copy);
    show(strlen(line));
    «delete[]|delete[] copy; delete[]» copy;""",
    """std::vector<T> v(N, 1);
    «T|T&» first = v[0];
    v.resize(5 * N);
    show(first);
    for (size_t i = «1|0»; i < v.size(); ++i) v[i] += v[i - 1];
    show(*(v.end()« - 1|»));
    while (v.size() > «1|0») v.pop_back();
    show(v.back());""",
    """T local[N];
    auto fill = [](T* to, int n) { for (int i = 0; i < n; ++i) to[i] = 2; };
    fill(local, opaque(«N|N + 1»));
    T other[N];
    memcpy(other, local, opaque(sizeof local« - 0| + 1»));
    show(other[opaque(«N - 1|N»)]);
    const T* best = other;
    { T inner = other[0]; show(inner); «|best = &inner;» }
    show(*best);""",
    """T** rows = new T*[N];
    for (int i = 0; i < N; ++i) rows[i] = new T[«N|N - 1»]();
    for (int i = 0; i < N; ++i) for (int j = 0; j < N; ++j) rows[i][j] = rows[j][i] + 1;
    show(rows[«N - 1|N»][0]);
    «|delete[] rows;» for (int i = 0; i < N; ++i) delete[] rows[i];
    delete[] rows;""",
    """std::map<int, T> m;
    for (int i = 0; i < N; ++i) m[i] = i;
    for (auto at = m.begin(); at != m.end();)
        if (at->first % 2) «at = m.erase(at)|m.erase(at), ++at»; else ++at;
    show(m.find(«0|1»)->second);
    auto owner = std::make_unique<T>(1);
    T* seen = owner.get();
    «|owner.reset();» show(*seen);""",
    """for (int i = 0; i < N; ++i) table[i] = i;
    auto mean = [](const T* of, int n) { T t = 0; while (n--) t += *of++; return t; };
    show(mean(table, opaque(«N|N + 1»)));
    T* last = table + N - 1;
    last[opaque(«0|1»)] = 1;
    memset(table, 0, opaque((«N|N + 1») * sizeof(T)));""",
]
FRAME = """using T = {type}; constexpr int N = {size}; T table[N];
[[gnu::noinline]] int opaque(int n) {{ volatile int same = n; return same; }}
[[gnu::noinline]] void show(double value) {{ std::printf("%g ", value); }}
int main() {{
{body}
}}"""
PLACE = re.compile("«(.*?)\\|(.*?)»")


def program(shape, wrong, seed):
    """With the error at place number ``wrong``, or with none."""
    rng, places = random.Random(seed), iter(range(99))
    body = PLACE.sub(lambda match: match[2 if next(places) == wrong else 1], shape)
    kind = rng.choice(["short", "int", "long", "double"])
    return FRAME.format(type=kind, size=rng.choice([3, 5, 10, 33, 100, 700]), body=body)


def planted():
    for round_ in range(FUZZ_ROUNDS):
        for number, shape in enumerate(SHAPES):
            for wrong in range(len(PLACE.findall(shape))):
                yield program(shape, wrong, f"{round_} {number} {wrong}")


def test_the_programs_are_correct(run_checked):
    for number, shape in enumerate(SHAPES):
        run_checked.session.reset()
        assert not run_checked(program(shape, None, number)).said


def test_all_checks_report_every_error_at_a_line(run_full):
    for code in planted():
        assert re.search(r"^Crash.*at In\[\d+\]:\d+\n", run_full.fails(code), re.DOTALL), code


def test_the_default_checks_report_most(run):
    reported, at_a_line, programs = 0, 0, list(planted())
    for code in programs:
        if error := run.attempt(code).error:
            assert error.startswith("Crash"), error
            reported += 1
            at_a_line += "%check full" not in error
        else:
            run.session.reset()
    print(f"of {len(programs)} errors, {reported} were reported, {at_a_line} at their line")
    assert at_a_line >= 0.7 * len(programs)
