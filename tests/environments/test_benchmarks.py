"""Other people's environments, each against a loop with no eva in it."""

import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from ctypes.util import find_library

import numpy as np
import pytest
from typer.testing import CliRunner

import eva
from benchmarks import bare_loops
from dashboards.links import PAGES
from eva.cli.env import env
from eva.cli.main import app
from eva.core.errors import EvaError, InputError
from eva.design.protocol import Protocol
from eva.design.protocol_file import read_protocol
from eva.results.results import Results
from eva.store.store import Store
from eva.store.tables import matrix, read_parquet
from tests.configs import BENCHMARKS, ROOT
from tests.dashboards.test_pages import player, visit  # noqa: F401
from tests.environments.test_gym import protocol, run
from tests.stores import make_job, simulate

gymnasium = pytest.importorskip("gymnasium", reason="the gym extra is not installed")

BLIND = "record.video=false"


def episodes(campaign):
    trials = sorted(campaign.ledger.trials.values(), key=lambda trial: trial.scene_seed)
    return [[t.metrics["total_reward"], bool(t.success), t.metrics["frames"]] for t in trials]


def test_cart_pole_takes_discrete_actions_and_refuses_others(tmp_path):
    def lean(raw, _=None):
        return int(raw[2] + raw[3] > 0)

    functions = {"lean": lambda seen: lean(seen["raw"]), "half": lambda _: 0.5, "two": lambda _: 2}
    campaign = run(tmp_path, functions, "transport=gym", "transport.id=CartPole-v1", BLIND)
    trials = {trial.candidate: trial for trial in campaign.ledger.trials.values()}
    good = trials.pop("lean")
    bare = bare_loops.play(gymnasium.make("CartPole-v1"), lean, good.scene_seed)
    assert good.metrics["total_reward"] == bare[0] > 50
    assert good.metrics["seam_step_rad"] is good.metrics["inner_step_rad"] is None
    assert all("whole numbers from 0 to 1" in trial.error for trial in trials.values())


@pytest.mark.skipif(not find_library("EGL"), reason="MuJoCo has no EGL library to draw with")
def test_reacher_reaches_every_view(tmp_path, visit):  # noqa: F811
    sizes = ["transport.kwargs={width: 32, height: 32}", "transport.max_steps=4"]
    results = eva.evaluate(
        {"rest": bare_loops.rest, "spin": lambda _: [0.25, -3]},
        transport="gym",
        blocks=1,
        store=tmp_path,
        overrides=["transport.id=Reacher-v5", *sizes],
    )
    spin = results.trials.set_index("candidate").loc["spin"]
    reacher = gymnasium.make("Reacher-v5", max_episode_steps=4)
    bare = bare_loops.play(reacher, lambda *_: np.float32([0.25, -3]), int(spin["scene_seed"]))
    assert spin["total_reward"] == bare[0]

    dataset = results.campaign.views / "dataset"
    actions = [matrix(read_parquet(path)["action"]) for path in dataset.glob("data/*/*.parquet")]
    assert sorted(np.concatenate(actions).tolist()) == [[0, 0]] * 4 + [[0.25, -3]] * 4
    assert list(dataset.glob("videos/observation.images.render/*/*.mp4"))
    with closing(sqlite3.connect(tmp_path / "mlflow.db")) as mlflow:
        logged = mlflow.execute("select key, value from metrics").fetchall()
    assert {("total_reward", bare[0]), ("mean_reward", bare[0])} <= set(logged)
    assert not [key for key, _ in logged if "success" in key or key.endswith("_score")]

    page = tmp_path / "report.html"
    for flags in ([], ["--json"], [f"--html={page}"]):
        shown = CliRunner().invoke(app, ["report", f"--store={tmp_path}", *flags])
        assert shown.exit_code == 0 and "  0 of 1" not in shown.output, shown.output
    assert "reports no success" in page.read_text(encoding="utf-8")
    for name in PAGES:
        visit(name)
    tiles = player(visit("side_by_side"))["tiles"]
    assert f"reward {bare[0]:.4g}" in [tile["outcome"] for tile in tiles]


@pytest.mark.parametrize("transport", ["pusht", "pusht_quick"])
def test_pusht_gives_a_bare_loops_rewards(tmp_path, python_of, transport):
    """Its policy steers by the picture, so that must be gym-pusht's own too."""
    python, overrides = python_of("pusht"), ["campaign=pusht", "blocks=2", "transport.max_steps=40"]
    overrides.append(f"transport={transport}")
    bare = bare_loops.call(python, "pusht", [1000, 1001], 40)
    assert episodes(run(tmp_path, {"a": bare_loops.Circling()}, *overrides)) == bare
    assert bare[0][0] or bare[1][0]


def test_meta_worlds_expert_gives_what_it_gives_in_a_bare_loop(tmp_path, python_of):
    python = python_of("metaworld")
    task = protocol(tmp_path, "{instruction: Reach a goal position, first_seed: 0, blocks: 3}")
    expert = ["policy=function", "policy.factory=benchmarks.bare_loops:experts"]
    campaign = simulate(
        tmp_path, task, "transport=metaworld", *expert, f"policy.python={python}", BLIND
    )
    bare = list(bare_loops.call(python, "metaworld", {"reach-v3": [0, 1, 2]}).values())
    assert episodes(campaign) == bare and all(success for _, success, _ in bare)
    assert Results(campaign).design.rig.identity["mujoco"] == "3.3.0"


def test_lerobots_env_server_gives_a_bare_loops_rewards(tmp_path, python_of):
    pytest.importorskip("lerobot", reason="the lerobot extra is not installed")
    isolated = ["unshare", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    if not shutil.which("unshare") or subprocess.run([*isolated, "true"]).returncode:
        pytest.skip("it needs a network namespace of its own, and so root and iproute2")
    bare = bare_loops.call(python_of("pusht"), "pusht", [1000, 1001], 20)
    command = [*isolated, sys.executable, "-m", "tests.environments.served", tmp_path]
    subprocess.run(command, cwd=ROOT, check=True)
    campaign = Store(tmp_path / "store").find()
    np.testing.assert_allclose(episodes(campaign), bare, rtol=1e-6)
    assert {trial.instruction for trial in campaign.ledger.trials.values()} == {"push the T"}


@pytest.mark.parametrize("name", BENCHMARKS)
def test_a_benchmarks_budget_runs_each_start_once(name, tmp_path, monkeypatch):
    values = read_protocol(ROOT / "campaigns" / f"{name}.yaml").values
    tasks = Protocol(**{"instruction": "its own", **values}).tasks()
    worded = [task.instruction for task in tasks.values() if task.instruction != "its own"]
    assert int(values["blocks"]) == (500 if len(tasks) == 1 else 50 * len(tasks))
    assert len({*worded}) == len(worded)
    monkeypatch.setenv("EVA_ENVIRONMENTS", str(tmp_path))
    with pytest.raises(InputError, match=f"Run `eva env install {name.partition('_')[0]}"):
        make_job(tmp_path, f"campaign={name}", "policy=openpi")


def test_an_install_that_fails_counts_for_nothing(tmp_path, monkeypatch):
    for key, value in {"EVA_ENVIRONMENTS": tmp_path, "UV_OFFLINE": 1, "UV_NO_CACHE": 1}.items():
        monkeypatch.setenv(key, str(value))
    with pytest.raises(EvaError, match="uv failed"):
        env("install", "pusht")
    assert "pusht               not installed" in CliRunner().invoke(app, ["env", "list"]).output
    with pytest.raises(InputError, match="Did you mean pusht"):
        env("install", "push_t")
