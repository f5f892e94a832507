"""msgpack with arrays, as openpi's servers and robot nodes speak it.

This is not the encoding of the `msgpack-numpy` package, which falls back on pickle.
"""

from __future__ import annotations

import re
from typing import Any

import msgpack
import numpy as np

MAX_MESSAGE_BYTES = 256 * 2**20
MAX_ITEMS = 2**21  # in all lists and maps together: each costs far more in memory than on the wire

_PLAIN_DTYPE = re.compile(r"[<>|=]?[biufSU][0-9]{1,7}")


class WireError(ValueError):
    """Bytes that are no message, or a message that cannot be sent."""


def pack(message: Any) -> bytes:
    """Encode maps, lists, plain values, and numpy arrays and scalars."""
    try:
        data: bytes = msgpack.packb(message, default=_encode)
    except (TypeError, ValueError, OverflowError) as error:
        raise WireError(f"cannot encode the message: {error}") from None
    _check_size(len(data))
    return data


def unpack(data: bytes | memoryview) -> Any:
    """Decode one whole message. Its arrays are read-only."""
    _check_size(len(data))
    items = 0

    def count(container: Any) -> Any:
        nonlocal items
        items += len(container)
        if items > MAX_ITEMS:
            raise ValueError(f"it has more than {MAX_ITEMS} items")
        return container

    try:
        return msgpack.unpackb(
            data,
            object_hook=lambda mapping: _decode(count(mapping)),
            list_hook=count,
            ext_hook=_refuse_extension,
            max_array_len=min(len(data), MAX_ITEMS),
            max_ext_len=0,
        )
    except (KeyError, TypeError, ValueError, OverflowError) as error:
        raise WireError(f"malformed message: {type(error).__name__}: {error!s:.120}") from None


def _check_size(size: int) -> None:
    if size > MAX_MESSAGE_BYTES:
        raise WireError(f"a message of {size} bytes is past the limit of {MAX_MESSAGE_BYTES}")


def _plain(dtype: str) -> np.dtype[Any]:
    if not _PLAIN_DTYPE.fullmatch(dtype):
        raise ValueError(f"dtype {dtype!r:.40} is not a boolean, a real number or text")
    return np.dtype(dtype)


def _encode(value: Any) -> dict[bytes, Any]:
    if isinstance(value, np.ndarray):
        dtype = _plain(value.dtype.str).str
        data = value.tobytes()
        return {b"__ndarray__": True, b"data": data, b"dtype": dtype, b"shape": value.shape}
    if isinstance(value, np.generic):
        dtype = _plain(value.dtype.str).str
        return {b"__npgeneric__": True, b"data": value.item(), b"dtype": dtype}
    raise TypeError(f"{type(value).__name__} is not a plain value")


def _decode(mapping: dict[Any, Any]) -> Any:
    if b"__ndarray__" in mapping:
        data, shape = mapping[b"data"], mapping[b"shape"]
        if not isinstance(data, bytes) or not isinstance(shape, list) or min([0, *shape]) < 0:
            raise ValueError("an array needs bytes and a list of sizes")
        return np.frombuffer(data, _plain(mapping[b"dtype"])).reshape(shape)
    if b"__npgeneric__" in mapping:
        if not isinstance(mapping[b"data"], (int, float, str, bytes)):
            raise ValueError("a scalar needs a single value")
        with np.errstate(over="ignore"):
            return _plain(mapping[b"dtype"]).type(mapping[b"data"])
    return mapping


def _refuse_extension(code: int, _: bytes) -> None:
    raise ValueError(f"msgpack extension {code} is not part of the protocol")
