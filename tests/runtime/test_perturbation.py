import numpy as np
import pytest

from eva.core.errors import InputError
from eva.core.values import Frame, Request
from eva.runtime.perturbation import read_perturbation


def request(light=0):
    picture = np.array([[10, 20, 40]], np.uint8)[..., None].repeat(3, axis=2) + light
    frame = Frame(np.array([1.0, 2.0]), {"top": picture, "wrist": picture.copy()}, raw="true")
    return Request("pick", frame, 1, (frame,))


def read(text):
    return read_perturbation(text, ["top", "wrist"], ["elbow", "grip"])


@pytest.mark.parametrize(
    ("text", "top", "state", "words"),
    [
        ("blank:top", [0, 0, 0], [1, 2], "pick"),
        ("freeze:top", [11, 21, 41], [1, 2], "pick"),
        ("shift:top:1", [10, 10, 20], [1, 2], "pick"),
        ("shift:top:-2", [40, 40, 40], [1, 2], "pick"),
        ("dim:top:0.5", [5, 10, 20], [1, 2], "pick"),
        ("offset:grip:-0.5", [10, 20, 40], [1, 1.5], "pick"),
        ("reword:take it: now", [10, 20, 40], [1, 2], "take it: now"),
        ("drop_instruction", [10, 20, 40], [1, 2], ""),
    ],
)
def test_each_changes_one_thing_in_the_frame_and_its_history(text, top, state, words):
    perturbation = read(text)
    perturbation.begin()(request(light=7))  # an earlier trial
    alter = perturbation.begin()
    alter(request(light=1))
    sent = alter(true := request())
    assert sent.instruction == words
    for frame in (sent.frame, *sent.history):
        assert frame.images["top"][0, :, 0].tolist() == top
        assert frame.images["wrist"][0, :, 0].tolist() == [10, 20, 40]
        assert (frame.state.tolist(), frame.raw) == (state, None)
    assert true.frame.images["top"][0, :, 0].tolist() == [10, 20, 40]


@pytest.mark.parametrize(
    "text",
    ["blank", "blank:tpo", "dim:top:30", "shift:top:0.5", "shift:top", "offset:knee:1", "reword:"],
)
def test_a_doubtful_one_is_refused(text):
    with pytest.raises(InputError, match=f"policy.perturb={text}"):
        read(text)
