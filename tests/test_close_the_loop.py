import json
import subprocess
import sys

import pytest

from tests.configs import ROOT


def test_a_policys_rollouts_join_its_demonstrations_and_train_the_next():
    pytest.importorskip("lerobot", reason="the lerobot extra is not installed")
    sizes = ["--demonstrations=2", "--steps=2", "--rollouts=1", "--every-rollout", "--blocks=1"]
    command = [sys.executable, ROOT / "benchmarks/retrain_act.py", *sizes]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    results = json.loads(done.stdout)
    names = ["first/checkpoints/last", "second/checkpoints/last"]
    assert results["episodes"]["both"] == results["episodes"]["demos"] + 1
    assert [row["trials"] for row in results["candidates"]] == [2, 1, 1, 1]
    assert [{pair["a"], pair["b"]} for pair in results["pairs"]] == [set(names)]
