"""A user's function as a policy: which rows run, what it is given, and what it may answer."""

import copy
import pickle
import re
import sys
from contextlib import closing
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest

from eva.core.clock import MonotonicClock, VirtualClock
from eva.core.errors import EvaError
from eva.core.values import Observation, PolicyInfo, Reply
from eva.node import wire
from eva.node.pictures import LazyPictures
from eva.policies.function import Function
from eva.publish.report.methods import methods
from eva.results.results import Results
from eva.runtime.guard import Guard
from eva.runtime.policy_client import PolicyClient, make_policy
from eva.runtime.settings import GuardSettings
from tests.environments.test_gym import BLIND, column, run
from tests.parts import lab
from tests.stores import simulate


@pytest.mark.parametrize(
    ("overrides", "rows"),
    [
        ((), 8),
        (("policy.execute_ticks=2",), 2),
        (("strategy.execute_ticks=4",), 4),
        (("strategy=naive_async",), 1),
    ],
)
def test_sync_runs_all_of_its_rows_and_methods_says_how_many_ran(tmp_path, overrides, rows):
    counting = {"a": lambda _: [[0, row] for row in range(8)]}
    campaign = run(tmp_path, counting, *BLIND, *overrides)
    assert column(campaign, 1, "action")[:8, 1].tolist() == [step % rows for step in range(8)]
    assert f"were {rows} of 8 for a." in methods(Results(campaign))


def copies(observation):
    """Its second number is 1 if every kind of copy is a plain dict of the same pictures."""
    images = observation["images"]
    made = [copy.deepcopy(observation)["images"], pickle.loads(pickle.dumps(observation))["images"]]
    made += [images.copy(), dict(images), {**images}, images | {}]
    alike = all(type(one) is dict and (one["render"] == images["render"]).all() for one in made)
    images["render"][:] = 0
    return [0, alike and isinstance(images, dict)]


@pytest.mark.parametrize("python", ["null", sys.executable])
def test_an_observation_is_plain_data(tmp_path, python):
    keys = "policy=function", f"policy.function={__name__}:copies", f"policy.python={python}"
    campaign = simulate(tmp_path, *BLIND, *keys, "blocks=1")
    assert column(campaign, 1, "action")[:8, 1].tolist() == [1] * 8


@pytest.mark.parametrize(
    "read",
    [
        lambda images: images.get("top"),
        lambda images: images.pop("top"),
        lambda images: images.popitem()[1],
        lambda images: images.setdefault("top"),
        lambda images: images.copy()["top"],
        lambda images: {**images}["top"],
        lambda images: ({} | images)["top"],
        lambda images: dict(images.items())["top"],
        lambda images: next(iter(images.values())),
        lambda images: wire.unpack(wire.pack(images))["top"],
        lambda images: copy.deepcopy(Observation(0, np.zeros(1), images, {})).images["top"],
    ],
)
def test_however_a_picture_is_first_read_it_is_drawn(read):
    assert read(LazyPictures(["top"], str.upper)) == "TOP"


class Counter:
    batched, steps = True, 0

    def reset(self):
        self.steps = 0

    def __call__(self, observations):
        return [self.act(each) for each in observations]

    def act(self, observation):
        self.steps += 1
        return [0, self.steps]


@pytest.mark.parametrize("function", [Counter(), Counter().act, partial(Counter().act)])
def test_no_state_passes_from_one_trial_to_another(tmp_path, function):
    campaign = run(tmp_path, {"a": function}, *BLIND, "blocks=2", "workers=2")
    for trial in (1, 2):
        assert column(campaign, trial, "action")[:8, 1].tolist() == [*range(1, 9)]


def warm_up(folder, given, target="Function"):
    """Returns the observation, once a policy has been asked about it."""
    body = lab.make_job(folder).design.body
    config = {"_target_": f"{Function.__module__}.{target}", "rate_hz": 10}
    client = PolicyClient(*make_policy(config, body, given), VirtualClock())
    observation = Observation(0.0, np.zeros(1), {"top": np.zeros((4, 4, 3), np.uint8)}, {})
    try:
        client.connect()
        client.warm_up("", observation, Guard(body, GuardSettings()))
    finally:
        client.close()
    return observation


def test_in_real_time_a_function_that_crashes_does_not_take_eva_with_it(tmp_path, monkeypatch):
    (tmp_path / "own.py").write_text("import os\ndef act(_): os._exit(3)")
    monkeypatch.chdir(tmp_path)
    body = lab.make_job(tmp_path).design.body
    config = {"_target_": f"{Function.__module__}.Function", "rate_hz": 10, "function": "own:act"}
    with closing(PolicyClient(*make_policy(config, body), MonotonicClock())) as client:
        client.connect()
        assert "own" not in sys.modules
        with pytest.raises(EvaError, match="ended with code 3"):
            client.warm_up("", Observation(0.0, np.zeros(1), {}, {}), Guard(body, GuardSettings()))


def policy(info=PolicyInfo(), infer=lambda _: Reply(np.zeros((1, 1)))):  # noqa: B008
    return SimpleNamespace(connect=lambda _: info, reset=lambda *_: None, infer=infer, close=int)


def test_a_policy_that_writes_to_what_it_is_given_changes_no_record(tmp_path):
    def scribble(request):
        request.frame.state[:] = request.frame.images["top"][:] = 1
        return Reply(np.zeros((1, 1)))

    observation = warm_up(tmp_path, policy(infer=scribble), "Given")
    assert not observation.joints.any() and not observation.images["top"].any()


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (None, "returned None"),
        ({"actions": [0]}, "numbers are expected"),
        ("0.5", "numbers are expected"),
        ([1j], "numbers are expected"),
        ((np.zeros(1), np.ones(1)), "tuple of arrays"),
        ([[0], [0, 0]], "differ in length"),
        (np.zeros(8), "shape (1, 8)"),
        (np.zeros((2, 8, 1)), "shape (2, 8, 1)"),
        (np.zeros((0, 1)), "but got 0"),
        ([np.inf], "returned inf"),
    ],
    ids=repr,
)
def test_an_answer_that_is_no_chunk_is_refused(tmp_path, answer, words):
    with pytest.raises(EvaError, match=re.escape(words)):
        warm_up(tmp_path, lambda _: answer)


@pytest.mark.parametrize(
    ("given", "words"),
    [
        (policy(info=None), "Return a PolicyInfo"),
        (policy(PolicyInfo(execute_ticks=0.5)), "execute_ticks is 0.5"),
        (policy(PolicyInfo(history=(0, 1))), "history is"),
        (policy(PolicyInfo(identity={"weights": np.zeros(2)})), "JSON"),
        (policy(infer=lambda _: np.zeros((1, 1))), "Return a Reply"),
        (policy(infer=lambda _: Reply([[0.0]])), "Return a Reply"),
        (policy(infer=lambda _: {}["x"]), r"KeyError: 'x' \(test_functions.py:\d+, in <lambda>"),
    ],
)
def test_a_policy_object_that_breaks_its_interface_is_told_how(tmp_path, given, words):
    with pytest.raises(EvaError, match=words):
        warm_up(tmp_path, given, "Given")
