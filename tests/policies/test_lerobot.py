import contextlib
import os
import shutil
import subprocess
import sys
import time
from dataclasses import replace

import numpy as np
import psutil
import pytest

from eva.core import hosted_part
from eva.core.errors import InputError, PolicyError, PolicyLost
from eva.core.hosting import HostedError
from eva.core.values import Frame, Request
from eva.episodes.dataset import Episode
from eva.runtime.policy_client import make_policy
from eva.store import events
from eva.store.store import Store
from eva.store.tables import read_table
from tests.configs import load_robot, option
from tests.episodes.datasets import CAMERA, paint, painted
from tests.stores import cli, simulate

pytest.importorskip("lerobot", reason="the lerobot extra is not installed")

from eva.node.hosts.checkpoint import Model
from tests.policies import checkpoints

FRAME = Frame(np.full(7, 0.1), {"cam_high": paint(1, 1), "cam_wrist": paint(2, 40)})
REQUEST = Request("pick it up", FRAME, 120)
MEAN = checkpoints.MEAN.numpy()
CAMPAIGN = ("robot=piper_single", "policy=lerobot", "policy.rate_hz=30", "strategy=rtc")


class SameProcess(Model):
    """Saves the ten seconds in which each new process imports torch."""

    ended = False

    def __init__(self, target, python, variables):
        pass

    def call(self, method, *arguments, timeout_s):
        try:
            return getattr(self, method)(*arguments)
        except Exception as error:
            raise HostedError.of(error) from error

    def close(self):
        pass


@pytest.fixture(autouse=True)
def offline(monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("OMP_NUM_THREADS", "1")


@pytest.fixture
def quick(monkeypatch):
    monkeypatch.setattr(hosted_part, "Hosted", SameProcess)


@pytest.fixture(scope="module")
def act(tmp_path_factory):
    return checkpoints.act(tmp_path_factory.mktemp("step") / "pretrained_model")


@pytest.fixture(scope="module")
def flow(tmp_path_factory):
    return checkpoints.smolvla(tmp_path_factory.mktemp("flow"))


def make(path, robot="piper_single", **settings):
    config = option("policy", "lerobot", f"policy.path={path}", "policy.rate_hz=30") | settings
    return make_policy(config, load_robot(robot))[0]


def connected(path, **settings):
    policy = make(path, **settings)
    return policy, policy.connect(1)


def sample(policy, request=REQUEST, seed=0):
    policy.reset(seed, 120)
    return policy.infer(request)


def test_act_gives_its_whole_chunk_in_the_datasets_units(act, quick):
    policy, info = connected(act)
    rows = sample(policy).rows
    assert (rows.shape, info.rtc, info.history) == ((checkpoints.HORIZON, 7), False, ())
    assert info.execute_ticks == 1  # its n_action_steps
    assert abs(rows - MEAN).max() < 5 * checkpoints.STD


@pytest.mark.parametrize("kind", ["act", "vqbet"])
@pytest.mark.filterwarnings("ignore:To evaluate in the environment")
def test_a_batch_gives_each_request_its_own_answer(act, quick, tmp_path, kind):
    policy, info = connected(act if kind == "act" else checkpoints.vqbet(tmp_path))
    policy._host.process._config.bet_softmax_temperature = 1e-6  # so that VQ-BeT draws nothing
    frames = [Frame(MEAN + 0.005 * i, {"cam_high": paint(i % 2, 9 * i)}) for i in range(6)]
    requests = [
        Request("", frames[i], 1, tuple(frames[i + 1 :][: len(info.history)])) for i in (0, 3)
    ]
    alone = [sample(policy, request).rows for request in requests]
    together = [reply.rows for reply in policy.infer_batch(requests)]
    np.testing.assert_allclose(together, alone, rtol=0, atol=abs(alone[0] - alone[1]).max() / 100)


def test_the_camera_map_decides_which_picture_it_sees(act, quick):
    swapped = replace(REQUEST, frame=replace(FRAME, images={"cam_high": paint(2, 40)}))
    plain, mapped = connected(act)[0], connected(act, cameras={"cam_high": "cam_wrist"})[0]
    assert np.array_equal(sample(mapped).rows, sample(plain, swapped).rows)
    assert not np.array_equal(sample(mapped).rows, sample(plain).rows)


def test_identity_follows_the_contents_and_not_the_place(act, flow, quick, tmp_path):
    copy = shutil.copytree(act, tmp_path / "copy")
    first, second, third = (connected(path)[1].identity for path in (act.parent, copy, flow))
    assert first == second
    assert first["sha256"] != third["sha256"]


@pytest.mark.parametrize("relative", [False, True])
def test_a_prefix_changes_a_flow_policys_chunk_to_agree_with_it(flow, quick, tmp_path, relative):
    if relative:
        edit, camera = checkpoints.relative_and_renamed, "observation.images.camera1"
        flow = checkpoints.smolvla(tmp_path, edit=edit, camera=camera)
    policy, info = connected(flow)
    free = sample(policy)
    prefix = free.rows[:8] + 0.1
    guided = sample(policy, replace(REQUEST, prefix=prefix, delay_ticks=3))
    assert (info.rtc, free.guided, guided.guided) == (True, False, True)
    assert guided.rows[:3] == pytest.approx(prefix[:3], abs=0.005)
    assert guided.rows[8:] == pytest.approx(free.rows[8:], abs=0.01)


def test_a_seed_repeats_a_sample(flow, quick):
    policy, _ = connected(flow)
    first, again, other = (sample(policy, seed=seed).rows for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.filterwarnings("ignore:To evaluate in the environment")
def test_history_reaches_the_policy_as_in_lerobots_own_loop(quick, tmp_path):
    policy, info = connected(checkpoints.vqbet(tmp_path))
    frames = [Frame(MEAN + 0.005 * i, {"cam_high": paint(i, i)}) for i in range(3)]
    rows = sample(policy, Request("", frames[2], 1, tuple(frames[:2]))).rows
    model = policy._host.process
    for frame in frames:
        model._policy.drop_queued_actions()
        checkpoints.torch.manual_seed(0)
        action = model._post(
            model._policy.select_action(model._prepare(policy._features(frame), "", None))
        )
    assert info.history == (-2, -1)
    assert rows[0] == pytest.approx(action[0].numpy(), abs=1e-7)
    assert not np.array_equal(
        rows, sample(policy, Request("", frames[2], 1, (frames[2],) * 2)).rows
    )


def test_act_under_rtc_is_refused(act, quick, tmp_path):
    with pytest.raises(InputError, match="does not declare RTC"):
        simulate(tmp_path, *CAMPAIGN, f"policy.path={act}")
    assert Store(tmp_path).campaigns() == []


def test_a_checkpoint_that_does_not_fit_is_refused(act, quick, tmp_path):
    with pytest.raises(InputError, match=r"has 7 values in observation.state, not 14"):
        connected(act, robot="piper")
    with pytest.raises(InputError, match=r"cameras \[cam_high\], not \[top\]. Set policy.cameras"):
        connected(act, cameras={"top": "cam_high"})
    with pytest.raises(InputError, match=r"has no config.json"):
        connected(tmp_path)


def test_without_the_extra_it_says_how_to_install_it(act, monkeypatch):
    monkeypatch.setitem(sys.modules, "lerobot", None)
    with pytest.raises(InputError, match=r'pip install "\.\[lerobot\]"'):
        connected(act)


def test_a_flow_policy_from_the_hub_runs_a_campaign_under_rtc(flow, tmp_path):
    commit, cached = "c" * 40, tmp_path / "hub/models--lab--flow"
    shutil.copytree(flow, cached / "snapshots" / commit)
    (cached / "refs").mkdir()
    (cached / "refs/main").write_text(commit)
    done = cli(
        *("eva-campaign", *CAMPAIGN, "policy.path=lab/flow", "policy.latency_ms=60", "blocks=1"),
        *("time_limit_s=0.5", "guard.max_jump_rad=3", "record.video=false", "mlflow.uri=none"),
        f"store={tmp_path}",
        env=os.environ | {"HF_HUB_CACHE": str(cached.parent)},
    )
    assert done.returncode == 0, done.stderr
    assert "VLM" not in done.stdout + done.stderr  # LeRobot's own chatter names the policy
    campaign = Store(tmp_path).find()
    (event,) = campaign.ledger.of_kind(events.Connected)
    first, *later = read_table(campaign.trial_path(1), "chunks")["guided"].to_pylist()
    assert (first, set(later), event.identity["revision"]) == (False, {True}, commit)


def test_the_process_survives_an_error_and_a_late_answer_and_its_end_is_a_loss(act):
    with contextlib.closing(make(act)) as policy:
        policy.connect(1)
        child, expected = psutil.Process(policy._host.process._process.pid), sample(policy).rows
        with pytest.raises(PolicyError, match="LeRobot raised RuntimeError"):
            policy.infer(replace(REQUEST, frame=replace(FRAME, state=np.zeros(3))))
        child.suspend()
        with pytest.raises(PolicyLost, match=r"no answer in 0.05 s"):
            policy.infer(Request("", replace(FRAME, state=np.ones(7)), 0.05))
        child.resume()
        assert np.array_equal(policy.infer(REQUEST).rows, expected)
        child.kill()
        with pytest.raises(PolicyLost, match="on signal 9"):
            policy.infer(REQUEST)
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(hosted_part, "Hosted", SameProcess)
            assert sample(policy).rows == pytest.approx(expected, abs=1e-6)


def test_eva_imports_no_torch_and_the_process_ends_when_eva_is_killed():
    script = """if True:
        import sys
        import eva.policies.lerobot
        from eva.core import hosted_part
        model = hosted_part.Hosted("eva.node.hosts.checkpoint:Model")
        print("torch" in sys.modules, flush=True)
        input()"""
    pipe = subprocess.PIPE
    with subprocess.Popen([sys.executable, "-c", script], stdin=pipe, stdout=pipe) as parent:
        assert parent.stdout.readline() == b"False\n"
        (child,) = psutil.Process(parent.pid).children()
        parent.kill()
    with contextlib.suppress(psutil.NoSuchProcess):
        while child.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.02)


@pytest.mark.parametrize("dtype", ["video", "image"])
def test_a_dataset_that_lerobot_wrote_is_read(tmp_path, dtype):
    from lerobot.datasets import LeRobotDataset

    features = {
        "action": {"dtype": "float32", "shape": (2,), "names": None},
        CAMERA: {"dtype": dtype, "shape": (64, 96, 3), "names": ["height", "width", "channels"]},
    }
    dataset = LeRobotDataset.create("a/b", 30, features, root=tmp_path / "set")
    for episode in range(2):
        for frame in range(6):
            picture, action = (
                np.tile(paint(episode, frame), (2, 2, 1)),
                np.float32([episode, frame]),
            )
            dataset.add_frame({CAMERA: picture, "action": action, "task": f"task {episode}"})
        dataset.save_episode()
    dataset.finalize()
    episode = Episode(str(tmp_path / "set"), None, 1, "policy")
    assert episode.instructions == ["task 1"] * 6
    assert episode.vectors("action", "action_column").tolist() == [[1, i] for i in range(6)]
    with contextlib.closing(episode.reel(CAMERA)) as reel:
        assert [painted(reel.picture(i)) for i in (0, 5)] == [(1, 0), (1, 5)]
