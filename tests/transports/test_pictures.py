import io
import random

import numpy as np
import PIL.Image
import pytest

from eva.transports import pictures
from tests.transports.nodes import RED, picture

# Two red pixels, in each encoding's bytes.
RED_PAIRS = {
    "rgb8": [255, 0, 0] * 2,
    "bgr8": [0, 0, 255] * 2,
    "rgba8": [255, 0, 0, 255] * 2,
    "bgra8": [0, 0, 255, 255] * 2,
    "rgb16": [255, 255, 0, 0, 0, 0] * 2,
    "bgr16": [0, 0, 0, 0, 255, 255] * 2,
    **dict.fromkeys(["yuv422", "uyvy"], (90, 81, 240, 81)),
    **dict.fromkeys(["yuv422_yuy2", "yuyv"], (81, 90, 81, 240)),
}
BAYER = [f"bayer_{tile}8" for tile in ("rggb", "bggr", "gbrg", "grbg")]


def raw(encoding, padding=5, tile=None):
    """A red 8x6 Image's fields, with bytes to spare on each row."""
    if encoding in BAYER:
        tile = np.reshape([255 * (colour == "r") for colour in encoding[6:10]], (2, 2))
    tile = np.atleast_2d(RED_PAIRS[encoding] if tile is None else tile)
    rows = np.pad(np.tile(tile, (6 // len(tile), 4)), ((0, 0), (0, padding)), constant_values=99)
    data = rows.astype(np.uint8).tobytes()
    return {"encoding": encoding, "width": 8, "height": 6, "step": rows.shape[1], "data": data}


def compressed(codec, pixels=None):
    file = io.BytesIO()
    PIL.Image.fromarray(picture(RED) if pixels is None else pixels).save(file, codec)
    return {"encoding": codec, "data": file.getvalue()}


@pytest.mark.parametrize(
    "encoded",
    [
        *(raw(encoding, padding) for encoding in [*RED_PAIRS, *BAYER] for padding in (0, 5)),
        compressed("jpeg"),
        compressed("png"),
        compressed("png", picture(RED[::-1])) | {"swapped": True},
    ],
    ids=lambda encoded: encoded["encoding"],
)
def test_red_is_red(encoded):
    image = pictures.from_encoded(encoded)
    assert image.dtype == np.uint8 and image.flags.c_contiguous
    np.testing.assert_allclose(image, picture(RED), atol=3)


@pytest.mark.parametrize(
    "encoded",
    [
        raw("mono8", tile=[64, 64]),
        raw("mono16", tile=[0, 64] * 2),
        raw("mono16", tile=[64, 0] * 2) | {"big_endian": True},
    ],
)
def test_grey_is_grey(encoded):
    np.testing.assert_allclose(pictures.from_encoded(encoded), picture(64), atol=1)


@pytest.mark.parametrize("shape", [(6, 8), (6, 8, 1)])
def test_a_grey_array_is_grey(shape):
    grey = np.arange(48, dtype=np.uint8)
    image = pictures.from_array(grey.reshape(shape), "bgr")
    np.testing.assert_array_equal(image, np.dstack([grey.reshape(6, 8)] * 3))


def test_an_arrays_alpha_is_dropped():
    bgra = np.full((6, 8, 4), (1, 2, 3, 255), np.uint8)
    assert (pictures.from_array(bgra, "bgr") == [3, 2, 1]).all()


def test_every_pixel_of_an_odd_sized_picture_survives():
    bgr = np.random.default_rng(0).integers(0, 256, (33, 47, 3), np.uint8)
    image = pictures.from_array(bgr, "bgr")
    assert image.flags.c_contiguous
    np.testing.assert_array_equal(image, bgr[..., ::-1])


@pytest.mark.parametrize(
    ("encoded", "words"),
    [
        (raw("rgb8") | {"encoding": "32FC1"}, "32FC1.*none of rgb8"),
        (raw("rgb8") | {"height": 7}, "not 7 rows"),
        (raw("rgb8") | {"width": 10}, "of 10 pixels"),
        (raw("rgb8") | {"width": 10**6}, "1 to 8192"),
        (raw("bayer_rggb8") | {"width": 7}, "must be even"),
        (compressed("png", np.zeros((1, 9000), np.uint8)), "1 to 8192"),
        ({"encoding": "jpeg", "data": b"no picture"}, "damaged"),
        ({"encoding": "jpeg", "data": b""}, "jpeg|no picture"),
    ],
)
def test_a_bad_picture_is_refused(encoded, words):
    with pytest.raises(ValueError, match=words):
        pictures.from_encoded(encoded)


@pytest.mark.parametrize("codec", ["jpeg", "png"])
def test_damaged_files_decode_or_are_refused(codec):
    draw, refused = random.Random(0), 0
    for _ in range(200):
        data = bytearray(compressed(codec)["data"])
        data[draw.randrange(len(data))] = draw.randrange(256)
        try:
            assert pictures.from_encoded({"encoding": codec, "data": bytes(data)}).shape[2] == 3
        except ValueError:
            refused += 1
    assert refused
