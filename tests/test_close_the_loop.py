import json
import subprocess
import sys

import pytest

from tests.configs import ROOT


def test_trials_become_a_dataset_then_checkpoints_then_candidates():
    pytest.importorskip("lerobot", reason="the lerobot extra is not installed")
    script = ROOT / "benchmarks/close_the_loop.py"
    command = [sys.executable, script, "--episodes=2", "--steps=4", "--blocks=1"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    results = json.loads(done.stdout)
    names = ["act/checkpoints/000002", "act/checkpoints/last"]
    assert results["episodes"] >= 1
    assert [(row["candidate"], row["trials"]) for row in results["candidates"]] == [
        (name, 1) for name in names
    ]
    assert [{pair["a"], pair["b"]} for pair in results["pairs"]] == [set(names)]
