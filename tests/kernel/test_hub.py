"""What hubs and editors do to a kernel: its home's modes, its environment, and how it is found."""

import json
import os
import stat
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from livecxx.kernel import Session, cache
from support import Kernel, Notebook

SPECS = Path(sysconfig.get_path("data"), "share/jupyter/kernels")


@pytest.fixture
def own_cache(tmp_path, monkeypatch):
    """A cache that is empty, but for the precompiled headers."""
    preludes = cache.folder("preludes")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    (cache.root() / "preludes").symlink_to(preludes)
    return cache.root()


def start_a_pod(home):
    """Kubernetes gives a volume these modes whenever a pod with an fsGroup starts."""
    subprocess.run(["chmod", "-R", "g+rwXs", home], check=True)


def test_every_cache_is_mended_and_nothing_in_it_is_trusted(own_cache, tmp_path):
    (tmp_path / "twice.cpp").write_text("int twice(int n) { return 2 * n; }")

    def work():
        with Session() as session:
            session.chdir(tmp_path)
            run = Notebook(session)
            run("%load twice.cpp")
            run('int twice(int); extern "C" long crc32(long, const char *, unsigned);')
            run("std::deque<short> d{3, 1, 2}; std::stable_sort(d.begin(), d.end());")
            assert run("twice(d[2]) + crc32(0, nullptr, 0)").result == "(long) 6"

    work()
    folders = [own_cache / name for name in ("libraries", "objects", "sources")]
    for folder in folders:
        (folder / "planted").mkdir()
    start_a_pod(tmp_path)
    work()
    for folder in folders:
        assert any(folder.iterdir())
        assert not (folder / "planted").exists()
        for path in (own_cache, folder, *folder.iterdir()):
            assert not path.stat().st_mode & 0o7077


def test_a_folder_that_others_could_only_read_keeps_its_files(own_cache):
    (kept := cache.folder("objects") / "kept").touch()
    kept.parent.chmod(0o755)
    assert stat.S_IMODE(cache.folder("objects").stat().st_mode) == 0o700
    assert kept.exists()


def test_a_kernel_that_was_killed_as_it_emptied_a_folder(own_cache, monkeypatch):
    def killed(*_, **__):
        raise KeyboardInterrupt

    (doubtful := cache.folder("objects") / "doubtful").touch()
    start_a_pod(own_cache)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(os, "unlink", killed)
        cache.folder("objects")
    assert not cache.folder("objects").joinpath(doubtful.name).exists()


def test_nothing_is_deleted_through_a_link(own_cache, tmp_path):
    (thesis := tmp_path / "work/thesis.tex").parent.mkdir()
    thesis.touch()
    (own_cache / "objects").symlink_to(thesis.parent)
    (cache.folder("sources") / "link").symlink_to(thesis.parent)
    start_a_pod(tmp_path)
    with pytest.raises(PermissionError, match="others can write"):
        cache.folder("objects")
    assert not any(cache.folder("sources").iterdir())
    assert thesis.exists()


def test_a_cache_that_cannot_be_made_private_is_refused(own_cache, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(os, "geteuid", lambda: own_cache.stat().st_uid + 1)
        with pytest.raises(PermissionError, match="another user's"):
            cache.folder("objects")
    start_a_pod(own_cache)
    monkeypatch.setattr(Path, "chmod", lambda *_: None)  # as on a Windows share
    with pytest.raises(PermissionError, match="others can write"):
        cache.folder("objects")


def test_a_large_environment():
    # Kubernetes sets several variables for each service of the namespace.
    services = {f"SERVICE_{n}_PORT_8080_TCP": "x" * 100 for n in range(5000)}
    with Kernel(env=os.environ | services) as kernel:
        assert kernel('strlen(getenv("SERVICE_4999_PORT_8080_TCP"))').result.endswith(" 100")
        assert kernel("!env | grep -c ^SERVICE_.*_8080_").stdout == "5000\n"


def test_a_jupyter_whose_python_has_no_livecxx(tmp_path, monkeypatch):
    venv.create(tmp_path / "other", symlinks=True)
    # jupyter_client puts its own Python in place of a bare `python`, and VS Code searches PATH.
    monkeypatch.setattr(sys, "executable", str(tmp_path / "other/bin/python"))
    monkeypatch.setenv("PATH", str(tmp_path / "other/bin"))
    (tmp_path / "json.py").write_text("raise SystemExit")
    with Kernel("livecxx", cwd=tmp_path) as kernel:
        assert kernel("6 * 7").result == "(int) 42"


def test_every_shipped_kernelspec_names_its_own_install():
    command = Path(sysconfig.get_path("scripts"), "livecxx")
    folders = list(SPECS.glob("livecxx*"))
    assert len(folders) >= 4
    for folder in folders:
        program = json.loads((folder / "kernel.json").read_text())["argv"][0]
        assert command.samefile(program.format(resource_dir=folder))


def test_a_kernelspec_of_the_first_release(tmp_path, monkeypatch):
    argv = ["python", "-P", "-m", "livecxx.kernel", "serve", "--std=c++23", "--flag=-DN=2"]
    spec = {"argv": [*argv, "-f", "{connection_file}"], "display_name": "old", "language": "c++"}
    (tmp_path / "kernels/old").mkdir(parents=True)
    (tmp_path / "kernels/old/kernel.json").write_text(json.dumps(spec))
    monkeypatch.setenv("JUPYTER_PATH", str(tmp_path))
    with Kernel("old") as kernel:
        assert kernel("N * 21").result == "(int) 42"
