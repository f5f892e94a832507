"""What a vla-eval server declares, and eva's client beside vla-eval's own, on its real server."""

import json

import numpy as np
import pytest

from eva.core.errors import InputError, PolicyError
from eva.results.imported import ImportQuestion, arrange, read_files
from tests.policies import servers
from tests.policies.clients import Client
from tests.robots.examples import DELTA, POSE

MISSING = "vla-eval, of the dev group, is not installed"
STEPS = DELTA | {"rotation": "rotation_vector", "gripper": {"closed": 1, "open": -1}}
OPENVLA = {"position": (3, "delta_xyz"), "rotation": (3, "axis_angle")}
OPENVLA |= {"gripper": (1, "binary_close_positive")}
XYZW = {"position": (3, "absolute_xyz"), "rotation": (4, "quaternion_xyzw"), "gripper": (1, "raw")}
RIGHT_FIRST = {"right_arm": (7, "joint_positions"), "left_arm": (7, "joint_positions")}


def client_of(address, robot="franka_single", **keys):
    return Client("vla_eval", address, "rate_hz=30", robot=robot, **keys)


def connect(actions_spec, inputs=None, wishes=None, **keys):
    def spec(parts):
        return {k: {"name": k, "dims": dims, "format": form} for k, (dims, form) in parts.items()}

    with servers.VlaEval() as server:
        server.declared = {
            "action_spec": spec(actions_spec),
            "observation_spec": spec(inputs or {}),
            "observation_params": wishes or {},
        }
        with client_of(server.address, **keys) as client:
            return client.ask().rows


@pytest.mark.parametrize(
    ("spec", "right", "wrong", "message"),
    [
        (OPENVLA, STEPS, {"kind": "robot"}, "kind is robot. Set it to pose_delta"),
        (OPENVLA, STEPS, STEPS | {"units": "degrees"}, "units is degrees. Set it to radians"),
        (OPENVLA, STEPS, STEPS | {"gripper": {"closed": -1, "open": 1}}, "closed is -1"),
        (OPENVLA, STEPS, STEPS | {"order": ["rotation", "position", "gripper"]}, "actions.order"),
        (XYZW, POSE | {"rotation": "quaternion_xyzw"}, POSE, "Set it to quaternion_xyzw"),
        ({"actions": (8, "joint_positions")}, {"kind": "robot"}, POSE, "to joint_position"),
    ],
)
def test_actions_must_mean_what_the_server_declares(spec, right, wrong, message):
    assert len(connect(spec, actions=right))
    with pytest.raises(InputError, match=message):
        connect(spec, actions=wrong)


def test_swapped_arms_are_refused():
    assert len(
        connect(RIGHT_FIRST, robot="yam", actions={"kind": "robot", "order": [*RIGHT_FIRST]})
    )
    with pytest.raises(InputError, match=r"actions.order to follow \[right_arm, left_arm\]"):
        connect(RIGHT_FIRST, robot="yam")


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"actions_spec": OPENVLA, "actions": STEPS, "robot": "yam"}, "7 columns.*yam gives 14"),
        (
            {"actions_spec": OPENVLA, "actions": STEPS, "wishes": {"absolute_action": True}},
            "to pose",
        ),
        ({"inputs": {"state": (8, "eef_pos3_quat4_gripper1")}}, "policy.state.kind is robot"),
        ({"wishes": {"send_wrist_image": True}, "cameras": {"a": "cam_high"}}, "needs 2 pictures"),
        ({"wishes": {"send_video_history": True}}, "needs a video"),
    ],
)
def test_the_rest_of_the_handshake_is_heeded(keys, message):
    with pytest.raises(InputError, match=message):
        connect(**{"actions_spec": {}} | keys)


@pytest.fixture
def real():
    """vla-eval's server, which deals out chunks of three rows one row at a time."""
    pytest.importorskip("vla_eval", reason=MISSING)
    from anyio.from_thread import start_blocking_portal
    from vla_eval.model_servers.predict import PredictModelServer
    from vla_eval.model_servers.serve import serve_async
    from vla_eval.specs import IMAGE_RGB, STATE_JOINT

    class Model(PredictModelServer):
        seen, broken = [], False

        def get_action_spec(self):
            return {"joints": STATE_JOINT}

        def get_observation_spec(self):
            return {"image": IMAGE_RGB, "state": STATE_JOINT}

        async def on_episode_start(self, config, ctx):
            if self.broken:
                raise RuntimeError("no such suite")
            self.seen.append(config)
            await super().on_episode_start(config, ctx)

        def predict(self, obs, ctx):
            self.seen.append(obs)
            return {"actions": obs["state"] + np.arange(3)[:, None]}

    with start_blocking_portal() as portal:
        model = Model(chunk_size=3)
        serving, port = portal.start_task(serve_async, model, "127.0.0.1", 0)
        yield model, f"ws://127.0.0.1:{port}", portal
        serving.cancel()


def test_the_real_server_gets_what_its_own_client_sends(real):
    from vla_eval.connection import Connection

    model, address, portal = real
    with client_of(address) as client:
        frame, rows = client.frame(0.25, 100), client.ask(0.25).rows
    ours, model.seen = model.seen, []
    state, words = frame.state.astype(np.float32), "pick up the cube"
    with portal.wrap_async_context_manager(Connection(address)) as theirs:
        portal.call(theirs.start_episode, {"task": {"name": words}})
        observation = {"images": frame.images, "task_description": words, "state": state}
        action = portal.call(theirs.act, observation)
    np.testing.assert_equal(ours, model.seen)
    np.testing.assert_array_equal(rows, [action["actions"]])


def test_no_row_that_the_real_server_keeps_reaches_the_next_trial(real):
    with client_of(real[1]) as client:
        assert [client.ask(0).rows[0, 0] for _ in range(5)] == [0, 1, 2, 0, 1]
        client.reset()
        assert client.ask(0.5).rows[0, 0] == 0.5


def test_a_failed_start_is_an_error_and_its_late_row_is_never_used(real):
    model, address, _ = real
    with client_of(address) as client:
        model.broken = True
        with pytest.raises(PolicyError, match="no such suite"):
            client.ask(0.25)
        model.broken = False
        client.reset()
        assert client.ask(0.5).rows[0, 0] == 0.5


def aggregate(path, endings, seed=7):
    """As vla-eval writes it. An ending is a success, or else a reason for a failure."""
    collector = pytest.importorskip("vla_eval.results.collector", reason=MISSING)
    results = collector.ResultCollector("libero", metric_keys={"success": "mean"})
    for number, ending in enumerate(endings):
        failure = {"failure_reason": ending} if isinstance(ending, str) else {}
        episode = {"episode_id": number % 3, "metrics": {"success": not failure and ending}}
        results.record(f"task {number // 3}", episode | failure)
    path.write_text(results.to_json({"params": {"seed": seed}}))
    return path


def test_results_pair_by_episode_and_a_lost_server_is_no_failure(tmp_path):
    old = aggregate(tmp_path / "old.json", [True, False, "model_act", True, "timeout", False])
    new, told = aggregate(tmp_path / "new.json", [True] * 6), []
    outcomes, plan = arrange(read_files([old, new], (), {}, None, told.append), ImportQuestion())
    assert plan.paired and len({outcome.block for outcome in outcomes}) == 6
    assert sorted(o.success for o in outcomes if o.candidate == "old") == [0, 0, 0, 1, 1]
    assert {outcome.task for outcome in outcomes} == {"libero: task 0", "libero: task 1"}
    assert len(told) == 1 and "1 for 'timeout'" in told[0]


def test_results_from_other_seeds_are_not_paired(tmp_path):
    paths = [aggregate(tmp_path / f"{seed}.json", [True, False], seed) for seed in (1, 2)]
    assert not arrange(read_files(paths, (), {}, None), ImportQuestion())[1].paired


@pytest.mark.parametrize("episode", [{"metrics": {"success": 0.5}}, {"metrics": {}}, {}])
def test_an_episode_with_no_clear_success_is_refused(tmp_path, episode):
    tasks = [{"task": "cup", "episodes": [{"episode_id": 0, **episode}]}]
    (path := tmp_path / "a.json").write_text(json.dumps({"benchmark": "b", "tasks": tasks}))
    with pytest.raises(InputError, match=r"as its success|metrics: Field required"):
        read_files([path], (), {}, None)
