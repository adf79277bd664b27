"""Running a cell again frees what it allocated before."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from livecxx.kernel import Session

MEGABYTES, RUNS = 20, 12
BYSTANDERS = """
int *unrelated = new int(1); char *text = new char[8]; void *anything = text;
auto lambda = [&] { return *unrelated; };
std::function<int()> callback = lambda;
struct Node { Node *next; } *head = new Node{new Node{}};
long resident() {
    long size, pages;
    std::ifstream("/proc/self/statm") >> size >> pages;
    return pages * 4096 / 1000000;
}
"""
SIZE = MEGABYTES * 10**6
CELLS = {
    "vector": f"std::vector<char> big({SIZE}, 1);",
    "with a view": f"std::string big({SIZE}, 'a'); std::string_view view = big;",
    "edited class": (
        f"struct Big {{ char *p = new char[{SIZE}](); int version = RUN;\n"
        "             ~Big() { delete[] p; } };\n"
        f"Big big; std::memset(big.p, 1, {SIZE});\n"
        "std::function<int()> get = [] { return big.version; };"
    ),
    "static": f"char f() {{ static std::vector<char> big({SIZE}, 1); return big[9]; }}\nf();",
    "deleted": f"static char big[{SIZE}]; std::memset(big, 1, sizeof big);\n%del big",
}


@pytest.mark.parametrize("cell", CELLS.values(), ids=CELLS)
def test_running_a_cell_again_does_not_grow_the_process(run, cell):
    run(BYSTANDERS)
    sizes = []
    for number in range(RUNS):
        assert not run(cell.replace("RUN", str(number)), cell_id="big").said
        sizes.append(int(run("std::cout << resident();").stdout))
    assert sizes[-1] - sizes[1] < 2 * MEGABYTES, sizes


def test_an_object_in_this_process_lives_under_a_pointer():
    with Session(in_process=True) as session, ThreadPoolExecutor() as ours:
        ours.submit(int).result()  # A thread of this program's holds nothing.
        session.execute("int ended; struct T { std::vector<int> v{7}; ~T() { ++ended; } };")
        session.execute("T t; int *p = t.v.data();")
        assert session.execute("T t; ended * 10 + *p").to_python() == 7
        session.execute("p = nullptr;")
        assert session.execute("ended").to_python() == 1
