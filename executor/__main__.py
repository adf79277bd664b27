"""The launcher: loads LLVM once, and forks optimisers and executors when the kernel asks.

    python -m livecxx.executor FOLDER VERSIONS [NAME[=VALUE]...]

FOLDER and VERSIONS are for ``native.runtime``, and descriptor 3 is the channel. No cell ever runs
here, so a session that starts afresh gets a clean executor at the price of a fork. The other
arguments put back the environment variables that were set only for the loader.
"""

import contextlib
import os
import socket
import sys
import traceback

from livecxx.executor import log, native
from livecxx.executor import messages as m
from livecxx.executor.channel import Channel, ChannelClosed

_CHANNEL = 3


def _optimise(request: m.StartOptimiser, descriptor: int, log: int) -> None:
    # Only here, so that executors do not carry the libraries that hashlib loads.
    from livecxx.executor.optimiser import Optimiser

    os.dup2(log, 2)
    channel = Channel(socket.socket(fileno=descriptor))
    channel.send(m.Ready(os.getpid()))
    optimiser = Optimiser(request.cache)
    for level in (0, 2):
        if not channel.wait(until=0):
            optimiser.warm_up(level)
    with contextlib.suppress(ChannelClosed):
        while True:
            channel.send(optimiser.handle(channel.receive()))


def _fork_orphan() -> bool:
    """Give True in a new process, which is the supervisor's to reap."""
    if between := os.fork():
        os.waitpid(between, 0)
        return False
    with log.suppress(OSError):
        if os.fork() == 0:
            return True
    os._exit(0)


def main() -> None:
    for name, has_value, value in (each.partition("=") for each in sys.argv[3:]):
        if has_value:
            os.environ[name] = value
        else:
            del os.environ[name]
    with contextlib.suppress(OSError):  # The kernel has reported that.
        log.start()
    runtime = native.runtime(sys.argv[1], sys.argv[2])
    # This loads llvmlite, which must come after the runtime's libstdc++.
    from livecxx.executor.server import Server

    channel = Channel(socket.socket(fileno=_CHANNEL))
    with contextlib.suppress(ChannelClosed):
        while True:
            request = channel.receive()
            descriptors = channel.take_descriptors()
            if _fork_orphan():
                try:
                    channel.close()
                    if isinstance(request, m.StartOptimiser):
                        _optimise(request, *descriptors)
                    else:
                        Server(runtime, *descriptors).serve()
                except BaseException:
                    traceback.print_exc()
                finally:
                    os._exit(0)
            for descriptor in descriptors:
                os.close(descriptor)


if __name__ == "__main__":
    main()
