"""Tells when a library's header fails only because this Clang is stricter than older compilers."""

import re

from livecxx.kernel.session.compiling.frontend import Fields

# Clang's words, and what older compilers allowed.
_ONCE_ALLOWED = {
    r"is outside the valid range of values .* for the enumeration type": (
        "a constant outside the range of its enum"
    ),
    r"a template argument list is expected after a name prefixed by the template keyword": (
        "the keyword template before a name with no arguments"
    ),
    r"cannot be specialized: Users are not allowed|-Winvalid-specialization": (
        "a specialisation of a standard type trait"
    ),
    r"cannot be narrowed .* \[-Wc\+\+11-narrowing": "a narrowing conversion in braces",
    r"does not allow dynamic exception specifications": "a list of exceptions after throw",
    r"does not allow 'register' storage class": "the keyword register",
}
_NO_MEMBER = re.compile(r"no member named '\w+' in '\w+<.*>'")
_WARNING = re.compile(r"\[-W([\w+-]+)\]")


def strictness_note(error: Fields) -> str:
    """A line to follow the report of a cell whose first error this is, or nothing."""
    if error["in_user_code"]:
        return ""
    texts = [error["rendered"], *(note["message"] for note in error["notes"])]
    allowed = (
        what for words, what in _ONCE_ALLOWED.items() if any(re.search(words, t) for t in texts)
    )
    what = next(allowed, None)
    # An error in a template that has no notes of instantiation was found by reading it.
    is_read_only = not any("instantiation" in text for text in texts[1:])
    if not what and is_read_only and _NO_MEMBER.match(error["message"]):
        what = "a mistake in a template that is never used"
    if not what:
        return ""
    warning = _WARNING.search(error["rendered"])
    remedy = f"%flags -Wno-{warning[1]}, or a newer" if warning else "a newer"
    return (
        f"The fault is in the library's header, and not in your code: it has {what}, which older "
        f"compilers allowed. Clang 22 is stricter, so use {remedy} version of the library."
    )
