"""All that the kernel and the executor say to each other, each message beside its answer.

The kernel starts one launcher, which forks two kinds of process: optimisers, which turn bitcode
into object code, and executors, which link and run it. Each answers requests in their order.

The channel builds only the classes that this module has.
"""

# ruff: noqa: F403

from livecxx.executor.messages.answers import *
from livecxx.executor.messages.bridge import *
from livecxx.executor.messages.inspection import *
from livecxx.executor.messages.launching import *
from livecxx.executor.messages.linking import *
from livecxx.executor.messages.optimising import *
from livecxx.executor.messages.process import *
from livecxx.executor.messages.python import *
from livecxx.executor.messages.running import *
from livecxx.executor.messages.units import *
