import json
import os
import subprocess
import sys
from importlib import metadata

import pytest

from livecxx.kernel.cli import main
from support import Kernel


def test_version(capsys):
    with pytest.raises(SystemExit):
        main(["--version"])
    assert capsys.readouterr().out == f"livecxx {metadata.version('livecxx')}\n"


def test_install_serves_an_old_notebook(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("JUPYTER_PATH", str(tmp_path / "share/jupyter"))
    (tmp_path / "my headers").mkdir()
    (tmp_path / "my headers/course.h").write_text("int week = WEEK;")
    assert main(["install", "--prefix", ".", "--name", "xcpp17", "-DWEEK=3", "-Imy headers"]) == 0
    folder = tmp_path / "share/jupyter/kernels/xcpp17"
    assert (folder / "logo-64x64.png").is_file()
    assert json.loads((folder / "kernel.json").read_text())["argv"][0] == sys.executable
    with Kernel("xcpp17", cwd="/") as kernel:
        assert kernel("#include <course.h>\n__cplusplus / 100 + week").result == "(long) 2020"


def test_a_kernelspec_of_version_1_starts(tmp_path, monkeypatch):
    monkeypatch.setenv("JUPYTER_PATH", str(tmp_path))
    options = ["--std=c++20", "--flag=-DWEEK=3", "-f", "{connection_file}"]
    argv = [sys.executable, "-P", "-m", "livecxx.kernel", "serve", *options]
    spec = {"argv": argv, "display_name": "C++20 (course)", "language": "c++"}
    (folder := tmp_path / "kernels/course").mkdir(parents=True)
    (folder / "kernel.json").write_text(json.dumps(spec | {"metadata": {"debugger": False}}))
    with Kernel("course") as kernel:
        assert kernel("__cplusplus / 100 + WEEK").result == "(long) 2023"


def test_install_anchors_every_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "here").mkdir()
    flags = ["-I", "here", "-Lhere", "-L", "here", "-isystem", "here", "-DA=here"]
    assert main(["install", "--prefix", ".", *flags]) == 0
    argv = json.loads((tmp_path / "share/jupyter/kernels/livecxx/kernel.json").read_text())["argv"]
    assert [word.removeprefix("--flag=") for word in argv if word.startswith("--flag=")] == [
        *(f"{name}{tmp_path}/here" for name in ("-I", "-L", "-L", "-isystem")),
        "-DA=here",
    ]


def test_an_installed_kernel_can_encrypt(tmp_path, monkeypatch):
    monkeypatch.setenv("JUPYTER_PATH", str(tmp_path / "share/jupyter"))
    assert main(["install", "--prefix", str(tmp_path), "--name", "private"]) == 0
    with Kernel("private", transport_encryption="required") as kernel:
        assert kernel("6 * 7").result == "(int) 42"


@pytest.mark.parametrize(
    ("arguments", "piece"), [(["--name", "a/b"], "a/b"), (["-fno-such-flag"], "-fno-such-flag")]
)
def test_install_refuses(tmp_path, capsys, arguments, piece):
    assert main(["install", "--prefix", str(tmp_path), *arguments]) == 1
    assert piece in capsys.readouterr().err
    assert not list(tmp_path.rglob("kernel.json"))


def test_cache_clear(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    for name in ("livecxx/headers", "another"):
        (tmp_path / name).mkdir(parents=True)
    assert main(["cache", "clear"]) == main(["cache", "clear"]) == 0
    assert os.listdir(tmp_path) == ["another"]


def doctor(**environment):
    command = [sys.executable, "-P", "-m", "livecxx.kernel", "doctor"]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)


def test_doctor_passes():
    result = doctor()
    assert result.returncode == 0, result.stdout


def test_doctor_names_the_mend(tmp_path):
    result = doctor(XDG_CACHE_HOME="/dev/null")
    assert (result.returncode, "set XDG_CACHE_HOME" in result.stdout) == (1, True)
    spec = tmp_path / "kernels/livecxx/kernel.json"
    spec.parent.mkdir(parents=True)
    spec.write_text(json.dumps({"argv": ["/gone/python", "-m", "livecxx.kernel"]}))
    result = doctor(JUPYTER_PATH=str(tmp_path))
    assert (result.returncode, "livecxx install --name livecxx" in result.stdout) == (1, True)
