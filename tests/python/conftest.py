"""``cxx`` in a session that runs in this process."""

import pytest

from livecxx.kernel import Session


@pytest.fixture(scope="module")
def local():
    with Session(in_process=True) as session:
        yield session


@pytest.fixture
def cpp(local):
    """``cpp(code)`` runs a cell, and gives the text of its result."""
    local.reset()
    return lambda code: str(local.execute(code)).partition(") ")[2]


@pytest.fixture
def cxx(local, cpp):
    return local.cxx
