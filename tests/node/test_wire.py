import contextlib
import json
import random

import msgpack
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from eva.core import limits
from eva.node import wire


def assert_same(value, expected):
    """Compare with a capture's description of its decoded values."""
    if isinstance(value, np.ndarray):
        expected = expected.get("$ndarray", expected)
        assert expected["dtype"] in (value.dtype.str, value.dtype.name)
        assert list(value.shape) == expected["shape"]
        if "values" in expected:
            np.testing.assert_array_equal(value, np.reshape(expected["values"], value.shape))
    elif isinstance(value, np.generic):
        assert {"dtype": value.dtype.name, "value": value.item()} == expected["$scalar"]
    elif isinstance(value, dict):
        assert list(value) == list(expected)
        for key in value:
            assert_same(value[key], expected[key])
    else:
        assert value == expected


def captures(shared):
    files = [*shared.glob("wire/eva-node/*.msgpack"), *shared.glob("wire/openpi/*.bin")]
    notes = {file: json.loads(file.with_suffix(".json").read_text()) for file in sorted(files)}
    return [(f.read_bytes(), n["decoded"]) for f, n in notes.items() if n.get("frame") != "text"]


def test_captures_decode_and_encode_byte_for_byte(shared):
    assert len(captures(shared)) > 25
    for data, decoded in captures(shared):
        message = wire.unpack(data)
        assert_same(message, decoded)
        assert wire.pack(message) == data


def array(**changes):
    fields = {"__ndarray__": True, "data": bytes(8), "dtype": "<f4", "shape": [2], **changes}
    return msgpack.packb({key.encode(): value for key, value in fields.items()})


@pytest.mark.parametrize(
    "data",
    [
        *(array(dtype=dtype, shape=[1]) for dtype in ("|O", "O8", "|V8", "<c8", "f4,f4", "<M8")),
        array(dtype=[["a", "O"]]),
        array(shape=[3]),
        array(shape=[-1]),
        array(shape=[2**63, 0]),
        array(shape=2),
        array(data="text"),
        msgpack.packb({b"__npgeneric__": True, b"data": [1], b"dtype": "<f4"}),
        msgpack.packb({b"__npgeneric__": True, b"data": 300, b"dtype": "|u1"}),
        msgpack.packb(msgpack.ExtType(1, b"")),
        msgpack.packb(msgpack.Timestamp(1)),
        b"",
        array() + b"\x00",
        b"\x91" * 5000,
        b"\xdd\xff\xff\xff\xff",
    ],
)
def test_malformed_input_is_refused(data):
    with pytest.raises(wire.WireError):
        wire.unpack(data)


@pytest.mark.parametrize("value", [np.array([None]), np.zeros(1, "V4"), np.complex64(1), {1}])
def test_only_plain_values_are_sent(value):
    with pytest.raises(wire.WireError):
        wire.pack({"value": value})


def test_size_limits(monkeypatch):
    assert wire.MAX_MESSAGE_BYTES == limits.MAX_MESSAGE_BYTES
    monkeypatch.setattr(wire, "MAX_MESSAGE_BYTES", 1000)
    monkeypatch.setattr(wire, "MAX_ITEMS", 50)
    with pytest.raises(wire.WireError, match="past the limit"):
        wire.unpack(msgpack.packb(bytes(1000)))
    with pytest.raises(wire.WireError, match="more than 50 items"):
        wire.unpack(msgpack.packb([[0] * 10] * 10))


def test_damaged_captures_decode_or_are_refused(shared):
    draw, refused = random.Random(0), 0
    for data, _ in captures(shared) * 200:
        damaged = bytearray(data)
        for _ in range(draw.randint(1, 4)):
            damaged[draw.randrange(len(damaged))] = draw.randrange(256)
        try:
            wire.unpack(bytes(damaged))
        except wire.WireError:
            refused += 1
    assert refused > 1000


anything = st.recursive(
    st.none() | st.integers(-(2**63), 2**64 - 1) | st.floats() | st.binary() | st.text(),
    lambda inner: st.lists(inner, max_size=3),
    max_leaves=4,
)


@given(
    kind=st.sampled_from([b"__ndarray__", b"__npgeneric__"]),
    data=anything,
    dtype=st.from_regex(r"[<>|][a-zA-Z][0-9]", fullmatch=True) | anything,
    shape=anything,
)
def test_no_header_yields_an_object_array(kind, data, dtype, shape):
    message = msgpack.packb({kind: True, b"data": data, b"dtype": dtype, b"shape": shape})
    with contextlib.suppress(wire.WireError):
        assert wire.unpack(message).dtype.kind in "biufSU"
