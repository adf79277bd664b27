import pytest

from livecxx.kernel import Session
from support import Notebook


@pytest.fixture(scope="session")
def sanitized_session():
    with Session(check="full") as session:
        session.compiler.wait()
        yield session


@pytest.fixture
def run_full(sanitized_session, tmp_path):
    """As ``run``, with all checks."""
    sanitized_session.chdir(tmp_path)
    sanitized_session.reset()
    sanitized_session.check = "full"
    return Notebook(sanitized_session)


@pytest.fixture(params=["run", "run_full"], ids=["on", "full"])
def run_checked(request):
    """As ``run``, with the default checks and then with all."""
    return request.getfixturevalue(request.param)
