"""The containers of libstdc++."""

import itertools
from collections.abc import Iterator
from dataclasses import replace

from .. import limits
from ..memory import Unreadable
from ..objects import POINTER_SIZE, Object
from ..reading import Reading
from ..tree import Kind
from ..types import UnknownLayout
from ..value import Value
from .numbers import truth
from .registry import reads

_MAX_ELEMENTS = 1 << 47
_TALLEST_TREE = 2 * 47


def _kind(of: Object) -> Kind:
    if of.type.template.endswith("multimap"):
        return Kind.MULTIMAP
    return Kind.MAP if of.type.template.endswith("map") else Kind.SEQUENCE


def _count(size: int) -> int:
    if not 0 <= size < _MAX_ELEMENTS:
        raise Unreadable
    return size


def _distance(first: Object, end: int) -> int:
    if end == first.address:
        return 0
    if not first.type.size:
        raise UnknownLayout
    size, rest = divmod(end - first.address, first.type.size)
    if rest:
        raise Unreadable
    return _count(size)


def _chain(link: Object, name: str, end: int = 0) -> Iterator[Object]:
    """The nodes that follow one another by the pointer ``name``, from ``link`` up to ``end``."""
    while (link := link[name].pointee()).address != end:
        link.word()
        yield link


def _sized(of: Object, reading: Reading, elements: Iterator[Object], size: Object) -> Value:
    """A container that knows its size, and is corrupt if its elements end before that."""
    count = _count(size.integer())
    found = list(itertools.islice(elements, min(count, limits.ELEMENTS)))
    if len(found) < min(count, limits.ELEMENTS):
        raise Unreadable
    return reading.sequence(of, found, count, _kind(of))


@reads("std::vector")
def vector(of: Object, reading: Reading) -> Value:
    start, finish = of["_M_impl"]["_M_start"], of["_M_impl"]["_M_finish"]
    if "_M_offset" in start:
        return _bit_vector(of, reading, start, finish)
    first = start.pointee()
    return reading.array(of, first, _distance(first, finish.word()))


def _bit_vector(of: Object, reading: Reading, start: Object, finish: Object) -> Value:
    words, element = start["_M_p"].pointee(), of.at(0, of.argument(0))
    size = 8 * words.type.size * _distance(words, finish["_M_p"].word())
    size += finish["_M_offset"].integer()
    data = of.memory.read(words.address, (min(size, limits.ELEMENTS) + 7) // 8)
    bits = int.from_bytes(data, "little")
    return reading.collect(of, range(size), size, lambda i: truth(element, bool(bits >> i & 1)))


@reads("std::array")
def array(of: Object, reading: Reading) -> Value:
    return reading.array(of, of.at(of["_M_elems"].address, of.argument(0)), of.type.numbers[0])


@reads("std::initializer_list")
def initializer_list(of: Object, reading: Reading) -> Value:
    return reading.array(of, of["_M_array"].pointee(), of["_M_len"].integer())


@reads("std::valarray")
def valarray(of: Object, reading: Reading) -> Value:
    return reading.array(of, of["_M_data"].pointee(), of["_M_size"].integer())


@reads("std::span")
def span(of: Object, reading: Reading) -> Value:
    extent = of["_M_extent"]
    is_dynamic = "_M_extent_value" in extent
    size = extent["_M_extent_value"].integer() if is_dynamic else of.type.numbers[0]
    return reading.array(of, of["_M_ptr"].pointee(), size)


@reads("std::deque")
def deque(of: Object, reading: Reading) -> Value:
    start, finish = of["_M_impl"]["_M_start"], of["_M_impl"]["_M_finish"]
    block, table = start["_M_first"].pointee(), start["_M_node"].pointee()
    per_block, skipped = (_distance(block, start[name].word()) for name in ("_M_last", "_M_cur"))
    in_last = _distance(finish["_M_first"].pointee(), finish["_M_cur"].word())
    size = _count(per_block * _distance(table, finish["_M_node"].word()) + in_last - skipped)
    if size and not per_block:
        raise Unreadable

    def element(index: int) -> Object:
        number, place = divmod(skipped + index, per_block)
        return block.at(table.word(number) + place * block.type.size)

    elements = [element(index) for index in range(min(size, limits.ELEMENTS))]
    of.memory.prefetch((item.address, POINTER_SIZE) for item in elements)
    return reading.sequence(of, elements, size)


@reads("std::list")
def linked_list(of: Object, reading: Reading) -> Value:
    header = of["_M_impl"]["_M_node"]
    nodes = _chain(header, "_M_next", end=header.address)
    return _sized(of, reading, (node.following(of.target) for node in nodes), header["_M_size"])


@reads("std::forward_list")
def forward_list(of: Object, reading: Reading) -> Value:
    nodes = list(itertools.islice(_chain(of["_M_impl"]["_M_head"], "_M_next"), limits.ELEMENTS + 1))
    size = len(nodes) if len(nodes) <= limits.ELEMENTS else None
    return reading.sequence(of, (node.following(of.target) for node in nodes), size)


@reads(
    "std::unordered_set",
    "std::unordered_multiset",
    "std::unordered_map",
    "std::unordered_multimap",
)
def hash_table(of: Object, reading: Reading) -> Value:
    table = of["_M_h"]
    nodes = _chain(table["_M_before_begin"], "_M_nxt")
    elements = (node.following(of.target) for node in nodes)
    return _sized(of, reading, elements, table["_M_element_count"])


@reads("std::set", "std::multiset", "std::map", "std::multimap")
def tree(of: Object, reading: Reading) -> Value:
    state, element = of["_M_t"]["_M_impl"], of.target
    header = state["_M_header"]
    nodes = _first_nodes(header, header.following(element).address - header.address + element.size)
    elements = (header.at(node).following(element) for node in nodes)
    return _sized(of, reading, elements, state["_M_node_count"])


def _first_nodes(header: Object, node_size: int) -> list[int]:
    """The addresses of a tree's first nodes, in order.

    Nodes lie anywhere, so a plain walk would take a round trip for each. Here one trip takes a step
    up from the leftmost node, and a step down in every subtree that was passed on the way.
    """
    offsets = (
        header[name].address - header.address for name in ("_M_left", "_M_right", "_M_parent")
    )
    left, right, parent = (offset // POINTER_SIZE for offset in offsets)
    climber = header.word(left)
    order, seen = [climber], set[int]()
    for _ in range(2 * _TALLEST_TREE):
        order = [node for node in order if node and node != header.address][: limits.ELEMENTS]
        level = {node: header.at(node) for node in order if node not in seen}
        if not level:
            return order
        header.memory.prefetch((node, node_size) for node in level)
        around = {node: (at.word(left), node, at.word(right)) for node, at in level.items()}
        if top := level.get(climber):
            climber = top.word(parent)
            around[top.address] = (top.address, top.word(right), climber)
        order = [near for node in order for near in around.get(node, (node,))]
        seen.update(level)
    raise Unreadable


@reads("std::stack", "std::queue", "std::priority_queue")
def adaptor(of: Object, reading: Reading) -> Value:
    return reading.holding(of, of["c"])


@reads("std::flat_set", "std::flat_multiset")
def flat_set(of: Object, reading: Reading) -> Value:
    return reading.holding(of, of["_M_cont"])


@reads("std::flat_map", "std::flat_multimap")
def flat_map(of: Object, reading: Reading) -> Value:
    keys, values = (reading.value(of["_M_cont"][name]) for name in ("keys", "values"))
    if keys.kind is not Kind.SEQUENCE or values.kind is not Kind.SEQUENCE:
        raise Unreadable
    pairs = tuple(
        Value(f"std::pair<{key.type}, {value.type}>", Kind.TUPLE, children=(key, value))
        for key, value in zip(keys, values, strict=False)
    )
    omitted = None if keys.omitted is None else keys.omitted + len(keys) - len(pairs)
    return replace(keys, type=of.type.name, kind=_kind(of), children=pairs, omitted=omitted)
