"""Models that take turns in memory."""

import sys
from types import SimpleNamespace

import pytest

from eva.campaign.run import run_campaign
from eva.core.errors import EvaError
from eva.operator.evaluate import Evaluator
from eva.results.results import Results
from eva.rollout import candidates
from eva.rollout.rollout import Rollout
from tests.consoles.people import Person
from tests.stores import make_job, quiet, simulate
from tests.transports.nodes import eventually

MODELS = """
import pathlib, weakref
import numpy as np
alive, most, loads, retrained = weakref.WeakSet(), [0], [], set()

class Model:
    def __init__(self, n):
        self.identity = f"{n} {n in retrained and n in loads}"
        self.n, self.itself = n, self
        alive.add(self)
        loads.append(n)
        pathlib.Path(__file__).with_name("last").write_text(str(n))
        most[0] = max(most[0], len(alive))

    def __call__(self, observation):
        return np.tile(observation["state"] + self.n / 1000, (10, 1))
"""
SIX = (
    *("policy=function", "policy.factory=turn_takers:Model", "policy.args.n=range(6)"),
    *("policy.rate_hz=30", "policy.latency_ms=0", "time_limit_s=0.2", "record.video=false"),
    *("goal=select", "trials=16", "seed=1"),
)


@pytest.fixture
def models(tmp_path, monkeypatch):
    (tmp_path / "turn_takers.py").write_text(MODELS)
    monkeypatch.syspath_prepend(tmp_path)
    yield __import__("turn_takers")
    del sys.modules["turn_takers"]


def test_a_selection_keeps_four_models(tmp_path, models):
    results = Results(simulate(tmp_path / "store", *SIX))
    assert (results.over, results.trial_count, models.most[0]) == (True, 16, 4)
    assert models.loads[:6] == [*range(6)] and len(models.loads) > 6


def test_a_model_that_has_changed_since_it_was_last_loaded_never_runs(tmp_path, models):
    models.retrained.update(range(6))
    with pytest.raises(EvaError, match="in a row were void"):
        simulate(tmp_path / "store", *SIX, "policy.keep_loaded=1")


def test_an_operator_waits_as_long_for_every_candidate(tmp_path, models, monkeypatch):
    slept = []

    def now():  # model n takes n + 1 seconds to load
        return sum(slept) + sum(n + 1 for n in models.loads)

    monkeypatch.setattr(candidates, "time", SimpleNamespace(monotonic=now, sleep=slept.append))
    with Rollout.of(make_job(tmp_path, *SIX)) as rollout:
        loaded, waits = rollout.candidates, []
        for client in loaded.policies:
            rollout.warm_up(client)
        for name, block in zip("50031", [loaded.clients] * 5, strict=True):
            began = now()
            loaded.load_blindly(name, block)
            waits.append(now() - began)
        assert waits == [7.5] * 5
        loaded.load_blindly("1", [*"1245"])  # they fit, so all load now and nobody waits again
        began = now()
        for name in "245":
            loaded.load_blindly(name, [*"1245"])
        assert now() == began


def test_a_model_loads_before_its_operator_may_start(tmp_path, models):
    person = Person()
    job = make_job(tmp_path, *SIX, "operator=terminal", "policy.keep_loaded=1", "policy.args.n=0,1")

    def script():
        eventually(lambda: any(view.actions for view in person.seen), 300)  # after pre-flight
        person.does("Home the robot")
        person.sees("setup")
        (campaign,) = job.store.campaigns()
        # Pre-flight ended with the other one loaded.
        assert (tmp_path / "last").read_text() == campaign.ledger.blocks[0].candidates[0] == "0"
        person.leave()

    operator = Evaluator(person, job)
    assert person.attend(lambda: run_campaign(job, quiet(), operator), script).paused
