"""Pointers and references of every kind, and the iterators that behave like them."""

from contextlib import suppress
from dataclasses import replace

from .. import limits
from ..memory import Unreadable
from ..objects import POINTER_SIZE, Object
from ..reading import Reading, scalar, unread
from ..tree import Kind
from ..types import Category, UnknownLayout
from ..value import Value
from .registry import reads
from .strings import c_string
from .utilities import tuple_elements


def _null(of: Object) -> Value:
    return Value(of.type.name, Kind.POINTER, of.type.null, None)


def _function(of: Object, address: int) -> Value:
    name = of.memory.symbol_at(address)
    text = f"{address:#x} <{name}>" if name else hex(address)
    return Value(of.type.name, Kind.POINTER, text, address)


@reads(Category.NULLPTR)
def null_pointer(of: Object, _: Reading) -> Value:
    return _null(of)


@reads(Category.POINTER)
def pointer(of: Object, reading: Reading) -> Value:
    target = of.pointee()
    if target.address and target.type.category is Category.FUNCTION:
        return _function(of, target.address)
    is_text = target.address and target.type.category is Category.CHARACTER
    if is_text and not of.memory.is_freed(target.address):
        with suppress(Unreadable):
            return c_string(of, reading)
    return reading.pointer(of, target)


@reads(Category.REFERENCE)
def reference(of: Object, reading: Reading) -> Value:
    referent = of.pointee()
    if referent.type.category is Category.FUNCTION:
        return _function(of, referent.address)
    return reading.root(referent)


@reads("std::reference_wrapper")
def reference_wrapper(of: Object, reading: Reading) -> Value:
    return replace(reference(of["_M_data"], reading), type=of.type.name, is_derived=False)


@reads(Category.MEMBER_POINTER)
def member_pointer(of: Object, _: Reading) -> Value:
    """The Itanium ABI stores an offset, a function's address, or one more than a vtable offset."""
    word, owner = of.word(signed=True), of.types[of.type.owner]
    if of.target.category is Category.FUNCTION:
        if word % 2:
            return scalar(of, f"<virtual function {word // POINTER_SIZE}>", word)
        return _function(of, of.word()) if word else _null(of)
    if word == -1:
        return _null(of)
    for name, member in of.types.members(owner).items():
        if member.offset == 8 * word and member.type == of.type.target:
            return scalar(of, f"&{owner.name}::{name}", word)
    return scalar(of, f"<member at offset {word}>", word)


def pointee(of: Object) -> Object | None:
    """What a raw or smart pointer points to, at address 0 if it is null. None if it has expired."""
    if of.type.template == "std::unique_ptr":
        of = next(tuple_elements(of["_M_t"]["_M_t"]))
    elif of.type.template == "std::weak_ptr" and owners(of) == 0:
        return None
    elif of.type.template:
        of = of["_M_ptr"]
    if of.type.category is not Category.POINTER:
        raise UnknownLayout
    return of.pointee()


def owners(of: Object) -> int | None:
    """The ``use_count`` of a shared or weak pointer; None if it is empty."""
    counts = of["_M_refcount"]["_M_pi"].pointee()
    return counts["_M_use_count"].integer() if counts.address else None


@reads("std::unique_ptr", "std::shared_ptr", "std::weak_ptr")
def smart_pointer(of: Object, reading: Reading) -> Value:
    if target := pointee(of):
        return reading.pointer(of, target)
    return Value(of.type.name, Kind.POINTER, "<expired>", None)


@reads("std::function")
def function(of: Object, _: Reading) -> Value:
    return unread(of, "<callable>") if of["_M_manager"].word() else _null(of)


@reads("__gnu_cxx::__normal_iterator")
def array_iterator(of: Object, reading: Reading) -> Value:
    return reading.pointer(of, of["_M_current"].pointee())


@reads("std::_Deque_iterator")
def deque_iterator(of: Object, reading: Reading) -> Value:
    return reading.pointer(of, of["_M_cur"].pointee())


@reads("std::reverse_iterator")
def reverse_iterator(of: Object, reading: Reading) -> Value:
    """It stands for the element before the one that it holds."""
    held = of["current"]
    with suppress(UnknownLayout):
        held = held["_M_current"]
    if held.type.category is not Category.POINTER or not held.word():
        raise UnknownLayout
    return reading.pointer(of, of.at(held.word() - held.target.size, held.target))


@reads("std::_List_iterator", "std::_List_const_iterator")
def list_iterator(of: Object, reading: Reading) -> Value:
    node = of["_M_node"].pointee()
    if not node.address:
        return _null(of)
    if _is_list_header(node):
        return scalar(of, "<end>", None)
    return reading.pointer(of, node.following(of.argument(0)))


def _is_list_header(node: Object) -> bool:
    """A list's header has the size where a node has its element, which may look the same."""
    with suppress(Unreadable):
        size = node.word(node.type.size // POINTER_SIZE)
        if size > limits.ELEMENTS:
            return False
        other = node["_M_next"].pointee()
        for _ in range(size):
            if other.word(node.type.size // POINTER_SIZE) == size:
                return False
            other = other["_M_next"].pointee()
        return other.address == node.address
    return False


@reads("std::_Rb_tree_iterator", "std::_Rb_tree_const_iterator")
def tree_iterator(of: Object, reading: Reading) -> Value:
    node = of["_M_node"].pointee()
    if not node.address:
        return _null(of)
    # The end is the tree's header: the one red node that is its parent's parent, or has none.
    parent, colour = node["_M_parent"].pointee(), node["_M_color"]
    is_red = colour.type.enumerators.get(colour.integer()) == "_S_red"
    if not parent.address or (is_red and parent["_M_parent"].word() == node.address):
        return scalar(of, "<end>", None)
    return reading.pointer(of, node.following(of.argument(0)))


@reads("std::__detail::_Node_iterator", "std::__detail::_Node_const_iterator")
def hash_iterator(of: Object, reading: Reading) -> Value:
    node = of["_M_cur"].pointee()
    if not node.address:
        return scalar(of, "<end>", None)
    return reading.pointer(of, node.at(node["_M_storage"].address, of.argument(0)))
