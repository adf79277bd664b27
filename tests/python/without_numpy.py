"""A script for test_calls.py, in a Python that cannot import NumPy."""

import sys

from livecxx.kernel import Session

sys.modules["numpy"] = None
with Session(in_process=True) as session:
    session.execute("std::vector<int> v{1}; int last(std::vector<int> v) { return v.back(); }")
    print("livecxx.executor.bridge" in sys.modules)
    print(session.cxx.last([2, 3]))
    try:
        print(session.cxx.v)
    except ImportError as error:
        print(error)
