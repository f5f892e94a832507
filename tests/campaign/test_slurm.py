import os
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace

import pytest

from eva.campaign.slurm import _work
from eva.resets.scene import FreshScene
from eva.store.store import Store
from tests.campaign.test_runner import QUICK, outcomes
from tests.stores import simulate

# With one job at a time, the second is cancelled while the first runs. eva is started as if from
# inside another job, by a user whose squeue hides most jobs.
CANCEL_ONE = """
SLURM_CPU_BIND=mask_cpu:0xF000000000000000 SLURM_MEM_PER_NODE=900000 SQUEUE_NAMES=mine "$@" &
until job=$(squeue --array --noheader --format=%i | grep _1$); do
    kill -0 $! || exit
    sleep 0.1
done
scancel "$job" && echo cancelled
wait $!
"""


class KeyedScene(FreshScene):
    def __init__(self, simulator, body, api_key: str):
        assert api_key.endswith("456")
        super().__init__(simulator, body)


def on_a_node(folder):
    """What to put before a command, for it to find a Slurm of its own."""
    if not find_spec("submitit"):
        pytest.skip("needs the slurm extra")
    if not shutil.which("slurmctld"):
        pytest.skip("needs slurmctld, slurmd and munge")
    if os.geteuid() != 0:
        pytest.skip("a Slurm in namespaces of its own needs root")
    unshare = ["unshare", "-nup", "--kill-child", "--mount-proc", "sh"]
    return [*unshare, Path(__file__).with_name("slurm_node.sh"), folder]


def test_a_cancelled_job_runs_again_and_the_result_is_the_local_one(tmp_path):
    overrides = (*QUICK, "blocks=4", "mlflow.uri=none")
    campaign = [Path(sys.executable).with_name("eva-campaign"), "-m", *overrides, "executor=slurm"]
    campaign += ["workers=1", "slurm.blocks_per_job=2", f"store={tmp_path / 'slurm'}"]
    campaign += [f"reset._target_={__name__}.KeyedScene", "reset.api_key=MADEUP123456"]
    done = subprocess.run(
        [*on_a_node(tmp_path), "sh", "-c", CANCEL_ONE, "sh", *campaign],
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0 and "cancelled" in done.stdout, done.stderr
    found = Store(tmp_path / "slurm").find()
    assert outcomes(found) == outcomes(simulate(tmp_path / "local", *overrides))
    assert len(list(found.path.glob("slurm/*_submission.sh"))) == 2
    files = [path for path in found.path.rglob("*") if path.is_file()]
    assert not [path for path in files if b"MADEUP123456" in path.read_bytes()]


@pytest.mark.long
def test_a_selection_is_the_local_one(tmp_path):
    overrides = ("policy.latency_ms=0,100,400", "goal=select", "trials=8", "seed=1")
    overrides += ("time_limit_s=3", "record.video=false", "mlflow.uri=none")
    campaign = [Path(sys.executable).with_name("eva-campaign"), "-m", *overrides, "executor=slurm"]
    campaign += ["workers=1", f"store={tmp_path / 'slurm'}"]
    done = subprocess.run([*on_a_node(tmp_path), *campaign], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    found = outcomes(Store(tmp_path / "slurm").find())
    assert found == outcomes(simulate(tmp_path / "local", *overrides)) and len(found) == 8


def test_a_job_that_was_pre_empted_goes_on_where_it_was(tmp_path, monkeypatch):
    ran, batch = [], [(plan, tmp_path / f"{plan}.json") for plan in "ab"]
    batch[0][1].write_text("{}")
    rig = SimpleNamespace(set_up=lambda secrets: None, run=lambda plan, folder: ran.append(plan))
    monkeypatch.setattr("eva.campaign.slurm.RigCopy", lambda: rig)
    monkeypatch.setattr("eva.campaign.slurm.packed", str)
    _work((), batch)
    assert (ran, batch[0][1].read_text(), batch[1][1].exists()) == (["b"], "{}", True)
