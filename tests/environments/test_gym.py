"""`transport=gym`, on a small environment whose right answers can be worked out on paper."""

import sys

import av
import numpy as np
import pytest
from typer.testing import CliRunner

from eva.campaign.run import run_campaign
from eva.cli.main import app
from eva.core.errors import InputError
from eva.design.protocol_file import dump_protocol
from eva.design.sweep import plan_jobs
from eva.diagnosis.advice import advise
from eva.publish.report.methods import methods
from eva.publish.report.outline import details
from eva.publish.report.tables import standings
from eva.results.results import Results
from eva.store.store import Store
from eva.store.tables import matrix, read_table
from tests.environments import lab
from tests.stores import make_job, quiet, simulate

LAB = lab.__name__
SLIDER = ("transport=gym", f"transport.factory={LAB}:Slider", "seed=1")
BLIND = (*SLIDER, "record.video=false")


def named(*functions):
    return "policy=function", f"policy.function={','.join(f'{LAB}:{name}' for name in functions)}"


def run(store, functions, *overrides):
    own = [f"candidates.{name}.policy=function" for name in functions]
    arguments = [f"store={store}", "blocks=1", *own, *overrides]
    (job,) = plan_jobs(arguments, multirun=True, given=functions)
    return run_campaign(job, quiet()).campaign


def column(campaign, number, name):
    return matrix(read_table(campaign.trial_path(number), "frames")[name])


def protocol(folder, text):
    (folder / "task.yaml").write_text(text)
    return f"campaign={folder / 'task.yaml'}"


def test_it_needs_no_robot_and_no_protocol_and_pairs_its_starts(tmp_path):
    campaign = simulate(tmp_path, *BLIND, *named("forward", "still"))
    results = Results(campaign)
    assert results.pairs[0]["winner"] == f"{LAB}:forward"
    assert set(results.trials["strategy"]) == {"sync"}
    assert set(results.trials["ending"]) == {"timed_out"}
    assert not any(trial.flags for trial in results.ended)  # eight steps are not too short
    assert not any(word in str(standings(results).columns) for word in ("Seam", "Starved"))
    for trial in campaign.ledger.trials.values():
        start, speed = (
            np.random.default_rng(trial.scene_seed).uniform(),
            "forward" in trial.candidate,
        )
        path = start + speed * np.arange(9)
        np.testing.assert_allclose(column(campaign, trial.number, "state")[:, 3], path[:8])
        assert trial.metrics["total_reward"] == pytest.approx(-abs(3 - path[1:]).sum())
        assert trial.success == speed


def test_the_design_repeats_from_its_own_protocol_with_a_measured_latency(tmp_path):
    design = make_job(tmp_path, *BLIND, *named("still"), "policy.latency_ms=null").design
    assert LAB in design.rig.identity
    again = protocol(tmp_path, dump_protocol(design.as_protocol()))
    assert make_job(tmp_path, again).design == design
    assert [each.policy["latency_ms"] for each in design.candidates.values()] == [None]


def test_actions_pass_untouched_and_what_is_no_action_is_the_policys_failure(tmp_path):
    def later(answer):
        return lambda seen: answer if seen["raw"]["pair"][0] == 2 else [0, 0]

    answers = {"far": [0, 1e6], "nan": [0, np.nan], "short": [0], "huge": [0, 1e300]}
    campaign = run(tmp_path, {name: later(row) for name, row in answers.items()}, *BLIND)
    trials = {trial.candidate: trial for trial in campaign.ledger.trials.values()}
    assert column(campaign, trials.pop("far").number, "state")[3, 1] == 1e6
    for trial in trials.values():
        assert (trial.ending, trial.success) == ("unsafe_action", False)
        assert "total_reward" not in trial.metrics


def test_with_no_success_it_says_so_and_compares_reward(tmp_path):
    def quitter(seen):  # its few steps cost less than the others' eight
        return [np.nan if seen["raw"]["pair"][0] else 0, 0]

    def homing(seen):
        return [3 - seen["raw"]["x"][0], 0]

    functions = {"still": lab.still, "homing": homing, "quitter": quitter}
    results = Results(run(tmp_path, functions, *BLIND, "transport.kwargs.key=x", "blocks=20"))
    assert [figures.name for figures in results.candidates] == ["homing", "still", "quitter"]
    assert results.headline.startswith("homing beats still and quitter")
    assert "succe" not in results.verdict and "reports no success" in " ".join(results.caveats)
    assert results.trials["success"].isna().all() and results.trials["score"].isna().all()
    assert set(results.trials["status"]) == {"scored"}
    assert not any("success_rate" in row for row in results.tables["Candidates"])
    assert results.tables["Candidates"][0]["mean_reward"] == pytest.approx(0, abs=1e-5)
    quitting = results.tables["Candidates"][-1]
    assert quitting["broke_off"] == quitting["trials"] > 0
    assert [row["candidate"] for row in results.tables["Failures"]] == ["quitter"]
    assert "Wilson" not in methods(results) and "milestone" not in methods(results)
    assert advise(Store(tmp_path))["sweep"] == []
    with pytest.raises(InputError, match="no success to score"):
        words = ["score", "--trial=1", "--pass", "--reason=x", f"--store={tmp_path}"]
        CliRunner().invoke(app, words, catch_exceptions=False)


def test_rewards_are_given_for_each_level_of_a_factor(tmp_path):
    task = protocol(tmp_path, "{factors: {goal: [3, 5]}, blocks: 2}")
    overrides = task, "transport.kwargs.key=x", "transport.kwargs.seeds=one", "blocks=2"
    campaign = run(tmp_path, {"a": lab.still}, *BLIND, *overrides, "transport.starts=fixed")
    near, far = Results(campaign).tables["Reward by level"]
    assert (near["level"], far["level"]) == ("goal: 3", "goal: 5")
    assert near["mean_reward"] - far["mean_reward"] == pytest.approx(8 * 2)
    assert "Reward by level" in [table.title for table in details(Results(campaign))]


@pytest.mark.parametrize(
    ("overrides", "success", "steps"),
    [
        (["transport.kwargs.key=done", "transport.success=done"], True, 8),
        (["transport.kwargs.key=success", "transport.success_at=last_step"], False, 8),
        (["transport.success_at=last_step", "time_limit_s=0.3"], True, 3),
        ([f"transport.success={LAB}:past_two", "transport.stop_at_success=true"], True, 2),
    ],
    ids=str,
)
def test_what_counts_as_success(tmp_path, overrides, success, steps):
    (trial,) = run(tmp_path, {"a": lab.forward}, *BLIND, *overrides).ledger.trials.values()
    assert (trial.success, trial.metrics["frames"]) == (success, steps)


def test_a_trial_in_which_success_was_never_reported_waits_for_a_person(tmp_path):
    task = protocol(tmp_path, "scene: {kwargs: {key: another}}")
    trial = run(tmp_path, {"a": lab.forward}, *BLIND, task).ledger.last
    assert (trial.status, trial.success) == ("unscored", None) and "never reported" in trial.error


def test_a_scene_gives_options_arguments_and_milestones(tmp_path):
    task = protocol(
        tmp_path,
        """
        milestones: [on the way, there]
        scene: {milestones: [halfway]}
        first_seed: 5
        conditions:
          - {name: near}
          - {name: far, scene: {goal: 12}}
          - {name: weak, scene: {kwargs: {gain: 0}}}
        """,
    )
    trials = run(tmp_path, {"a": lab.forward}, *BLIND, task, "blocks=6").ledger.trials.values()
    assert sorted((trial.condition, trial.scene_seed, trial.reached) for trial in trials) == [
        (name, seed, reached)
        for name, reached in (("far", 1), ("near", 2), ("weak", 0))
        for seed in (5, 6)
    ]


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["transport.kwargs.seeds=ignored"], "ignores its seed.*transport.starts=random"),
        (["transport.kwargs.seeds=one"], "ignores its seed.*transport.starts=fixed"),
        (["transport.success=won"], r"won is no key .* \[halfway, is_success\]"),
        (["transport.kwargs.key=x", "endpoint=success"], "reports no success.*total_reward"),
        (["transport.kwargs.rate=null", "policy.latency_ms=50"], "Set transport.rate_hz"),
        (["transport.kwargs.key=x", "baseline=a", "margin=0.1"], "leave margin out"),
        (["policy.latency_ms=50"], "what holds action_0 is not known.*transport.hold=zero"),
        (["policy.latency_ms=50", "transport.hold=repeat"], "no value to repeat for action_0"),
        (["transport.kwargs.key=succeed", "endpoint=success"], "transport.success=succeed"),
        (["transport.rate_hz=5000"], "rate_hz must be from 1 to 1000"),
        (["policy.rate_hz=30"], "steps at 10 Hz"),
        (["transport.state=[speed]"], "speed is no array .* last.action, pair.0"),
        (["transport.kwargs.colour=red"], "cannot be run.*colour"),
        (["transport.id=Reacher-v5"], "either transport.id or transport.factory"),
    ],
    ids=lambda value: value[-1] if isinstance(value, list) else "",
)
def test_refusals_come_before_anything_is_stored(tmp_path, overrides, message):
    with pytest.raises(InputError, match=message):
        run(tmp_path / "store", {"a": lab.still}, *BLIND, *overrides)
    assert not list(tmp_path.glob("store/*/trials"))


def test_an_environment_that_ignores_its_seed_runs_once_that_is_declared(tmp_path):
    overrides = ["transport.kwargs.seeds=ignored", "transport.starts=random"]
    assert run(tmp_path, {"a": lab.forward}, *BLIND, *overrides).ledger.last.success


def test_under_latency_the_world_runs_on_with_the_holding_action(tmp_path):
    def ramp(seen):
        return [[0.1 * (row + 1), 0.7] for row in range(10)]

    overrides = [
        *(
            "policy.latency_ms=200",
            "strategy.execute_ticks=2",
            "candidates.on.strategy=naive_async",
        ),
        "transport.actions=[{name: push, hold: zero}, {name: grip, hold: repeat, start: 0}]",
    ]
    campaign = run(tmp_path, {"halting": ramp, "on": ramp}, *BLIND, *overrides)
    sent = {
        t.candidate: column(campaign, n, "state")[1:] for n, t in campaign.ledger.trials.items()
    }
    np.testing.assert_allclose(sent["halting"][:, 0], [0, 0, 0.1, 0.2, 0, 0, 0.1], atol=1e-6)
    np.testing.assert_allclose(sent["halting"][:, 1], [0, 0, *[0.7] * 5], atol=1e-6)
    np.testing.assert_allclose(sent["on"][:, 0], [0, 0, 0.1, 0.2, 0.3, 0.4, 0.3], atol=1e-6)


def test_a_picture_is_drawn_only_when_a_policy_asks_even_from_another_python(tmp_path):
    overrides = [f"transport.kwargs.notes={tmp_path}", f"policy.python={sys.executable}"]
    campaign = simulate(tmp_path, *BLIND, *named("glance"), "blocks=2", *overrides)
    assert column(campaign, 2, "state")[:, 1].tolist() == [0, 0, 0, 0, 75, 0, 0, 0]
    assert (tmp_path / "drawn").read_text() == ".."


def test_each_frame_of_a_video_shows_the_state_that_it_was_recorded_with(tmp_path):
    campaign = run(tmp_path, {"a": lab.still}, *SLIDER, "transport.state=[]")
    exported = CliRunner().invoke(app, ["export", str(tmp_path / "set"), f"--store={tmp_path}"])
    assert exported.exit_code == 0 and list(tmp_path.glob("set/data/*/*")), exported.output
    with av.open(campaign.trial_path(1) / "render.mp4") as video:
        levels = [frame.to_ndarray(format="rgb24").mean() for frame in video.decode(video=0)]
    np.testing.assert_allclose(levels, 25 * np.arange(8), atol=4)


@pytest.mark.parametrize("fault", ["crash", "hang", "raise"])
def test_an_environment_that_fails_voids_its_trial_and_is_started_again(tmp_path, fault):
    overrides = [f"transport.kwargs={{fault: {fault}, notes: {tmp_path}}}"]
    overrides += ["transport.timeouts.step_s=2"] if fault == "hang" else []
    campaign = run(tmp_path, {"a": lambda seen: [1, 13]}, *BLIND, *overrides)
    void, again = campaign.ledger.trials.values()
    assert (void.ending, void.status, again.success) == ("rig_fault", "void", True)
    assert void.scene_seed == again.scene_seed and "The environment" in void.error


def test_one_function_serves_the_workers_in_batches_and_a_failure_stays_in_its_trial(tmp_path):
    task = protocol(
        tmp_path, "conditions: [{name: a}, {name: b}, {name: c}, {name: d, instruction: back}]"
    )
    campaign = run(tmp_path, {"a": lab.together}, *BLIND, task, "blocks=12", "workers=3")
    sizes = set()
    for number, trial in campaign.ledger.trials.items():
        assert trial.ending == ("policy_error" if trial.condition == "d" else "timed_out")
        state = column(campaign, number, "state")
        assert state[0, 3] == np.random.default_rng(trial.scene_seed).uniform()
        sizes |= set(state[1:, 1])
    assert len(campaign.ledger.trials) == 12 and max(sizes) in (2, 3)


def test_worker_processes_give_the_trials_of_one(tmp_path):
    def rewards(workers):
        overrides = [*BLIND, *named("forward"), "blocks=3", f"workers={workers}"]
        return (
            Results(simulate(tmp_path / str(workers), *overrides)).trials["total_reward"].tolist()
        )

    assert rewards(2) == rewards(1)
