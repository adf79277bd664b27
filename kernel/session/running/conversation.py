"""Waiting for an executor's answer, while its output flows and its questions are answered."""

import contextlib
import math
import os
import time
from collections.abc import Callable
from typing import NoReturn

from livecxx.executor import messages as m
from livecxx.executor.channel import Ended
from livecxx.kernel.session.errors import Interrupted
from livecxx.kernel.session.process import supervisor
from livecxx.kernel.session.process.interrupts import Interrupts
from livecxx.kernel.session.process.processes import Processes
from livecxx.kernel.session.running.host import Died, Overdue
from livecxx.kernel.session.running.launcher import Peer
from livecxx.kernel.session.running.streams import Streams

_TICK = 0.02
# A request that runs no cell ends soon by itself, and killing the executor would cost its threads.
_GRACE = 2.0
_TIME_TO_SAY_WHERE = 0.05


class Conversation:
    """``on_question`` gives the answers, and ``on_tick`` is called often during a long wait."""

    def __init__(
        self,
        processes: Processes,
        interrupts: Interrupts,
        streams: Streams,
        on_question: Callable[[m.Question], bytes],
        on_tick: Callable[[], None],
    ) -> None:
        self._processes = processes
        self._interrupts = interrupts
        self._streams = streams
        self._on_question = on_question
        self._on_tick = on_tick

    def ask(self, peer: Peer, request: object, until: float = math.inf) -> object:
        """Raises ``Died`` or ``Overdue``. After any exception the peer has ended."""
        peer.channel.send(request)
        return self.answer(peer, until, runs_cells=isinstance(request, m.Run | m.Invoke | m.Load))

    def answer(self, peer: Peer, until: float = math.inf, runs_cells: bool = False) -> object:
        """As ``ask``, for a request that was sent before."""
        try:
            while isinstance(answer := self._next(peer, until, runs_cells), m.Question):
                reply = self._on_question(answer)
                self._interrupts.check()
                peer.channel.send(m.Resume(reply))
        except Ended:
            self._bury(peer)
        except Interrupted:
            self._stop(peer)
        except BaseException:
            self._kill(peer)
            raise
        return answer

    def _next(self, peer: Peer, until: float, runs_cells: bool) -> object:
        if peer.ended:
            raise peer.ended
        channel, output = peer.channel.fileno(), self._streams.fileno()
        tick = time.monotonic() + _TICK
        heed_interrupt = 0 if runs_cells else tick + _GRACE
        while True:
            if time.monotonic() >= heed_interrupt:
                self._interrupts.check()
            ready = self._interrupts.wait((channel, output), min(until, tick, self._streams.due))
            if channel in ready:
                return peer.receive()
            self._streams.pump()
            if (now := time.monotonic()) >= until:
                raise Overdue
            if now >= tick:
                self._on_tick()
                tick = now + _TICK

    def _stop(self, peer: Peer) -> NoReturn:
        last_words = b""
        if peer.pid and not peer.channel.is_hung_up():
            with contextlib.suppress(OSError):
                os.kill(peer.pid, m.INTERRUPT_SIGNAL)
            until = time.monotonic() + _TIME_TO_SAY_WHERE
            try:
                while peer.channel.wait(until):
                    peer.receive()
            except Ended as ended:
                last_words = ended.last_words
        self._kill(peer)
        raise Died(last_words, interrupted=True) from None

    def _bury(self, peer: Peer) -> NoReturn:
        assert peer.ended
        if peer.death is None:
            peer.death = Died(peer.ended.last_words)
            if peer.pid and not peer.ended.last_words and not peer.ended.garbled:
                peer.death.status = self._processes.exit_status(peer.pid)
                if peer.death.status is None:
                    # It has closed its channel, as by exec, and runs on.
                    supervisor.kill(peer.pid)
            peer.kill()
        raise peer.death from None

    def _kill(self, peer: Peer) -> None:
        peer.kill()
        peer.ended = peer.ended or Ended()
        peer.death = peer.death or Died()
