"""A session in which ``heavy.hpp`` is a heavy library."""

import logging
from pathlib import Path

import pytest

from livecxx.executor import log
from livecxx.kernel import Session
from livecxx.kernel.session.compiling import compiler
from support import Notebook


class Library:
    """A copy of the header under a new name, so that no cache has seen it."""

    def __init__(self, path):
        self.path = path
        self.include = f"#include <{path.name}>"
        # The object cache goes by the code alone.
        text = Path(__file__).with_name("heavy.hpp").read_text()
        name = f"{path.parent.name}_{path.stem}_{path.parent.stat().st_ctime_ns}"
        path.write_text(
            text.replace("namespace heavy {", f"namespace heavy {{ inline namespace {name} {{")
            + "}\n"
        )
        self.namespace = f"heavy::{name}"


@pytest.fixture(scope="package")
def library_folder(tmp_path_factory):
    return tmp_path_factory.mktemp("library")


@pytest.fixture(scope="package")
def library_session(library_folder):
    with Session(flags=["-isystem", str(library_folder)]) as session:
        yield session


@pytest.fixture
def library(library_folder):
    return Library(library_folder / f"heavy{len(list(library_folder.iterdir()))}.hpp")


@pytest.fixture
def run(library_session, monkeypatch):
    monkeypatch.setattr(compiler, "_TIERED_SIZE", 200)
    monkeypatch.setattr(compiler, "_BULKY_SIZE", 40)
    library_session.check = "on"
    library_session.reset()
    return Notebook(library_session)


@pytest.fixture
def logged(caplog, monkeypatch):
    """Gives what the kernel has logged since the last call."""
    monkeypatch.setattr(log, "_logger", logging.getLogger("templates"))
    caplog.set_level(logging.DEBUG, "templates")

    def take():
        text = caplog.text
        caplog.clear()
        return text

    return take
