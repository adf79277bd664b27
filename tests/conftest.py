"""Fixtures. Most tests share one warm session, which is reset for each."""

import pytest

pytest.register_assert_rewrite("support")

from livecxx.kernel import Session  # noqa: E402
from support import Kernel, Notebook  # noqa: E402


@pytest.fixture(scope="session", autouse=True)
def private_home(tmp_path_factory):
    """Keep the tests out of the user's history and Jupyter settings."""
    with pytest.MonkeyPatch.context() as patch:
        for name in ("XDG_STATE_HOME", "JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "IPYTHONDIR"):
            patch.setenv(name, str(tmp_path_factory.mktemp(name.lower())))
        yield


@pytest.fixture(scope="session", autouse=True)
def warm_cache():
    """Spare whichever test comes first the notice that the standard headers are being prepared."""
    with Session() as session:
        session.compiler.wait()


@pytest.fixture(scope="session")
def shared_session():
    with Session() as session:
        yield session


@pytest.fixture
def session(shared_session, tmp_path):
    """An empty session in ``tmp_path``. Flags, paths and variables set in it outlive the test."""
    shared_session.optimisation = 2
    shared_session.checkpoints = True
    shared_session.chdir(tmp_path)
    shared_session.reset()
    return shared_session


@pytest.fixture
def run(session):
    """``run(code)`` runs a cell in ``session``, and gives its ``Outcome``."""
    return Notebook(session)


@pytest.fixture(scope="session")
def shared_c_session():
    with Session(std="gnu17") as session:
        session.compiler.wait()
        yield session


@pytest.fixture
def run_c(shared_c_session, tmp_path):
    """As ``run``, in a session of C."""
    shared_c_session.chdir(tmp_path)
    shared_c_session.reset()
    return Notebook(shared_c_session)


@pytest.fixture
def run_alone(tmp_path, monkeypatch):
    """As ``run``, in a session that starts in ``tmp_path`` and ends with the test."""
    monkeypatch.chdir(tmp_path)
    with Session() as session:
        yield Notebook(session)


@pytest.fixture(scope="session")
def shared_kernel(tmp_path_factory):
    with Kernel(cwd=tmp_path_factory.mktemp("kernel")) as kernel:
        yield kernel


@pytest.fixture
def kernel(shared_kernel, tmp_path):
    """As ``run``, through Jupyter's protocol. Execution counts go on from test to test."""
    shared_kernel(f"%cd {tmp_path}\n%reset")
    return shared_kernel
