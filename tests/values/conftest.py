import re

import pytest

from livecxx.kernel import Session


@pytest.fixture(scope="module", params=["another process", "this process"])
def execute(request, shared_session):
    """``Session.execute`` for either kind of executor, after the module's ``DEFINITIONS``."""
    in_process = request.param == "this process"
    session = Session(in_process=True) if in_process else shared_session
    session.reset()
    session.optimisation = 0
    session.execute(getattr(request.module, "DEFINITIONS", ""))
    yield session.execute
    if in_process:
        session.close()


@pytest.fixture(scope="module")
def text_of(execute):
    """A cell's result as text, with ``@`` for each real address."""
    return lambda code: re.sub(r"0x[0-9a-f]{9,}", "@", str(execute(code)))
