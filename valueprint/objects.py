"""An object in the executor's memory, whose fields a reader finds by name."""

from .memory import Memory
from .types import Field, Type, TypeTable, UnknownLayout

POINTER_SIZE = 8


class Object:
    """An lvalue. Making one reads nothing."""

    __slots__ = ("address", "bit_field", "followers", "memory", "type", "types")

    def __init__(self, type: Type, address: int, memory: Memory, types: TypeTable) -> None:
        self.type = type
        self.address = address
        self.memory = memory
        self.types = types
        self.bit_field: Field | None = None
        self.followers = 0  # how many more elements of its array are about to be read

    def __getitem__(self, name: str) -> "Object":
        """The data member of that name, inherited ones included."""
        member = self.types.members(self.type).get(name)
        if member is None:
            raise UnknownLayout
        return self.part(member)

    def __contains__(self, name: str) -> bool:
        return name in self.types.members(self.type)

    @property
    def target(self) -> Type:
        """The type that this one points to or consists of."""
        return self.types[self.type.target]

    def argument(self, index: int) -> Type:
        """The template's argument at ``index``, counting only those that are types."""
        if index >= len(self.type.arguments):
            raise UnknownLayout
        return self.types[self.type.arguments[index]]

    def at(self, address: int, type: Type | None = None) -> "Object":
        """Another object in the same process, by default of the same type."""
        return Object(type or self.type, address, self.memory, self.types)

    def part(self, member: Field) -> "Object":
        part = self.at(self.address + member.offset // 8, self.types[member.type])
        if member.width is not None:
            part.bit_field = member
        return part

    def following(self, type: Type) -> "Object":
        """The first field of a class that is derived from this one, as a node is from its links."""
        return self.at(self.address + self.type.size + -self.type.size % type.align, type)

    def pointee(self, type: Type | None = None) -> "Object":
        return self.at(self.word(), type or self.target)

    def bytes(self) -> bytes:
        return self.memory.read(self.address, self.type.size)

    def word(self, index: int = 0, *, signed: bool = False) -> int:
        """The pointer-sized integer at ``index`` from the start of the object."""
        data = self.memory.read(self.address + index * POINTER_SIZE, POINTER_SIZE)
        return int.from_bytes(data, "little", signed=signed)

    def integer(self) -> int:
        """The value of an integer, character, enumeration or ``bool``."""
        width, shift = self.type.bits, 0
        if self.bit_field and self.bit_field.width:
            width = min(self.bit_field.width, width or 8 * self.type.size)
            shift = self.bit_field.offset % 8
        if width is None:
            return int.from_bytes(self.bytes(), "little", signed=self.type.signed)
        data = self.memory.read(self.address, (shift + width + 7) // 8)
        number = int.from_bytes(data, "little") >> shift & (1 << width) - 1
        return number - (1 << width) if self.type.signed and number >> width - 1 else number
