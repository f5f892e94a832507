"""The codecs against real servers' messages, and against damaged ones."""

import contextlib
import io
import json
import pickle

import msgpack
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from eva.node import wire
from eva.policies.codecs import LEROBOT, MNP, NPY

FOLDERS = {
    "openpi": wire,
    "starvla": wire,
    "starvla_old": wire,
    "dreamzero": wire,
    "gr00t_n15": NPY,
    "gr00t_n16": NPY,
    "gr00t_n17": MNP,
    "lerobot_zenoh": LEROBOT,
}
CODECS = pytest.mark.parametrize("codec", [NPY, MNP, LEROBOT], ids=["npy", "mnp", "lerobot"])


def described(value):
    """A decoded message as the samples' JSON files write it."""
    if isinstance(value, np.ndarray):
        array = {"dtype": value.dtype.name, "shape": list(value.shape), "values": value.tolist()}
        return {"$ndarray": array}
    if isinstance(value, np.generic):
        return {"$scalar": {"dtype": value.dtype.name, "value": value.item()}}
    if isinstance(value, dict) and "as_json" in value:
        config = value["as_json"]
        return {"$modality_config": json.loads(config) if isinstance(config, str) else config}
    if isinstance(value, dict):
        return {key: described(item) for key, item in value.items()}
    return list(map(described, value)) if isinstance(value, list) else value


@pytest.mark.parametrize("folder", FOLDERS)
def test_real_messages_decode_and_encode_to_the_same_bytes(shared, folder):
    codec, paths = FOLDERS[folder], sorted((shared / "wire" / folder).glob("*.bin"))
    assert paths
    for path in paths:
        sample = json.loads(path.with_suffix(".json").read_text())
        if sample["frame"] != "text":
            message = codec.unpack(path.read_bytes())
            assert described(message) == sample["decoded"], path.name
            assert codec.pack(message) == path.read_bytes(), path.name


@CODECS
def test_strided_arrays_survive(codec):
    array = np.arange(6, dtype=np.float32).reshape(2, 3).T
    assert np.array_equal(codec.unpack(codec.pack({"a": [array]}))["a"][0], array)


def test_either_groot_codec_reads_the_other():
    assert NPY.unpack(MNP.pack(np.ones(2))).tolist() == [1, 1]
    assert MNP.unpack(NPY.pack(np.ones(2))).tolist() == [1, 1]


def npy_file(array):
    np.save(file := io.BytesIO(), array, allow_pickle=True)
    return {"__ndarray_class__": True, "as_npy": file.getvalue()}


def npy_header(text):
    return {"__ndarray_class__": True, "as_npy": b"\x93NUMPY\1\0" + bytes([len(text), 0]) + text}


TENSOR = {"__lerobot_type__": "tensor", "endianness": "little", "shape": [1], "data": bytes(8)}


@pytest.mark.parametrize(
    ("codec", "message"),
    [
        (NPY, npy_file(np.array([{}]))),
        (NPY, npy_file(np.array([1j]))),
        (NPY, npy_file(np.zeros(1, "i4,i4"))),
        (NPY, npy_header(b"{'descr':'<f8','fortran_order':False,'shape':(99999999999,)}")),
        (NPY, npy_header(b"{'descr':('")),
        (MNP, {b"nd": True, b"type": "<f8", b"kind": b"O", b"shape": [], b"data": pickle.dumps(1)}),
        (MNP, {b"nd": True, b"type": "|O8", b"shape": [1], b"data": bytes(8)}),
        (MNP, {b"nd": True, b"type": "<f8", b"shape": [-1], b"data": bytes(8)}),
        (LEROBOT, {**TENSOR, "dtype": "object"}),
        (LEROBOT, {**TENSOR, "dtype": "float64", "endianness": "big"}),
        (LEROBOT, json.loads("[" * 100 + "]" * 100)),
    ],
)
def test_unsafe_messages_are_refused(codec, message):
    with pytest.raises(wire.WireError):
        codec.unpack(msgpack.packb(message))


def assert_harmless(codec, data):
    with contextlib.suppress(wire.WireError):
        array = codec.unpack(data)
        assert not isinstance(array, np.ndarray) or array.dtype.kind in "biufSU"


@CODECS
@given(edits=st.lists(st.tuples(st.integers(0, 200), st.binary(max_size=2)), max_size=4))
def test_damaged_bytes_never_crash(codec, edits):
    data = bytearray(codec.pack(np.ones((2, 3), np.float32)))
    for place, patch in edits:
        data[place % len(data) : place % len(data) + 1] = patch
    assert_harmless(codec, bytes(data))


ODD = st.sampled_from([None, True, -1, 2**63, 0.5, "", "O", "f1", "V8", b"", b"O", {}])


@CODECS
@given(data=st.data())
def test_wrong_fields_never_crash(codec, data):
    item = codec.encode(np.ones((2, 3), np.float32))
    item[data.draw(st.sampled_from(list(item)))] = data.draw(ODD | st.lists(ODD, max_size=3))
    assert_harmless(codec, msgpack.packb(item))
