"""How servers other than openpi's put arrays into msgpack. Nothing here unpickles."""

import io
import re
import tokenize
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eva.node import wire

MAX_DEPTH = 32

_NUMERIC = re.compile(r"[<>|=]?[biuf][1248]|bool|(u?int|float)(8|16|32|64)")


@dataclass(frozen=True)
class Codec:
    """Both ways raise WireError."""

    encode: Callable[[NDArray[Any]], dict[Any, Any]]
    decode: Callable[[dict[Any, Any]], Any]  # returns a map that is no array as it is

    def pack(self, message: Any) -> bytes:
        return wire.pack(_convert(message, np.ndarray, self.encode))

    def unpack(self, data: bytes) -> Any:
        message = wire.unpack(data)
        try:
            return _convert(message, dict, self.decode)
        except (LookupError, TypeError, ValueError, OverflowError) as error:
            raise wire.WireError(f"malformed array: {error!r:.120}") from None


def _convert(value: Any, kind: type, change: Callable[[Any], Any], depth: int = 0) -> Any:
    if depth > MAX_DEPTH:
        raise wire.WireError(f"it is nested more than {MAX_DEPTH} deep")
    if isinstance(value, kind) and (changed := change(value)) is not value:
        return changed
    if isinstance(value, dict):
        return {key: _convert(item, kind, change, depth + 1) for key, item in value.items()}
    if isinstance(value, list):
        return [_convert(item, kind, change, depth + 1) for item in value]
    return value


def _array(data: bytes, dtype: str, shape: list[int]) -> NDArray[Any]:
    if not _NUMERIC.fullmatch(dtype):
        raise ValueError(f"dtype {dtype!r:.40} is not a boolean or a real number")
    if not isinstance(data, bytes) or not isinstance(shape, list) or min([0, *shape]) < 0:
        raise ValueError("an array needs bytes and a list of sizes")
    return np.frombuffer(data, dtype).reshape(shape)


def _encode_npy(array: NDArray[Any]) -> dict[Any, Any]:
    file = io.BytesIO()
    np.save(file, array, allow_pickle=False)
    return {"__ndarray_class__": True, "as_npy": file.getvalue()}


def _decode_npy(data: bytes) -> NDArray[Any]:
    """`np.load` would first allocate whatever size the header claims."""
    file = io.BytesIO(data)
    if np.lib.format.read_magic(file) != (1, 0):
        raise ValueError("an array of numbers has version 1.0 of the npy format")
    try:
        shape, fortran, dtype = np.lib.format.read_array_header_1_0(file)
    except (SyntaxError, tokenize.TokenError, RecursionError, MemoryError):
        raise ValueError("the npy header is damaged") from None
    array = _array(file.read(), dtype.str, list(shape[::-1] if fortran else shape))
    return array.T if fortran else array


def _encode_mnp(array: NDArray[Any]) -> dict[Any, Any]:
    header = {b"nd": True, b"type": array.dtype.str, b"kind": b"", b"shape": array.shape}
    return {**header, b"data": array.tobytes()}


def _decode_groot(item: dict[Any, Any]) -> Any:
    if "__ndarray_class__" in item:
        return _decode_npy(item["as_npy"])
    if b"nd" in item:
        if item.get(b"kind"):
            raise ValueError("an array holds objects or records")
        array = _array(item[b"data"], item[b"type"], item.get(b"shape", []))
        return array if item[b"nd"] else array[()]
    return item


def _encode_lerobot(array: NDArray[Any]) -> dict[Any, Any]:
    if array.dtype == np.uint8 and array.shape[2:] == (3,):
        header = {"encoding": "raw", "shape": array.shape, "dtype": "uint8", "channel_order": "RGB"}
        return {"__lerobot_type__": "rgb", **header, "data": array.tobytes()}
    header = {"dtype": array.dtype.name, "shape": array.shape, "endianness": "little"}
    data = array.astype(array.dtype.newbyteorder("<")).tobytes()
    return {"__lerobot_type__": "tensor", **header, "data": data}


def _decode_lerobot(item: dict[Any, Any]) -> Any:
    if "__lerobot_type__" not in item:
        return item
    if item.get("endianness") != "little" and item.get("encoding") != "raw":
        raise ValueError("an array is neither a little-endian tensor nor a raw picture")
    return _array(item["data"], item["dtype"], item["shape"])


def _encode_vla_eval(array: NDArray[Any]) -> dict[Any, Any]:
    header = {"dtype": array.dtype.str, "shape": array.shape}
    return {"__ndarray__": True, "data": array.tobytes(), **header}


def _decode_vla_eval(item: dict[Any, Any]) -> Any:
    return _array(item["data"], item["dtype"], item["shape"]) if "__ndarray__" in item else item


NPY = Codec(_encode_npy, _decode_groot)  # GR00T N1.5 and N1.6
MNP = Codec(_encode_mnp, _decode_groot)  # GR00T N1.7 and XPolicyLab, after msgpack-numpy
LEROBOT = Codec(_encode_lerobot, _decode_lerobot)
VLA_EVAL = Codec(_encode_vla_eval, _decode_vla_eval)
