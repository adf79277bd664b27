"""Messages on a socket.

A frame is a mark, the payload's length and its CRC-32, and then one pickled object of
``messages``. An executor that is dying sends another mark and a crash report in place of a frame.

A cell can write to any descriptor. So nothing is decoded before its checksum agrees, and nothing
but a message is ever built.
"""

import array
import binascii
import contextlib
import io
import pickle
import select
import socket
import struct
import time
from collections.abc import Sequence

from livecxx.executor import log, messages

_HEADER = struct.Struct("<4sII")
_MARK = b"LCX1"
_CRASH_REPORT_MARK = b"LASTWORD"
_CRASH_REPORT_TIMEOUT = 0.25
_MAX_CRASH_REPORT = 1 << 20
_CHUNK = 1 << 16
_ROOM_FOR_DESCRIPTORS = socket.CMSG_SPACE(3 * 4)
_NO_SIGPIPE = int(socket.MSG_NOSIGNAL)
_CLOSE_ON_EXEC = int(socket.MSG_CMSG_CLOEXEC)

_CLASSES = {
    name: value
    for name, value in vars(messages).items()
    if isinstance(value, type) and value.__module__.startswith(messages.__name__)
}


class ChannelClosed(Exception):
    """The peer is gone, or has sent something that is not a frame."""

    def __init__(self, crash_report: bytes = b"", garbled: bool = False) -> None:
        super().__init__("the channel was garbled" if garbled else "the channel was closed")
        self.crash_report = crash_report
        self.garbled = garbled


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> type:
        return _CLASSES[name]


def encode(message: object) -> bytes:
    payload = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    return _HEADER.pack(_MARK, len(payload), binascii.crc32(payload)) + payload


class Channel:
    """Owns one end of a stream socket."""

    def __init__(self, end: socket.socket) -> None:
        self._socket = end
        self._descriptors: list[int] = []

    def fileno(self) -> int:
        return self._socket.fileno()

    def send(self, message: object, descriptors: Sequence[int] = ()) -> None:
        """Send a message. If the peer is gone, the next ``receive`` says so."""
        frame = encode(message)
        with log.suppress(OSError):
            if descriptors:
                rights = (socket.SOL_SOCKET, socket.SCM_RIGHTS, array.array("i", descriptors))
                frame = frame[self._socket.sendmsg([frame], [rights], _NO_SIGPIPE) :]
            if frame:
                self._socket.sendall(frame, _NO_SIGPIPE)

    def receive(self) -> object:
        """Wait for the next message. Raises ``ChannelClosed``."""
        header = self._read(_HEADER.size)
        if header.startswith(_CRASH_REPORT_MARK):
            raise ChannelClosed(header.removeprefix(_CRASH_REPORT_MARK) + self._read_crash_report())
        if len(header) < _HEADER.size:
            raise ChannelClosed(garbled=bool(header))
        mark, size, checksum = _HEADER.unpack(header)
        if mark != _MARK or binascii.crc32(payload := self._read(size)) != checksum:
            raise ChannelClosed(garbled=True)
        try:
            return _Unpickler(io.BytesIO(payload)).load()
        except Exception as error:  # Unpickling can raise any exception.
            raise ChannelClosed(garbled=True) from error

    def wait(self, until: float) -> bool:
        """Whether there is something to receive by that time of the monotonic clock."""
        return self._poll(select.POLLIN, max(until - time.monotonic(), 0))

    def is_hung_up(self) -> bool:
        """Whether nothing more can come than has come already."""
        return self._poll(select.POLLRDHUP, 0)

    def take_descriptors(self) -> list[int]:
        """The descriptors that came with the last message. The caller owns them."""
        taken, self._descriptors = self._descriptors, []
        return taken

    def close(self) -> None:
        """Let go of this process's copy of the socket."""
        self._socket.close()

    def hang_up(self) -> None:
        """Close for the peer too, even if a fork of this process has a copy."""
        with self._socket, contextlib.suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)

    def _poll(self, event: int, seconds: float) -> bool:
        if self.fileno() < 0:
            return True
        poll = select.poll()
        poll.register(self._socket, event)
        return bool(poll.poll(seconds * 1000))

    def _read(self, size: int) -> bytes:
        """Read ``size`` bytes, or all that come. It reads no further, so that ``poll`` is right."""
        parts = []
        with contextlib.suppress(OSError):
            while size:
                data, extras, _, _ = self._socket.recvmsg(
                    min(size, _CHUNK), _ROOM_FOR_DESCRIPTORS, _CLOSE_ON_EXEC
                )
                for _, _, rights in extras:
                    self._descriptors += array.array("i", rights)
                if not data:
                    break
                parts.append(data)
                size -= len(data)
        return b"".join(parts)

    def _read_crash_report(self) -> bytes:
        # The sender may hang, if it failed while it held a lock that the unwinder needs.
        report = b""
        deadline = time.monotonic() + _CRASH_REPORT_TIMEOUT
        with contextlib.suppress(OSError):
            while len(report) < _MAX_CRASH_REPORT and (left := deadline - time.monotonic()) > 0:
                self._socket.settimeout(left)
                if not (data := self._socket.recv(_CHUNK)):
                    break
                report += data
        return report
