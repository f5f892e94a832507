"""The same command resumes the same weights under the same settings, and nothing else does."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest

from eva.campaign.parallel import RigCopy, copy_settings
from eva.campaign.run import run_campaign
from eva.core import shipped
from eva.core.errors import EvaError, InputError
from eva.core.identity import Evidence, differences
from eva.core.values import PolicyInfo, Reply
from eva.design import compose
from eva.design.locked import Design
from eva.design.sweep import plan_jobs
from eva.results.results import Results
from eva.store import events
from eva.store.store import Store
from tests.configs import ROOT
from tests.stores import make_job, quiet

BRIEF = ("robot=piper_single", "time_limit_s=0.1", "record.video=false")


class Loaded:
    handshake = {}
    reach = 0.01

    def __init__(self, path: str = "", address: str = "", gain: float = 1):
        pass

    def connect(self, timeout_s):
        return PolicyInfo(identity=self.handshake)

    def reset(self, seed, timeout_s):
        pass

    def infer(self, request):
        return Reply(request.frame.state[None] + self.reach * (np.arange(7) == 0))

    def close(self):
        pass


@pytest.fixture(autouse=True)
def lab(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("conf/policy").mkdir(parents=True)
    text = f"defaults: [_base, _self_]\n_target_: {__name__}.Loaded\nrate_hz: 50\nlatency_ms: 0\n"
    Path("conf/policy/mine.yaml").write_text(text)


@pytest.fixture
def defaults(tmp_path, monkeypatch):
    """A copy of eva's own config files, to change as a new release would."""
    folder = shutil.copytree(shipped.shipped("conf"), tmp_path / "release")
    monkeypatch.setattr("eva.design.compose.shipped", lambda _: folder)
    return folder


def release(file, text):
    file.write_text(text)
    compose._KEPT.clear()  # no process outlives a release


def run(*overrides):
    display = quiet()
    end = run_campaign(make_job("runs", *BRIEF, *overrides), display)
    return end.campaign, display.console.file.getvalue()


@pytest.mark.parametrize("path", ["latest.pt", "checkpoint"])
def test_overwritten_weights_start_a_new_campaign(path):
    file = Path(path if "." in path else f"{path}/inner/model.bin")
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(b"one")
    line = ("policy=mine", f"policy.path={path}")
    first, _ = run(*line, "blocks=1")
    os.utime(file, (1, 1))
    assert run(*line, "blocks=2")[0].id == first.id
    file.write_bytes(b"two")
    with pytest.raises(InputError, match=r"identity differs in path\. Restore"):
        run(*line, "blocks=3", f"resume={first.id}")
    with pytest.raises(EvaError, match=r"\+async_blend: The policy has changed"):
        RigCopy().set_up(*copy_settings(make_job("runs", *BRIEF, *line), first))
    second, said = run(*line, "blocks=3")
    assert second.id != first.id and "So this is a new campaign" in said
    assert len(first.refresh().trials) == 2


@pytest.mark.parametrize(
    ("before", "after", "resumes"),
    [
        ({"checkpoint": "a", "pid": 1}, {"checkpoint": "a", "pid": 2}, True),
        ({"checkpoint": "a"}, {"checkpoint": "b"}, False),
        ({"server": {"started_at": 1}}, {"server": {"started_at": 2}}, True),
    ],
)
def test_a_restarted_server(monkeypatch, before, after, resumes):
    line = ("policy=mine", "policy.address=here")
    monkeypatch.setattr(Loaded, "handshake", before)
    first, _ = run(*line, "blocks=1")
    monkeypatch.setattr(Loaded, "handshake", after)
    second, _ = run(*line, "blocks=2")
    assert (second.id == first.id) == resumes
    assert not any("matched across a pause" in text for text in Results(second).caveats)


def test_what_identifies_weights():
    assert not differences({"start_time": 1, "uptime_s": 2}, {"start_time": 3, "uptime_s": 4})
    assert differences({"timesteps": 10, "transport": 1}, {"timesteps": 5}) == [
        "timesteps",
        "transport",
    ]
    assert Evidence({"policy": {"sha256": "a"}}, served=True).declared
    assert not Evidence({"dialect": "N1.7", "version": "1.2", "model": "pi0"}, served=True).declared


@pytest.mark.parametrize("policy", ["demo", "mine"])
def test_a_new_default_does_not_stop_a_campaign_and_it_keeps_the_old_one(defaults, policy):
    line = (f"policy={policy}", "strategy=ensemble")
    first, _ = run(*line, "blocks=1")
    decay = Design.of(first).candidates[f"{policy}+ensemble"].strategy["decay"]
    file = defaults / "strategy/ensemble.yaml"
    release(file, "_target_: eva.strategies.ensemble.Ensemble\ndecay: 3\nexecute_ticks: 2\n")
    built = []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            "eva.campaign.run.drive", lambda *parts: built.append(parts[2]._rollout.design)
        )
        second, said = run(*line, "blocks=2")
    assert second.id == first.id and "keeps the defaults" in said
    assert built[0].candidates[f"{policy}+ensemble"].strategy["decay"] == decay != 3
    assert run(*line, "blocks=2", "strategy.decay=3")[0].id != first.id


def test_a_new_default_is_not_taken_for_another_sections_key_of_that_name(defaults):
    Path("task.yaml").write_text(
        "instruction: wait\nmilestones: [done]\nstart_pose: {arm: [0, 0, 0, 0, 0, 0, 0]}\n"
        "candidates: {a: {policy: mine, strategy: {option: sync, execute_ticks: 3}}}\n"
    )
    base = defaults / "policy/_base.yaml"
    text = base.read_text()
    release(base, text.replace("execute_ticks:", "#").replace("start_pose:", "#"))
    first, _ = run("campaign=task.yaml", "operator=none", "blocks=1")
    first.log(events.Extended(blocks=2, block=2))
    release(base, text)
    assert run("campaign=task.yaml", "operator=none", "blocks=2")[0].id == first.id


def test_a_setting_that_the_user_gave_or_took_away_is_a_change():
    given = ("policy=mine", "strategy=ensemble", "strategy.decay=3")
    first, _ = run(*given, "blocks=1")
    assert run(*given[:2], "blocks=2")[0].id != first.id
    file = Path("conf/policy/mine.yaml")
    text = file.read_text()
    for edit in (f"{text}gain: 2", text):
        before = Store("runs").find()
        file.write_text(edit)
        assert run(*given[:2], "blocks=3", "name=conveyor")[0].id != before.id or edit == text
    assert len(Store("runs").campaigns()) == 3  # the last went back to the second


def test_a_near_miss_says_which_key_differs():
    first, _ = run("policy=mine", "blocks=1")
    first.log(events.Extended(blocks=5, block=2))
    said = run("policy=mine", "blocks=1", "guard.max_age_s=1")[1]
    assert f"({first.id}) is unfinished, but differs in rig.guard.max_age_s" in said


def test_the_recording_is_at_the_policys_rate():
    from eva.store.tables import read_table

    campaign, _ = run("policy=mine", "blocks=1", "time_limit_s=1", "control.rate_hz=100")
    times = read_table(campaign.trial_path(1), "frames")["time_s"].to_numpy()
    np.testing.assert_allclose(times, np.arange(50) / 50)


def test_an_unfinished_campaign_of_format_1_resumes_with_its_own_command():
    # Written by 0.1.0, and never to be made again.
    old = Store(shutil.copytree(ROOT / "tests/format_1_unfinished", "eva-runs")).find()
    (job,) = plan_jobs(old.header["command"].split()[2:], multirun=True)
    campaign = run_campaign(job, quiet()).campaign
    assert campaign.id == old.id and len(campaign.ledger.trials) == 6
    assert {trial.metrics["frames"] for trial in campaign.ledger.trials.values()} == {
        6
    }  # at 30 fps
    assert "max_overlap_ticks: null" in (campaign.path / "protocol.yaml").read_text()


def test_no_scene_is_staged_for_a_condition_before_its_trial(monkeypatch):
    from eva.transports.sim import SimTransport

    conditions = [{"name": f"c{n}", "scene": {"belt_speed": 0.1 + n / 1e4}} for n in range(500)]
    protocol = {"instruction": "x", "milestones": ["reach", "grasp", "lift"], "blocks": 1}
    protocol |= {"scene": {"task": "conveyor"}, "conditions": conditions}
    Path("many.yaml").write_text(json.dumps(protocol))
    staged, stage = [], SimTransport.stage
    monkeypatch.setattr(SimTransport, "stage", lambda *parts: staged.append(stage(*parts)))
    assert len(run("campaign=many.yaml")[0].ledger.trials) == 1
    assert len(staged) == 3  # on opening, for the warm-up, and for the trial
