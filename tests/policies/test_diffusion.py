"""Diffusion Policy, whose packages clash with eva's, is trained and run in its own environment."""

import json
import os
import subprocess
from importlib.util import find_spec

import pytest

from eva.core.errors import InputError
from eva.store.tables import read_table
from tests.configs import ROOT
from tests.stores import cli, simulate

PYTHON = ROOT / ".ci/tools/diffusion/bin/python"
RIG = ("robot=piper_single", "record.video=false", "blocks=1", "seed=1")
TRAIN = """
    -m lerobot.scripts.lerobot_train --dataset.repo_id=local/set --dataset.root=set --output_dir=dp
    --policy.push_to_hub=false --trackio.enable=false --policy.type=diffusion --policy.device=cpu
    --policy.horizon=8 --policy.n_action_steps=4 --policy.drop_n_last_frames=3
    --policy.down_dims=[16] --policy.diffusion_step_embed_dim=8 --policy.num_train_timesteps=4
    --batch_size=4 --num_workers=0 --steps=3
"""

pytestmark = pytest.mark.skipif(
    not (PYTHON.exists() and find_spec("lerobot")),
    reason="it needs the lerobot extra and a second environment: run .ci/diffusion",
)


def test_it_is_trained_and_evaluated_in_the_users_own_environment(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    simulate(tmp_path / "shown", *RIG, "strategy=rtc")
    export = cli("eva", "export", tmp_path / "set", f"--store={tmp_path / 'shown'}", "--no-cameras")
    assert export.returncode == 0, export.stderr
    trained = subprocess.run(
        [PYTHON, *TRAIN.split()],
        cwd=tmp_path,
        env=os.environ | {"HF_HOME": str(tmp_path / "cache")},
        capture_output=True,
        text=True,
    )
    assert trained.returncode == 0, trained.stderr[-3000:]
    checkpoint = tmp_path / "dp/checkpoints/last"
    config = json.loads((checkpoint / "pretrained_model/config.json").read_text())
    assert (config["type"], config["n_obs_steps"]) == ("diffusion", 2)

    # After three steps of training it asks for leaps, which the speed limit slows.
    run = (*RIG, "policy=lerobot", f"policy.path={checkpoint}", "policy.rate_hz=30")
    run += ("policy.latency_ms=0", "strategy=sync", "time_limit_s=0.4", "guard.max_jump_rad=7")
    campaign = simulate(tmp_path / "runs", *run, f"policy.python={PYTHON}")
    assert campaign.ledger.trials[1].ending == "timed_out"
    assert read_table(campaign.trial_path(1), "chunks")["arrival_tick"].to_pylist() == [0, 4, 8]

    with pytest.raises(InputError, match=r"diffusers.*Set policy\.python") as refusal:
        simulate(tmp_path / "runs", *run)
    assert "pip install" not in str(refusal.value)
