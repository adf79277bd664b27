"""The frontend moves its heap into files as it grows, and no cell can tell."""

import contextlib

import psutil

from livecxx.kernel import Session
from support import Notebook

EDITS = 12
CLASS = """struct Item {{ int id; std::string name; long field{n} = {n}; }};
std::vector<Item> items{{{{2, "b"}}, {{1, "a"}}}};
std::ranges::sort(items, {{}}, &Item::id);
std::map<int, Item> by_id{{{{7, items[0]}}}};
std::cout << by_id[7].name << by_id[7].field{n};"""


def edit(run):
    run.session.optimisation = 0
    run("template <class T> T twice(T x) { return x + x; }\nint early() { return twice(21); }")
    for n in range(EDITS):
        assert run(CLASS.format(n=n)).stdout == f"a{n}"


def spilled_bytes(folder):
    sizes = {}
    for process in psutil.Process().children(recursive=True):
        with contextlib.suppress(psutil.Error):
            maps = process.memory_maps(grouped=False)
            sizes |= {each.path: each.size for each in maps if each.path.startswith(f"{folder}/#")}
    return sum(sizes.values())


def test_what_was_spilled_is_still_known(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    with Session() as session:
        edit(run := Notebook(session))
        assert spilled_bytes(tmp_path) > 20 << 20
        assert not [each for each in tmp_path.iterdir() if each.is_file()]
        # These two go back to other forks, which share the files.
        assert "field0" in run.fails("items[0].field0")
        run("int early() { return 0; }")
        run("%undo")
        assert run("twice(0.25) + early()").result == "(double) 42.5"


def test_with_no_folder_the_heap_stays_in_memory(tmp_path, monkeypatch):
    with Session() as session:
        monkeypatch.setenv("TMPDIR", str(tmp_path / "absent"))
        edit(run := Notebook(session))
        assert run("early()").result == "(int) 42"
