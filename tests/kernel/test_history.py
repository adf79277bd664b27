import pytest

from livecxx.kernel.jupyter.history import History


@pytest.fixture(autouse=True)
def state(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    return tmp_path / "livecxx"


def codes(entries):
    return [entry.code for entry in entries]


def test_sessions_count_back_and_a_torn_line_is_skipped(state):
    earlier = History()
    earlier.add(1, "v[0]")
    with (state / "history.jsonl").open("a") as file:
        file.write('[1, 2, "cut sho\n')
    history = History()
    for line, code in enumerate(["a", "v[0]", "b"], 1):
        history.add(line, code)
    assert codes(history.range(-1, 0, None)) == ["v[0]"]
    assert codes(history.range(0, 2, 3)) == ["v[0]"]
    assert codes(history.search("v[?]", None, unique=False)) == ["v[0]", "v[0]"]
    assert codes(history.search("*", 9, unique=True)) == ["a", "v[0]", "b"]


def test_a_file_of_version_1_is_read(state):
    state.mkdir()
    (state / "history.jsonl").write_text("[1700000000000000, 1, \"char c = '\\u00e9';\\nc\"]\n")
    assert codes(History().range(-1, 0, None)) == ["char c = 'é';\nc"]


def test_the_files_are_private_and_bounded(state):
    history = History()
    for line in range(400):
        history.add(line, "x" * 10_000)
    assert sum(file.stat().st_size for file in state.iterdir()) < 2.2e6
    assert state.stat().st_mode & 0o077 == 0
    assert History().search("*", 1, unique=False)[0].line == 399


def test_an_unwritable_home_keeps_this_sessions(monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", "/dev/null")
    history = History()
    history.add(1, "a")
    assert codes(history.search("*", None, unique=False)) == ["a"]


@pytest.mark.parametrize(
    "line", ["%env KEY=s3cret", " %env KEY s3cret", "%env KEY = 'a s3cret'", "%env KEY=\\\ns3cret"]
)
def test_no_value_of_env_is_kept(state, line):
    history = History()
    history.add(1, f"int a;\n{line}\nint b;")
    assert "s3cret" not in (state / "history.jsonl").read_text()
    (entry,) = history.search("*", None, unique=False)
    assert entry.code.split() == ["int", "a;", "%env", "KEY", "int", "b;"]


def test_the_file_is_private_even_in_a_folder_that_is_not(state):
    state.mkdir(mode=0o755)
    History().add(1, "a")
    file = state / "history.jsonl"
    assert file.stat().st_mode & 0o077 == 0
    file.chmod(0o644)
    assert codes(History().search("*", None, unique=False)) == ["a"]
    assert file.stat().st_mode & 0o077 == 0
