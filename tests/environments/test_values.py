"""Each value that an environment gives, in other types, shapes and scales."""

import json
from types import SimpleNamespace

import numpy as np
import pytest

from eva.campaign.run import run_campaign
from eva.core.errors import InputError, RigFault
from eva.design.sweep import plan_jobs
from eva.node.hosts.environment import EnvironmentHost
from eva.node.hosts.environment_values import Unreadable
from eva.publish.report.charts import time_to_success
from eva.publish.report.formats import outcome
from eva.publish.report.methods import methods
from eva.results.results import Results
from eva.store.tables import read_table
from eva.transports.gym_description import EnvironmentDescription, as_picture, layout_of, vector
from eva.transports.gym_doubts import instruction_in, rate_of, success_hint
from eva.transports.gym_link import StepResult
from eva.transports.gym_pictures import StepPictures
from tests.environments import lab
from tests.environments.test_gym import BLIND, LAB, column, named, protocol, run
from tests.stores import quiet

PICTURE = np.random.default_rng(0).integers(0, 256, (32, 40, 3), np.uint8)


def hosted(name=None, factory=f"{LAB}:Odd", success=None, **kwargs):
    """In this process, which is quicker."""
    host = EnvironmentHost()
    host.configure(name, None if name else factory, kwargs, success, None)
    return host, EnvironmentDescription(**host.describe())


def successes(host, row=(1, 0)):
    host.reset({}, None, (), 0)
    return [StepResult(*host.step(row, True)).success for _ in range(4)]


def odd(**changes):
    pairs = (f"transport.kwargs.{key}={json.dumps(text)}" for key, text in changes.items())
    return *BLIND, f"transport.factory={LAB}:Odd", *pairs


@pytest.mark.parametrize("form", ["[w]", "np.array([[w]])", "float(w)", "np.int8(w)", "(w,)"])
def test_a_success_that_can_mean_one_thing_is_read(form):
    host, _ = hosted(info=f"{{'success': (lambda w: {form})(v['is_success'])}}")
    assert successes(host) == [False, False, True, True]


def test_success_is_that_of_the_episode_that_a_vector_environment_has_just_left():
    host, _ = hosted(info="{'success': [False], 'final_info': {'success': [v['is_success']]}}")
    assert successes(host) == [False, False, True, True]


def test_a_part_of_a_map_is_named_by_its_path():
    host, _ = hosted(success="is_success.task", info="{'is_success': {'task': v['is_success']}}")
    assert successes(host) == [False, False, True, True]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"info": "{'is_success': {'task': False}}"}, "transport.success=is_success.task"),
        *(
            ({"info": f"{{'success': {value}}}"}, "must be true or false.*transport.success")
            for value in ("[False, False]", "'False'", "0.3", "np.nan", "-1", "[]", "object()")
        ),
        ({"terminated": "{'agent': False}"}, "as terminated"),
        ({"truncated": "None"}, "None as truncated"),
        ({"reward": "np.zeros(4)"}, "must be one number.*num_envs=1"),
        ({"reward": "None"}, "must be one number"),
        ({"attributes": "{'num_envs': 8}"}, "batch of 8.*num_envs=1"),
        ({"reset": "np.zeros(2)"}, r"\(observation, info\) from reset"),
        ({"step": "v[:3] + v[4:]"}, "from step"),
        ({"info": "None"}, "a dict for info"),
        ({"observation": "{'pose': object()}"}, "object as observation.pose"),
        ({"attributes": "{'action_space': {'arm': 1}}"}, "needs a Box"),
    ],
    ids=str,
)
def test_a_value_that_could_mean_two_things_is_refused(changes, message):
    with pytest.raises(Unreadable, match=message):
        hosted(**changes)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"info": "{'is_success': {'task': False}}"}, "gave {'task': False} as info"),
        ({"info": "{'is_success': True}"}, "first step on 13 of 13.*success_at=last_step"),
        ({"observation": "v | {'goal': 'go left'}"}, "observation.goal.*transport.instruction"),
    ],
    ids=["map", "solved", "words"],
)
def test_such_refusals_come_before_the_first_trial(tmp_path, changes, message):
    with pytest.raises(InputError, match=message):
        run(tmp_path / "store", {"a": lab.still}, *odd(**changes))
    assert not list(tmp_path.glob("store/*/trials"))


def test_a_likely_success_key_is_named():
    _, described = hosted(info="{'stats': {'succeed': False}, 'distance': 1}")
    assert success_hint(described).endswith("transport.success=stats.succeed.")
    assert "is None for a failure" in success_hint(hosted(info="{'success': None}")[1])
    assert success_hint(hosted(info="{'distance': 1}")[1]) is None


def test_tensors_with_a_batch_of_one_become_arrays(monkeypatch):
    torch = pytest.importorskip("torch", reason="torch is not installed")
    monkeypatch.setattr(lab.Odd, "one", lambda _, value: torch.tensor([value]), raising=False)
    host, described = hosted(
        observation="{'q': env.one([env.x, 7.0]).bfloat16().requires_grad_()}",
        reward="env.one(v)",
        terminated="env.one(v)",
        info="{'success': env.one(v['is_success'])}",
    )
    assert vector(described.observation, ["q.1:2"]).tolist() == [7]
    assert successes(host) == [False, False, True, True]


def test_a_vector_environment_of_one_gives_what_its_member_gives():
    gymnasium = pytest.importorskip("gymnasium", reason="the gym extra is not installed")
    host, described = hosted(factory="gymnasium:make_vec", id="Pendulum-v1")
    assert (described.max_episode_steps, rate_of(described, None)) == (200, (20, None))
    bare = gymnasium.make("Pendulum-v1")
    bare.reset(seed=3)
    host.reset({}, None, (), 3)
    assert StepResult(*host.step([1], True)).reward == bare.step(np.float32([1]))[1]


@pytest.mark.parametrize(
    "given",
    [
        PICTURE[None],
        PICTURE.transpose(2, 0, 1),
        (PICTURE.transpose(2, 0, 1)[None] / 255).astype(np.float32),
        PICTURE.astype(np.float32),
        np.dstack([PICTURE, np.full((32, 40), 255, np.uint8)]),
    ],
    ids=["batch", "channels first", "0 to 1", "0 to 255", "opaque"],
)
def test_a_picture_in_another_form_is_the_same_camera(given):
    observation = {"top": given, "grid": np.zeros((5, 5, 3))}
    layout = layout_of(observation, False, None, None, None)
    assert (layout.images, layout.state) == ({"top": "top"}, ("grid",))
    np.testing.assert_array_equal(StepPictures(layout.images, observation, None)["top"], PICTURE)


def test_what_may_be_no_picture_is_not_taken_for_one():
    stack, depth = np.zeros((4, 32, 32), np.uint8), np.dstack([PICTURE, PICTURE[..., 0]])
    for given in (PICTURE / 127.5 - 1, PICTURE / 100, PICTURE * np.nan, stack, depth, PICTURE[:1]):
        assert as_picture(given) is None
    with pytest.raises(RigFault, match=r"uint8 of shape \(32, 40\) at render.*transport.images"):
        StepPictures({"render": "render"}, {}, lambda: PICTURE[..., 0])["render"]


def test_several_drawn_views_lie_side_by_side_unless_they_are_named():
    paths = {"all": "render", "wrist": "render.1"}
    pictures = StepPictures(paths, {}, lambda: [PICTURE, PICTURE[:8]])
    np.testing.assert_array_equal(pictures["wrist"], PICTURE[:8])
    np.testing.assert_array_equal(pictures["all"][:8], np.hstack([PICTURE[:8]] * 2))
    assert pictures["all"].shape == (32, 80, 3)


@pytest.mark.parametrize(
    ("attributes", "rate_hz", "known"),
    [
        ({"control_freq": 20, "dt": 0.002}, 20, True),
        ({"dt": 0.04}, 25, True),
        ({"dt": 0.015, "metadata": {"render_fps": 67}}, 67, True),
        ({"dt": 0.01}, 10, False),  # ten to a frame: it may be the physics' own step
        ({"dt": 0.0001}, 10, False),
        ({"dt": "fast"}, 10, False),
        ({}, 10, False),
    ],
    ids=str,
)
def test_the_rate_is_the_environments_own_step_time(attributes, rate_hz, known):
    found, doubt = rate_of(hosted(attributes=repr({"control_freq": None} | attributes))[1], None)
    assert (found, doubt is None) == (rate_hz, known)


def test_with_no_step_time_the_report_counts_steps(tmp_path):
    results = Results(run(tmp_path, {"a": lab.forward}, *BLIND, "transport.kwargs.rate=null"))
    (row,) = results.tables["Candidates"]
    assert (row["mean_steps"], row["median_steps"]) == (pytest.approx(3), 3)
    assert not {"mean_time_s", "successes_per_hour"} & {*row}
    assert "within 8 steps." in methods(results)
    assert outcome(results.ledger.last) == "success in 3 steps"
    assert time_to_success(results, {"a": "red"})["encoding"]["x"]["field"] == "steps"


def test_a_wrapper_that_repeats_actions_lengthens_the_step(monkeypatch):
    def twice():
        env = lab.Slider()
        keys = "action_space", "reset"
        outer = SimpleNamespace(env=env, **{key: getattr(env, key) for key in keys})
        outer.step = lambda action: env.step(action) and env.step(action)
        return outer

    monkeypatch.setattr(lab, "twice", twice, raising=False)
    assert rate_of(hosted(factory=f"{LAB}:twice")[1], None) == (5, None)


def test_which_text_is_the_instruction():
    texts = {"info.task": "pick", "observation.mission": "pick it up", "info.log": "all is well"}
    assert instruction_in(texts, None) == "pick it up"
    assert instruction_in(texts, "info.log") == "all is well"
    assert instruction_in({"info.log": "all is well", "observation.id": "a"}, None) is None
    for doubtful, path in ((texts | {"info.prompt": "drop it"}, None), (texts, "info.goal")):
        with pytest.raises(ValueError, match=r"transport\.instruction"):
            instruction_in(doubtful, path)


def test_each_episodes_words_reach_the_policy_and_the_record(tmp_path):
    task = protocol(tmp_path, "{first_seed: 4, conditions: [a, {name: b, instruction: mine}]}")
    words = "v | {'mission': f'go to {env.seed + (env.steps > 5)}'}"
    told = {"a": lambda seen: [0, int(seen["instruction"].replace("mine", "1")[-1])]}
    campaign = run(tmp_path, told, *odd(observation=words), task, "blocks=4")
    for number, trial in campaign.ledger.trials.items():
        heard, seed = column(campaign, number, "state")[1:, 1].tolist(), trial.scene_seed
        if trial.condition == "b":
            assert (trial.instruction, heard) == ("mine", [1] * 7)
            continue
        assert (trial.instruction, heard) == (f"go to {seed}", [seed] * 6 + [seed + 1])
        frames = read_table(campaign.trial_path(number), "frames")
        assert frames["instruction"][0].as_py() == trial.instruction


def test_a_position_holds_where_the_state_has_it(tmp_path):
    overrides = "policy.latency_ms=200", "transport.hold=repeat"
    names = "transport.actions=[{name: x_0}, {name: grip, start: 0.5}]"
    campaign = run(tmp_path, {"a": lab.still}, *BLIND, *overrides, names)
    state = column(campaign, 1, "state")
    np.testing.assert_allclose(state[1, :2], [state[0, 3], 0.5], atol=1e-6)


@pytest.mark.parametrize(
    "changes",
    [
        {"step": "1 / 0 if env.x > 4 else v"},
        {"step": "__import__('os')._exit(3) if env.x > 4 else v"},
        {"reward": "np.nan if env.x > 4 else v"},
        {"observation": "v | {'x': v['x'] * np.nan} if env.x > 4 else v"},
    ],
    ids=["raises", "crashes", "reward", "state"],
)
def test_a_fault_that_one_candidates_actions_repeat_is_its_failure(tmp_path, changes):
    campaign = run(tmp_path, {"wild": lab.forward, "calm": lab.still}, *odd(**changes))
    trials = {trial.candidate: trial for trial in campaign.ledger.trials.values()}
    assert len(campaign.ledger.trials) == 2 and trials["calm"].ending == "timed_out"
    assert (trials["wild"].ending, trials["wild"].success) == ("unsafe_action", False)
    assert "broke_environment" in trials["wild"].flags


@pytest.mark.parametrize(
    ("changes", "reason", "status"),
    [
        ({"step": "1 / 0 if env.steps == 5 else v"}, "in a row were void", "void"),
        ({"info": "{'success': 'yes' if env.x > 3 else False}"}, "in a row were void", "void"),
        ({"step": "1 / 0 if env.x > 3 else v"}, "Every candidate broke", "scored"),
    ],
    ids=["whatever is sent", "unreadable", "under all"],
)
def test_a_fault_that_may_be_the_environments_own_pauses(tmp_path, changes, reason, status):
    overrides = [f"store={tmp_path}", "workers=1", "strategy.execute_ticks=1,2", *named("forward")]
    (job,) = plan_jobs([*odd(**changes), *overrides], multirun=True)
    end = run_campaign(job, quiet())
    assert reason in end.paused
    assert {trial.status for trial in end.campaign.ledger.trials.values()} == {status}
