"""The library's classes that hold a few values, one value, or perhaps none."""

from collections.abc import Iterator

from ..memory import Unreadable
from ..objects import Object
from ..reading import Reading, scalar, unread
from ..tree import Kind
from ..types import Category, UnknownLayout
from ..value import Value
from .registry import reads


@reads("std::pair")
def pair(of: Object, reading: Reading) -> Value:
    return reading.sequence(of, (of["first"], of["second"]), 2, Kind.TUPLE)


def tuple_elements(of: Object) -> Iterator[Object]:
    """Each ``_Tuple_impl`` derives from the rest of the tuple, and from its own head."""
    rest = list(map(of.part, of.type.bases))
    while rest:
        if not rest[0].type.bases:
            raise UnknownLayout
        *rest, head = map(rest[0].part, rest[0].type.bases)
        yield head["_M_head_impl"]


@reads("std::tuple")
def tuple_(of: Object, reading: Reading) -> Value:
    return reading.sequence(of, tuple_elements(of), len(of.type.arguments), Kind.TUPLE)


def _flag(of: Object) -> bool:
    if of.integer() not in (0, 1):
        raise Unreadable
    return bool(of.integer())


@reads("std::optional")
def optional(of: Object, reading: Reading) -> Value:
    payload = of["_M_payload"]
    if _flag(payload["_M_engaged"]):
        return reading.holding(of, payload["_M_payload"]["_M_value"])
    return nullopt(of, reading)


@reads("std::nullopt_t")
def nullopt(of: Object, _: Reading) -> Value:
    return scalar(of, "nullopt", None)


@reads("std::monostate")
def monostate(of: Object, _: Reading) -> Value:
    return scalar(of, "monostate", None)


@reads("std::variant")
def variant(of: Object, reading: Reading) -> Value:
    index = of["_M_index"]
    if index.integer() == (1 << 8 * index.type.size) - 1:
        return scalar(of, "<valueless>", None)
    if index.integer() >= len(of.type.arguments):
        raise Unreadable
    return reading.holding(of, of.at(of["_M_u"].address, of.argument(index.integer())))


def _unexpected(of: Object, reading: Reading, error: Object) -> Value:
    return Value(of.type.name, Kind.UNEXPECTED, children=(reading.value(error),))


@reads("std::expected")
def expected(of: Object, reading: Reading) -> Value:
    if not _flag(of["_M_has_value"]):
        return _unexpected(of, reading, of["_M_unex"])
    return reading.holding(of, of["_M_val"]) if "_M_val" in of else scalar(of, "{}", None)


@reads("std::unexpected")
def unexpected(of: Object, reading: Reading) -> Value:
    return _unexpected(of, reading, of["_M_unex"])


@reads("std::any")
def any_(of: Object, _: Reading) -> Value:
    return unread(of, "<holds a value>") if of["_M_manager"].word() else scalar(of, "<empty>", None)


@reads(Category.ATOMIC)
def c_atomic(of: Object, reading: Reading) -> Value:
    return reading.holding(of, of.at(of.address, of.target))


@reads("std::atomic")
def atomic(of: Object, reading: Reading) -> Value:
    """Its specializations name their one field differently, and some wrap it in another class."""
    held = of.argument(0)
    if held.size != of.type.size or held.template in ("std::shared_ptr", "std::weak_ptr"):
        raise UnknownLayout
    return reading.holding(of, of.at(of.address, held))


@reads("std::atomic_ref")
def atomic_ref(of: Object, reading: Reading) -> Value:
    return reading.holding(of, of["_M_ptr"].pointee())


@reads("std::logic_error", "std::runtime_error")
def exception(of: Object, reading: Reading) -> Value:
    return reading.holding(of, of["_M_msg"]["_M_p"])


@reads("std::type_info")
def type_info(of: Object, reading: Reading) -> Value:
    return reading.holding(of, of["__name"])


@reads(
    "_IO_FILE",
    *(f"std::basic_{way}{kind}stream" for way in ("i", "o", "") for kind in ("f", "string")),
    *(f"std::basic_{way}stream" for way in ("i", "o", "io")),
    "std::basic_ios",
)
def stream(of: Object, _: Reading) -> Value:
    return unread(of, "<stream>")
