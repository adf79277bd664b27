import subprocess
import textwrap

import pytest


class Files:
    """The user's editor and shell, in the test's folder."""

    def __init__(self, folder):
        self.folder = folder

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text))

    def edit(self, name, old, new):
        path = self.folder / name
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new))

    def shell(self, command):
        subprocess.run(command, shell=True, check=True, cwd=self.folder, capture_output=True)


@pytest.fixture
def files(tmp_path):
    return Files(tmp_path)
