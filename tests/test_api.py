import gc
import logging
import os
import re
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import eva
from eva.core.errors import EvaError, PolicyLost
from eva.core.values import PolicyInfo, Reply
from eva.publish.report import provenance
from eva.store.store import Store
from eva.store.tables import read_table
from tests.configs import ROOT
from tests.stores import simulate

QUICK = {"blocks": 2, "time_limit_s": 0.3, "seed": 1, "robot": "piper_single", "workers": 1}
QUICK |= {"record": {"video": False}, "mlflow": {"uri": "none"}}
RATE = ["policy.rate_hz=30"]


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("EVA_STORE", raising=False)
    monkeypatch.setattr(sys, "path", list(sys.path))


def evaluate(candidates, **keys):
    return eva.evaluate(candidates, **{"overrides": RATE, **QUICK, **keys})


def hold(observation):
    return observation["state"]


class Still:
    def connect(self, timeout_s):
        return PolicyInfo()

    def reset(self, seed, timeout_s):
        pass

    def infer(self, request):
        return Reply(np.tile(request.frame.state, (5, 1)))

    def close(self):
        pass


class Tensor:
    """Has what eva uses of torch's."""

    def __init__(self, values):
        self.values = values

    detach = cpu = double = lambda self: self

    def numpy(self):
        return self.values


def test_each_kind_of_candidate_and_of_answer_runs_in_one_campaign():
    seen, seeds = [], []

    def chunk(observation):
        seen.append(observation)
        return [observation["state"].tolist()] * 4

    chunk.reset = lambda seed: seeds.append(seed)
    candidates = {
        "row": hold,
        "list v0.1": chunk,
        "tensor": {"policy": lambda o: Tensor(o["state"][None, None]), "strategy": "sync"},
        "object": Still(),
        "demo": {"policy.latency_ms": 0},
    }
    results = evaluate(candidates, name="a, ${b}", instruction="it's [so]")
    trials = results.trials
    assert dict(trials["candidate"].value_counts()) == dict.fromkeys(candidates, 2)
    assert set(trials["ending"]) == {"timed_out"} and set(trials["starved_ticks"]) == {0}
    assert set(trials[trials["candidate"] == "tensor"]["strategy"]) == {"sync"}
    assert seen[0]["instruction"] == "it's [so]" and seen[0]["images"]["cam_high"].ndim == 3
    assert set(trials[trials["candidate"] == "list v0.1"]["seed"]) <= set(seeds)
    assert len(results.pairs) == 10 and results.pairs == eva.load("a, ${b}").pairs
    repeat = provenance.repeat(results)  # no command can name these objects
    assert "Call eva.evaluate" in repeat.note and "eva-campaign" not in repr(repeat)


@pytest.mark.parametrize(
    ("candidates", "keys", "words"),
    [
        ({"a": 3}, {}, "Give a function"),
        ([hold], {}, "Name each candidate"),
        ({"a": {"robot": "ur5e"}}, {}, "no candidate's key"),
        ({"a": hold}, {"blcks": 3}, "Did you mean blocks"),
        ({"a": hold}, {"blocks": object()}, "Give a number"),
        ({"a": hold}, {"overrides": []}, "policy.rate_hz"),
        ({"a": hold}, {"overrides": "policy.rate_hz=30"}, "is a list"),
        ({"a": hold}, {"overrides": [*RATE, "strategy=sync,rtc"]}, "named and swept"),
        ({"a": lambda o: [1, 2]}, {}, r"shape \(1, 2\)"),
        ({"a": {"policy": "function", "policy.function": "no.such:thing"}}, {}, "No module"),
    ],
)
def test_bad_input_raises_before_anything_is_stored(candidates, keys, words):
    with pytest.raises(eva.InputError, match=words):
        evaluate(candidates, **keys)
    assert Store().campaigns() == []


def interrupted_once(weights, at=17):
    calls = 0

    def act(observation):
        nonlocal calls
        calls += 1
        if calls == at:
            os.kill(os.getpid(), signal.SIGINT)
        return observation["state"] + weights[0]

    return act


def test_ctrl_c_pauses_and_raises_and_only_the_same_weights_resume(capsys, request):
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    weights = np.full(1, 1e-3)
    for name, change, campaigns in (("same", 0, 1), ("trained", 0.05, 3)):
        act = interrupted_once(weights)
        with pytest.raises(KeyboardInterrupt, match="Paused"):
            evaluate({"a": act}, name=name)
        weights += change
        assert list(evaluate({"a": act}, name=name).trials["status"]).count("scored") == 2
        assert len(Store().campaigns()) == campaigns
    assert "answers the stored observation differently" in capsys.readouterr().err


def test_another_pause_raises():
    calls = []

    def lost(observation):
        calls.append(1)
        if len(calls) > 2:
            raise PolicyLost("Gone.")
        return observation["state"]

    with pytest.raises(EvaError, match="3 trials in a row were void"):
        evaluate({"a": lost})


def test_it_leaves_its_host_alone_inside_hydra_with_an_mlflow_run_and_in_a_thread(
    tmp_path, add_mlflow_database
):
    import hydra
    import mlflow

    def state():
        handlers = [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)]
        root = logging.getLogger()
        collector = gc.isenabled(), gc.get_freeze_count() > 1000, sys.getswitchinterval()
        tracking = mlflow.get_tracking_uri(), mlflow.active_run().info.run_id
        return handlers, root.level, root.handlers[:], collector, Path.cwd(), tracking

    def act(observation):
        during.add(signal.getsignal(signal.SIGTERM))
        return observation["state"]

    during, uri = set(), f"sqlite:///{add_mlflow_database(tmp_path / 'mlflow.db')}"
    with hydra.initialize_config_dir(str(tmp_path), version_base=None):
        mlflow.set_tracking_uri(uri)
        try:
            with mlflow.start_run(experiment_id="0") as run:
                before = state()
                first = evaluate({"a": act}, mlflow={"uri": uri})
                assert state() == before and during == {signal.getsignal(signal.SIGTERM)}
                second = ThreadPoolExecutor(1).submit(evaluate, {"a": hold}).result()
                assert mlflow.get_run(run.info.run_id).data.metrics == {}
            assert len(mlflow.search_runs(search_all_experiments=True)) == 5
        finally:
            mlflow.set_tracking_uri(None)
        assert hydra.compose(overrides=["+mine=1"]) == {"mine": 1}
    assert first.campaign.id != second.campaign.id and len(second.trials) == 2


def test_importing_eva_loads_nothing_heavy():
    script = "import sys, eva; print(sorted({'numpy', 'pydantic', 'hydra'} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"


LAB = """
import sys
import numpy as np

def load(path, gain):
    offset = np.load(path) * gain
    def act(observation):
        print("noise")
        assert observation["images"]["cam_high"].ndim == 3
        return [observation["state"] + offset] * 3
    return act
"""


@pytest.mark.parametrize("python", [None, ROOT / ".ci/tools/ros1"], ids=["here", "no eva there"])
def test_a_factory_in_the_working_directory_runs_and_its_files_identify_it(tmp_path, python):
    if python and not python.exists():
        pytest.skip("the Python 3.8 environment is not installed: run .ci/ros")
    Path("lab_model.py").write_text(LAB)
    np.save("w.npy", np.eye(7)[0])
    line = "policy=function policy.factory=lab_model:load policy.args.path=w.npy "
    line += f"policy.args.gain=0.01 policy.python={python or 'null'} robot=piper_single "
    line += "policy.rate_hz=30 time_limit_s=0.2 record.video=false"
    first = simulate("runs", *line.split(), "blocks=1")
    assert read_table(first.trial_path(1), "commands")["command"][0][0].as_py() != 0
    assert simulate("runs", *line.split(), "blocks=2").id == first.id
    np.save("w.npy", -np.eye(7)[0])
    assert simulate("runs", *line.split(), "blocks=3").id != first.id


def test_drawing_is_not_charged_as_latency(monkeypatch):
    now = [0.0]

    def draw(*_):
        now[0] += 1
        return np.zeros((2, 2, 3), np.uint8)

    def look(observation):
        now[0] += 0.01
        return observation["state"] + observation["images"]["cam_high"].max()

    monkeypatch.setattr("eva.transports.sim.SimTransport._draw", draw)
    clock = type("time", (), {"monotonic": lambda: now[0]})
    monkeypatch.setattr("eva.runtime.policy_client.time", clock)
    trials = evaluate({"a": {"policy": look, "policy.latency_ms": None}}).trials
    assert list(trials["latency_ms"]) == pytest.approx([10, 10])


def test_the_training_script_evaluates_each_epoch():
    quick = ["--epochs=2", "--blocks=1", "time_limit_s=2", "mlflow.uri=none"]
    argv = [sys.executable, ROOT / "examples/train_and_evaluate.py", *quick]
    done = subprocess.run(argv, capture_output=True, text=True)
    losses = [float(loss) for loss in re.findall(r"loss (\S+),", done.stdout)]
    assert len(losses) == 2 and losses[1] <= losses[0], done.stderr
    assert [campaign.name for campaign in Store().campaigns()][:2] == ["epoch 2", "epoch 1"]


@pytest.mark.long
def test_the_notebook_runs_and_shows_its_verdict(tmp_path, monkeypatch):
    import nbformat
    from nbclient import NotebookClient

    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    notebook = nbformat.read(ROOT / "examples/notebook.ipynb", 4)
    NotebookClient(notebook, resources={"metadata": {"path": str(tmp_path)}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    pages = [
        output.data["text/html"] for output in outputs if output.output_type == "execute_result"
    ]
    assert "Use demo" in pages[0] and eva.load().pairs[0]["winner"] == "demo"
