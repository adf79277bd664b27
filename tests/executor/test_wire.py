"""Whatever arrives on a channel is a message that was sent, or the channel's end."""

import binascii
import os
import pickle
import random
import socket
import struct

import pytest

from livecxx.executor import messages as m
from livecxx.executor.channel import Channel, Ended, encode
from livecxx.kernel.session.running.failure import Account, cause
from support import FUZZ_ROUNDS

MESSAGES = [
    m.Done(),
    m.Compile(bytes(range(256)), 2),
    m.Run((((m.Patch("f", "f.1"),), (m.Call("a"), m.Overwrite("x", 4, None, "b", False))),)),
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
        with pytest.raises(Ended) as ended:
            while True:
                received.append(channel.receive())
    return received, ended.value


def damage(data, rng):
    start = rng.randrange(len(data))
    end = start + rng.choice((0, 1, 4, len(data)))
    return data[:start] + rng.randbytes(rng.choice((0, 1, 4))) + data[end:]


def test_messages_arrive_whole_and_then_last_words():
    received, ended = arrivals(b"".join(map(encode, MESSAGES)) + b"LASTWORDexit 3\0")
    assert received == MESSAGES
    assert (ended.last_words, ended.garbled) == (b"exit 3\0", False)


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


def test_any_last_words_give_a_cause():
    rng = random.Random(2)
    keys = ["signal", "code", "address", "stack", "access", "instruction", "frame", "library"]
    keys += ["type", "terminate", "exit"]
    values = ["", "x", "4", "6", "8", "11", "-1", "128", "9" * 30, "\xff"]
    for _ in range(2000 * FUZZ_ROUNDS):
        records = (f"{rng.choice(keys)} {rng.choice(values)}\0" for _ in range(rng.randint(1, 8)))
        account = Account.parse(damage("".join(records).encode(), rng))
        assert cause(account, rng.choice((None, 0, 1, -9, -11, -40)))
