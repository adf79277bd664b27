"""Whatever arrives on a channel is a message that was sent, or the channel's end."""

import binascii
import contextlib
import json
import os
import pickle
import random
import socket
import struct

import pytest

from livecxx.executor import messages as m
from livecxx.executor.channel import Channel, ChannelClosed, encode
from livecxx.kernel.session.compiling.frontend import Frontend, FrontendDied
from livecxx.kernel.session.running.crash_report import CrashReport, cause
from support import FUZZ_ROUNDS

MESSAGES = [
    m.Done(),
    m.Compile(bytes(range(256)), 2),
    m.Run((m.Patch("f", "f.1"), m.Call("a"), m.Overwrite("x", 4, None, "b", False))),
    m.Memory((b"", b"LASTWORD")),
    m.Missing(("é", "\udc80")),
]


def arrivals(data):
    """The messages that ``data`` decodes to, and how the channel then ends."""
    ours, theirs = socket.socketpair()
    with ours:
        with theirs:
            theirs.sendall(data)
        channel, received = Channel(ours), []
        with pytest.raises(ChannelClosed) as ended:
            while True:
                received.append(channel.receive())
    return received, ended.value


def damage(data, rng):
    start = rng.randrange(len(data))
    end = start + rng.choice((0, 1, 4, len(data)))
    return data[:start] + rng.randbytes(rng.choice((0, 1, 4))) + data[end:]


def test_messages_arrive_whole_and_then_a_crash_report():
    received, ended = arrivals(b"".join(map(encode, MESSAGES)) + b"LASTWORDexit 3\0")
    assert received == MESSAGES
    assert (ended.crash_report, ended.garbled) == (b"exit 3\0", False)


def test_damage_never_gives_another_message():
    rng = random.Random(1)
    data = b"".join(map(encode, MESSAGES))
    for _ in range(2000 * FUZZ_ROUNDS):
        received, _ = arrivals(damage(data, rng))
        assert received == MESSAGES[: len(received)]


def test_a_sound_frame_builds_nothing_but_messages():
    payload = pickle.dumps(os.getpid)
    frame = struct.pack("<4sII", b"LCX1", len(payload), binascii.crc32(payload)) + payload
    received, ended = arrivals(frame)
    assert not received
    assert ended.garbled


def frontend_frame(fields, data=b""):
    text = json.dumps(fields).encode()
    return struct.pack("=II", len(text), len(data)) + text + data


def test_a_damaged_answer_of_the_frontend_is_fields_or_its_end():
    rng = random.Random(3)
    frame = frontend_frame({"pid": 1, "diagnostics": [{"message": "é"}]}, b"bitcode")
    for _ in range(2000 * FUZZ_ROUNDS):
        ours, theirs = socket.socketpair()
        with theirs:
            theirs.sendall(damage(frame, rng))
        with Frontend(ours) as frontend, contextlib.suppress(FrontendDied):
            assert isinstance(frontend.greeting(), dict)


def test_a_damaged_request_costs_only_the_fork_that_got_it(run):
    run("int kept = 7;")
    rng, compiler = random.Random(4), run.session.compiler
    frame = frontend_frame({"op": "compile", **compiler._request("kept = 8;", "In[0]")})
    answered = set()
    for data in [frame, *(damage(frame, rng) for _ in range(100 * FUZZ_ROUNDS))]:
        with compiler.wait().fork(compiler._fork_settings()) as fork:
            fork.greeting()
            with contextlib.suppress(ConnectionError):
                fork._socket.sendall(data)
                fork._socket.shutdown(socket.SHUT_WR)
            try:
                answered.add("phases" in fork._receive()[0])
            except FrontendDied:
                answered.add(None)
    assert {True, None} <= answered
    assert run("kept").result == "(int) 7"


def test_any_crash_report_gives_a_cause():
    rng = random.Random(2)
    keys = ["signal", "code", "address", "stack", "access", "instruction", "frame", "library"]
    keys += ["type", "terminate", "exit"]
    values = ["", "x", "4", "6", "8", "11", "-1", "128", "9" * 30, "\xff"]
    for _ in range(2000 * FUZZ_ROUNDS):
        records = (f"{rng.choice(keys)} {rng.choice(values)}\0" for _ in range(rng.randint(1, 8)))
        report = CrashReport.parse(damage("".join(records).encode(), rng))
        assert cause(report, rng.choice((None, 0, 1, -9, -11, -40)))
