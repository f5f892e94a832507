"""The signs of failure, in streams made by hand and in the simulator."""

import numpy as np
import pytest

import eva
from benchmarks import planted_faults
from eva.diagnosis.readings import failure_marks, offered_tags
from eva.diagnosis.signs import PolicyFrames, main_sign, signs_in
from tests.configs import load_robot

ROBOT, FPS = load_robot("piper_single"), 30
TIMES = np.arange(6 * FPS) / FPS
ADVANCING = 0.5 + 0.2 * TIMES
CLOSES = {0: 1, 1: 1, 1.01: 0}


def signs(joint=ADVANCING, command=None, opening=None, grip=CLOSES, answered=True, timed_out=False):
    """`opening` and `grip` give the gripper's state and command at some times."""
    state = np.tile(ROBOT.home, (len(TIMES), 1))
    action = state.copy()
    state[:, 1], action[:, 1] = joint, joint if command is None else command
    for vector, points in ((state, opening), (action, grip)) if opening else ():
        vector[:, -1] = np.interp(TIMES, [*points], [*points.values()])
    return signs_in(
        PolicyFrames(FPS, state, action, np.full(len(TIMES), answered), timed_out), ROBOT
    )


@pytest.mark.parametrize(
    ("given", "kind", "at_s"),
    [
        ({"opening": {1: 1, 1.5: 0}}, "empty grasp", 1.5),
        ({"opening": {1: 1, 1.3: 0.4, 3: 0.4, 3.2: 0}}, "drop", 3.2),
        (
            {
                "opening": {1: 1, 1.5: 0, 2: 0, 2.5: 1, 3: 1, 3.3: 0.4},
                "grip": CLOSES | {2: 0, 2.01: 1, 3: 1, 3.01: 0},
            },
            "retry",
            3.45,
        ),
        ({"joint": ADVANCING.clip(max=0.9)}, "freeze", 2),
        (
            {"joint": ADVANCING.clip(max=0.9) + 0.1 * np.sin(9 * TIMES) * (TIMES > 2)},
            "dithering",
            1.4,
        ),
        (
            {
                "joint": np.where(TIMES < 3, ADVANCING.clip(max=0.7), ADVANCING),
                "command": ADVANCING,
            },
            "contact",
            1.4,
        ),
        ({"timed_out": True}, "too slow", 6),
    ],
)
def test_each_kind_and_its_moment(given, kind, at_s):
    assert main_sign(signs(**given)) == (pytest.approx(at_s, abs=0.15), kind)


@pytest.mark.parametrize(
    "given",
    [
        {"opening": {1: 1, 1.3: 0.4, 4: 0.4, 4.3: 1}, "grip": CLOSES | {4: 0, 4.01: 1}},  # placed
        {"opening": CLOSES},  # the gripper reports its command
        {"opening": {0: 0}, "grip": {0: 0}},  # it pushes with a closed hand
        {"joint": ADVANCING.clip(max=0.9), "answered": False},  # it waits for the policy
        {"joint": ADVANCING - 0.1, "command": ADVANCING},  # the joint sags
        {"joint": ADVANCING.clip(max=1.4), "timed_out": True},  # it had stopped advancing
    ],
)
def test_what_is_no_sign(given):
    assert signs(**given) == []


def test_a_planted_drop_is_found_marked_and_offered_as_a_tag(tmp_path):
    keys = "campaign=pick_place", "time_limit_s=3", "blocks=1", "seed=1"
    results = planted_faults.run(planted_faults.candidates_with(["drop"]), str(tmp_path), *keys)
    (group,), (trial,) = eva.explain(results).how, results.ended
    assert (group.kind, [*group.moments]) == ("drop", [1])
    assert failure_marks(results.campaign, trial)[0] == (
        "drop",
        pytest.approx(group.moments[1], abs=0.01),
    )
    assert offered_tags(results.campaign, trial) == ["drop"]
    eva.score(results, trial=1, reached=0, tag="drop", reason="seen on the video")
    assert eva.load(store=tmp_path).ended[0].tag == "drop"
