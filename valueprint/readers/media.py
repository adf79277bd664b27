"""The classes of <livecxx/display.hpp>, which stand for documents, pictures and progress bars."""

import base64
import struct
import zlib

from .. import limits
from ..bundles import is_json, parse_json
from ..memory import Unreadable
from ..objects import Object
from ..reading import Reading, unread
from ..tables import html_text
from ..tree import Kind
from ..value import Value
from .registry import reads
from .strings import string_bytes

_PNG_COLOUR_TYPES = {1: 0, 2: 4, 3: 2, 4: 6}
"""By the number of channels."""
_BAR_WIDTH = 30


def _rich(of: Object, mime: str, content: object, plain: str) -> Value:
    media = {"text/plain": plain, mime: content}
    return Value(of.type.name, Kind.SCALAR, plain, content, media=media)


def _binary(of: Object, mime: str, data: bytes) -> Value:
    return _rich(of, mime, base64.b64encode(data).decode(), f"<{mime}, {len(data)} bytes>")


def _text(string: Object) -> str:
    return string_bytes(string).decode(errors="replace")


@reads("livecxx::media")
def media(of: Object, reading: Reading) -> Value:
    mime, data = _text(of["mime"]), string_bytes(of["data"])
    if is_json(mime):
        if (value := parse_json(data.decode(errors="replace"))) is ...:
            return unread(of, "<not valid JSON>")
        return _rich(of, mime, value, f"<{mime}, {len(data)} bytes>")
    if not (mime.startswith("text/") or mime.endswith(("+xml", "/javascript"))):
        return _binary(of, mime, data)
    content = data.decode(errors="replace")
    is_readable = mime.startswith("text/") and len(content) <= limits.CHARACTERS
    plain = content if is_readable else f"<{mime}, {len(data)} bytes>"
    reading.charge(plain)
    return _rich(of, mime, content, plain)


@reads("livecxx::bitmap")
def bitmap(of: Object, _: Reading) -> Value:
    width, height, pixels = of["width"].integer(), of["height"].integer(), string_bytes(of["bytes"])
    channels, rest = divmod(len(pixels), width * height or 1)
    if rest or not width * height or channels not in _PNG_COLOUR_TYPES:
        raise Unreadable
    return png_value(of, pixels, width, height, channels)


def png_value(of: Object, pixels: bytes, width: int, height: int, channels: int) -> Value:
    """``of`` as a picture of these bytes: grey, grey and alpha, RGB or RGBA."""
    return _binary(of, "image/png", _png(pixels, width, height, channels))


def _png(pixels: bytes, width: int, height: int, channels: int) -> bytes:
    def chunk(kind: bytes, data: bytes) -> bytes:
        checksum = zlib.crc32(kind + data)
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", checksum)

    stride = width * channels
    rows = b"".join(b"\0" + pixels[at : at + stride] for at in range(0, len(pixels), stride))
    header = struct.pack(">IIBBxxx", width, height, 8, _PNG_COLOUR_TYPES[channels])
    chunks = chunk(b"IHDR", header) + chunk(b"IDAT", zlib.compress(rows, 3)) + chunk(b"IEND", b"")
    return b"\x89PNG\r\n\x1a\n" + chunks


@reads("livecxx::progress")
def progress(of: Object, _: Reading) -> Value:
    label, done, total = _text(of["label_"]), of["done_"].word(), of["total_"].integer()
    share = min(done / total, 1) if total else 1
    count = f"{done}/{total} ({int(100 * share)}%)"
    plain = f"{label} [{'#' * int(share * _BAR_WIDTH):<{_BAR_WIDTH}}] {count}".lstrip()
    bar = f'<progress value="{share:.4f}" style="width: 20em; vertical-align: middle"></progress>'
    return _rich(of, "text/html", f"<div>{html_text(label)} {bar} {count}</div>", plain)
