"""Random draws that a restart repeats."""

import hashlib


def draw(*keys: object) -> int:
    """31 random bits that depend on the keys alone, in any version of any library."""
    return int.from_bytes(hashlib.sha256(repr(keys).encode()).digest()[:4]) >> 1
