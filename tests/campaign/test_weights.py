"""A campaign goes on by itself only on evidence that each candidate has the same weights."""

import json
from contextlib import contextmanager

import numpy as np
import pytest

from eva.campaign.executors import Serial
from eva.campaign.resuming import aim_resume
from eva.campaign.run import run_campaign
from eva.core.errors import InputError
from eva.core.replies import Replies
from eva.core.values import PolicyInfo, Reply
from eva.design.sweep import plan_jobs
from eva.results.results import Results
from eva.store.store import Store
from tests.stores import make_job, quiet

BRIEF = ("robot=piper_single", "time_limit_s=0.1", "record.video=false", "workers=1")
SERVED = {}  # by address: how far its model turns the first joint
NOISE = np.random.default_rng(0)


class Server:
    """It declares nothing, as a stock server does."""

    restarts = None  # a function of the address, asked at each reset

    def __init__(self, address: str, noise: float = 0):
        self.address, self.noise = address, noise

    def connect(self, timeout_s):
        return PolicyInfo()

    def reset(self, seed, timeout_s):
        return bool(seed and Server.restarts and Server.restarts(self.address))

    def infer(self, request):
        row = request.frame.state.copy()
        row[0] += SERVED[self.address] + self.noise * NOISE.normal()
        return Reply(row[None])

    def close(self):
        pass


@pytest.fixture(autouse=True)
def lab(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "conf/policy").mkdir(parents=True)
    text = f"defaults: [_base, _self_]\n_target_: {__name__}.Server\nrate_hz: 50\nlatency_ms: 0\n"
    (tmp_path / "conf/policy/served.yaml").write_text(f"{text}address: a\n")
    SERVED.update(a=0.02, b=-0.02)
    NOISE.bit_generator.state = np.random.default_rng(0).bit_generator.state


def run(*overrides, operator=None):
    display = quiet()
    end = run_campaign(make_job("runs", *BRIEF, "policy=served", *overrides), display, operator)
    return end.campaign, " ".join(display.console.file.getvalue().split())


def unmatched(campaign):
    return any("matched across a pause" in text for text in Results(campaign).caveats)


def test_the_stored_observation_is_asked_again_and_a_change_outweighs_a_label(monkeypatch):
    from eva.transports.sim import SimTransport

    first, _ = run("policy.label=v1", "blocks=1")
    observe = SimTransport.observe

    def moved(self):  # a real robot never stands quite where it stood
        seen = observe(self)
        return type(seen)(**vars(seen) | {"joints": seen.joints + 1e-3})

    monkeypatch.setattr(SimTransport, "observe", moved)
    assert run("policy.label=v1", "blocks=2")[0].id == first.id and not unmatched(first)
    SERVED["a"] = -0.05
    with pytest.raises(InputError, match="answers the stored observation differently"):
        run("policy.label=v1", "blocks=3", f"resume={first.id}")
    assert run("policy.label=v1", "blocks=3")[0].id != first.id


@pytest.mark.parametrize(("reach", "noise"), [(0.02, 0.001), (0.0, 0)])
def test_replies_that_vary_or_only_hold_need_a_persons_word(reach, noise):
    SERVED["a"] = reach
    first, _ = run(f"policy.noise={noise}", "blocks=1")
    with pytest.raises(InputError, match=f"add resume={first.id}"):
        run(f"policy.noise={noise}", "blocks=2")
    second, _ = run(f"policy.noise={noise}", "blocks=2", f"resume={first.id}")
    assert len(second.ledger.trials) == 2 and unmatched(second)


def test_a_label_vouches_for_a_stochastic_policy_until_its_replies_shift():
    line = ("policy.noise=0.001", "policy.label=v1")
    first, _ = run(*line, "blocks=1")
    assert run(*line, "blocks=2")[0].id == first.id
    SERVED["a"] += 0.005
    with pytest.raises(InputError, match="have shifted"):
        run(*line, "blocks=3")


@pytest.mark.parametrize("unchanged", [True, False])
def test_an_operator_is_asked_without_a_name(unchanged):
    class Person:
        def confirm(self, question):
            asked.append(question)
            return unchanged or question.startswith("Resume")

        @contextmanager
        def attend(self, runner, campaign, schedule):
            yield Serial(runner, campaign, lambda plan: runner.prepare(plan, lambda: None))

    asked = []
    first, _ = run("policy.noise=0.001", "blocks=1")
    second, _ = run("policy.noise=0.001", "blocks=2", operator=Person())
    assert (second.id == first.id) == unchanged and "weights unchanged?" in asked[-1]


def test_servers_on_each_others_ports_are_refused():
    run("policy.address=a,b", "blocks=1")
    SERVED.update(a=-0.02, b=0.02)
    with pytest.raises(InputError, match="a and b have changed places"):
        run("policy.address=a,b", "blocks=2")
    assert len(Store("runs").campaigns()) == 1


def test_no_trial_counts_once_they_have_swapped_in_mid_campaign(monkeypatch):
    resets = []

    def restarts(address):
        resets.append(address)
        if len(resets) == 3:
            SERVED.update(a=-0.02, b=0.02)
        return len(resets) == 1 or len(resets) >= 3  # the first comes back as it was

    monkeypatch.setattr(Server, "restarts", restarts)
    trials = run("policy.address=a,b", "blocks=4")[0].ledger.trials.values()
    assert [trial.ending for trial in trials] == ["timed_out"] + ["policy_lost"] * 3


def test_two_candidates_that_reply_alike_are_named_unless_they_are_meant_to():
    SERVED["b"] = SERVED["a"]
    assert "a and b give the same reply" in run("policy.address=a,b", "blocks=1")[1]
    assert "same reply" not in run("policy.latency_ms=0,20", "blocks=1")[1]


def test_a_campaign_from_before_the_probe_goes_on_by_name_and_then_by_itself():
    first, _ = run("blocks=1")
    lines = [json.loads(line) for line in first.log_path.read_text().splitlines()]
    first.log_path.write_text("".join(f"{json.dumps(e)}\n" for e in lines if "replies" not in e))
    (first.path / "probe.msgpack").unlink()
    with pytest.raises(InputError, match=f"add resume={first.id}"):
        run("blocks=2")
    run("blocks=2", f"resume={first.id}")
    assert run("blocks=3")[0].id == first.id


def test_in_a_sweep_a_named_campaign_is_for_the_job_that_it_fits():
    campaign, _ = run("blocks=1", "seed=2")
    line = [*BRIEF, "policy=served", "store=runs", "seed=1,2,3", f"resume={campaign.id}"]
    jobs = aim_resume(plan_jobs(line, multirun=True))
    assert [job.options.resume for job in jobs] == ["auto", campaign.id, "auto"]


def test_one_stochastic_policy_is_seldom_called_shifted():
    def samples(shift):
        return Replies(tuple(map(tuple, shift + NOISE.normal(size=(10, 56)))), True)

    assert {samples(0).against(samples(0)) for _ in range(20)} == {"unclear"}
    assert {samples(0).against(samples(1)) for _ in range(5)} == {"shifted"}
