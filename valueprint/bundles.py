"""Holds what user code offers as a MIME bundle to the rules of Jupyter's notebook format."""

import json
from contextlib import suppress

from .tree import Media


def is_json(mime: str) -> bool:
    """Whether content of this type is a JSON value. All other content is a string."""
    return mime == "application/json" or (
        mime.startswith("application/") and mime.endswith("+json")
    )


def parse_json(text: str) -> object:
    """The value of JSON text that can be sent on; ``...`` for any other text."""
    with suppress(ValueError, RecursionError):
        value = json.loads(text)
        json.dumps(value, ensure_ascii=False, allow_nan=False).encode()
        return value
    return ...


def parse_bundle(text: str) -> Media:
    """The entries of a JSON object that a notebook can hold."""
    offered, bundle = parse_json(text), dict[str, object]()
    for mime, content in offered.items() if isinstance(offered, dict) else ():
        if is_json(mime) or isinstance(content, str):
            bundle[mime] = content
        elif isinstance(content, list) and all(isinstance(line, str) for line in content):
            bundle[mime] = "".join(content)
    return bundle
