"""A gate against stored results."""

from pathlib import Path

import numpy as np
import pytest

import eva
from eva.publish.dataset.selection import usable
from eva.results.entrants import entrants, weights_names
from eva.store.store import Store
from tests.parts import lab
from tests.stores import make_job, quiet

GATE = ("margin=0.3", "endpoint=success")


class Pusher:
    """Gets to the end with the chance that its file holds."""

    def __init__(self, path):
        self.chance = float(Path(path).read_text())

    def reset(self, seed):
        self.reach = 1.0 if np.random.default_rng(seed).random() < self.chance else 0.25

    def __call__(self, observation):
        return [self.reach]


class Slider(lab.Slider):
    slip = 0.0

    @classmethod
    def declare(cls, settings):
        return super().declare(settings).model_copy(update={"copyable": True})

    def send(self, action):
        super().send(action - self.slip)


def judge(recording):
    return 2 * int(recording.states[-1, 0] > 0.9)


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, chance in {"old": 0.6, "new": 0.9}.items():
        Path(f"{name}.pt").write_text(str(chance))
    Path("slide.yaml").write_text(lab.PROTOCOL.replace("seed: 1", ""))

    def run(*overrides, rig=f"{__name__}.Slider"):
        keys = [f"transport._target_={rig}", "~transport.renderer", "~transport.noise"]
        keys += ["reset=function", f"reset.function={lab.HERE}:put_back", "strategy=sync"]
        keys += ["judge=function", f"judge.function={__name__}:judge", "judge.final=true"]
        keys += ["policy=function", f"policy.factory={__name__}:Pusher", "record.video=false"]
        job = make_job("store", "campaign=slide.yaml", "blocks=12", *keys, *overrides)
        end = lab.run_campaign(job, display := quiet())
        return eva.Results(end.campaign), " ".join(display.console.file.getvalue().split())

    return run


def policy(name):
    return f"candidates.{name}.policy.args.path={name}.pt"


def ran(results):
    return len(list(results.campaign.path.glob("trials/*")))


def test_it_gives_the_same_answer_in_half_the_trials(run):
    run(policy("old"), "name=night", "seed=3")
    gate, said = run(policy("new"), "name=night", "baseline=night/old", *GATE)
    assert "runs again" not in said
    assert not any("/" in name for name in weights_names([gate.campaign]).values())
    both, _ = run(policy("old"), policy("new"), "baseline=old", "seed=3", *GATE)
    assert gate.gate == both.gate == "pass"
    assert gate.contests[0].band == both.contests[0].band
    assert ran(gate) == ran(both) / 2 + 1
    assert "were taken from" in " ".join(gate.caveats) and not gate.campaign.damage()
    again, said = run(policy("new"), "name=night", "baseline=night/old", "blocks=2", *GATE)
    assert "have served 1 gate before" in said and ran(again) == 3
    assert len(usable(again.campaign)) == 3


@pytest.mark.long
@pytest.mark.parametrize("change", ["physics", "rig", "seed"])
def test_the_baseline_runs_again_where_it_would_not_repeat(run, monkeypatch, change):
    run(policy("old"), "name=night", "blocks=2", "seed=3")
    monkeypatch.setattr(Slider, "slip", 0.01 * (change == "physics"))
    rig = f"{lab.HERE if change == 'rig' else __name__}.Slider"
    seed = ["seed=4"] * (change == "seed")
    gate, said = run(policy("new"), "baseline=night/old", "blocks=2", *seed, *GATE, rig=rig)
    assert "runs again" in said and ran(gate) == 4


def test_other_weights_in_the_baselines_place_are_refused(run):
    run(policy("old"), "name=night", "blocks=1")
    Path("old.pt").write_text("0.1")
    for baseline, said in {
        "night/old": "Restore",
        "night/x": "no candidate",
        "a/b": "no campaign",
    }.items():
        with pytest.raises(eva.InputError, match=said):
            run(policy("new"), f"baseline={baseline}", *GATE)
    assert len(Store("store").campaigns()) == 1


def whatever_is_served():
    return lambda observation: [1.0]


def other_code(path):
    return lambda observation: [0.25]


def test_a_stored_label_does_not_vouch_for_what_answers_today(run):
    served, rig = f"policy.factory={__name__}:whatever_is_served", f"{lab.HERE}.Slider"
    run(served, "policy.label=v1", "name=night", "blocks=1", rig=rig)
    with pytest.raises(eva.InputError, match="cannot load the weights"):
        run(served, "policy.label=v2", "baseline=night/v1+sync", *GATE, rig=rig)


def test_other_code_around_the_same_weights_is_another_entrant(run):
    first, _ = run(policy("old"), "seed=3", "blocks=1")
    second, _ = run(policy("old"), "seed=3", "blocks=1", f"policy.factory={__name__}:other_code")
    assert len(entrants([first, second], {})) == 2
