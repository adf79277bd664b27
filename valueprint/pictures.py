"""Libraries' images, which show as pictures when they are a result or are displayed."""

import array
import contextlib
from collections.abc import Iterable

from . import limits
from .memory import Unreadable
from .objects import Object
from .readers.media import png_value
from .types import UnknownLayout
from .value import Value

# By OpenCV's depth: the array module's code, and the level of white.
_LEVELS = {0: ("B", 255), 2: ("H", 65535), 5: ("f", 1.0), 6: ("d", 1.0)}
_DEPTH_BITS = 3
_CHANNELS_MASK = 511
# Of one channel that is wider than a byte, this few rows or columns are a matrix, and no image.
_LARGEST_MATRIX = 16


def picture(of: Object) -> Value | None:
    """None unless ``of`` is an image that a picture can show."""
    if of.type.template in ("cv::Mat", "cv::Mat_"):
        with contextlib.suppress(Unreadable, UnknownLayout):
            return _opencv(of)
    return None


def _opencv(of: Object) -> Value | None:
    """As ``cv::imshow`` would show it."""
    flags, height, width = (of[name].integer() for name in ("flags", "rows", "cols"))
    depth, channels = flags % (1 << _DEPTH_BITS), (flags >> _DEPTH_BITS & _CHANNELS_MASK) + 1
    if of["dims"].integer() != 2 or depth not in _LEVELS or channels not in (1, 3, 4):
        return None
    code, white = _LEVELS[depth]
    is_matrix = channels == 1 and code != "B" and min(height, width) <= _LARGEST_MATRIX
    row_size = width * channels * array.array(code).itemsize
    stride = of["step"]["buf"].word()
    size = (height - 1) * stride + row_size
    if is_matrix or min(height, width) < 1 or stride < row_size or size > limits.MEDIA_BYTES:
        return None
    data = of.memory.read(of["data"].word(), size)
    rows = b"".join(data[at : at + row_size] for at in range(0, size, stride))
    pixels = bytearray(rows if code == "B" else _to_bytes(array.array(code, rows), white))
    if channels > 1:  # OpenCV keeps blue first.
        pixels[::channels], pixels[2::channels] = pixels[2::channels], pixels[::channels]
    return png_value(of, bytes(pixels), width, height, channels)


def _to_bytes(levels: Iterable[float], white: float) -> Iterable[int]:
    scale = 255 / white
    return (255 if each >= white else int(each * scale + 0.5) if each > 0 else 0 for each in levels)
