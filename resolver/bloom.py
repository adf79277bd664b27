"""The Bloom filter of a GNU hash section, which rules out most libraries without opening them."""

from collections.abc import Collection
from dataclasses import dataclass

_BITS_PER_NAME = 16
_SHIFT = 26


def gnu_hash(name: bytes) -> int:
    """The hash that ``DT_GNU_HASH`` tables and their filters use."""
    value = 5381
    for byte in name:
        value = (value * 33 + byte) & 0xFFFFFFFF
    return value


@dataclass(frozen=True)
class BloomFilter:
    """Little-endian 64-bit words. Each name sets two bits of one word."""

    words: bytes
    shift: int

    @classmethod
    def of(cls, names: Collection[bytes]) -> "BloomFilter":
        """Build the filter for a file that has none of its own."""
        words = [0] * (len(names) * _BITS_PER_NAME // 64 + 1)
        for value in map(gnu_hash, names):
            words[(value >> 6) % len(words)] |= 1 << (value & 63) | 1 << (value >> _SHIFT & 63)
        return cls(b"".join(word.to_bytes(8, "little") for word in words), _SHIFT)

    def may_contain(self, value: int) -> bool:
        """False only if no name with this GNU hash is in the file."""
        words = self.words
        word = (value >> 6 << 3) % len(words)
        first, second = value & 63, value >> self.shift & 63
        return bool(
            words[word + (first >> 3)] >> (first & 7) & 1
            and words[word + (second >> 3)] >> (second & 7) & 1
        )
