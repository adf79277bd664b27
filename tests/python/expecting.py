import re

import pytest


def raises(error, text=""):
    return pytest.raises(error, match=re.escape(text) or None)
