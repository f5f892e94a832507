import numpy as np
import pytest

from eva.core.errors import InputError, PolicyError
from eva.core.values import Frame, Request
from eva.runtime.policy_client import make_policy
from eva.sim.scenes import Environment
from tests.sim.helpers import demo_trial, load_robot, option

CONVEYOR, PICK_PLACE = {"task": "conveyor", "belt_speed": 0.25}, {"task": "pick_place"}


def demo(**settings):
    return make_policy(option("policy", "demo") | settings, load_robot())[0]


def ask(policy, frame, seed=0, **prefix):
    policy.reset(seed, 1)
    return policy.infer(Request("", frame, 1, **prefix))


@pytest.fixture(scope="module")
def just_grasped():
    """A frame in which the cube is held and both ways round the post are open."""
    trial = demo_trial(PICK_PLACE, seed=1)
    seen = next(o for o in trial.observations if Environment(*o.environment).cube_z > 0.02)
    scene = Environment(*seen.environment)
    environment = np.array(scene._replace(post_x=scene.cube_x))
    return Frame(load_robot().to_native(seen.joints), {}, environment)


def goes_far(rows):
    """The Piper's shoulder leans out on the far side of the post."""
    return rows[15:30, 1].mean() > 1.65


def test_it_declares_rtc_and_its_caveat():
    info = demo().connect(1)
    assert info.rtc
    assert not info.stateful
    assert "rank no real policy" in info.caveat


def test_a_reply_depends_on_the_frame_and_the_seed_alone(just_grasped):
    used = demo()
    ask(used, Frame(np.zeros(14), {}), seed=9)
    reply = ask(used, just_grasped)
    assert (reply.rows.shape, reply.guided) == ((50, 14), False)
    assert np.array_equal(reply.rows, ask(demo(), just_grasped).rows)
    assert not np.array_equal(reply.rows, ask(used, just_grasped, seed=1).rows)


@pytest.mark.parametrize(
    ("routes", "least", "most"), [("both", 8, 22), ("far", 30, 30), ("near", 0, 0)]
)
def test_routes(just_grasped, routes, least, most):
    policy = demo(routes=routes)
    assert least <= sum(goes_far(ask(policy, just_grasped, s).rows) for s in range(30)) <= most


@pytest.mark.parametrize("route", ["far", "near"])
def test_a_prefix_decides_the_route(just_grasped, route):
    prefix, policy = ask(demo(routes=route), just_grasped).rows[:40], demo()
    replies = [ask(policy, just_grasped, seed, prefix=prefix, delay_ticks=5) for seed in range(20)]
    assert all(reply.guided for reply in replies)
    assert sum(goes_far(reply.rows) == (route == "far") for reply in replies) >= 18


def test_it_is_latency_that_hurts_sync_on_the_conveyor():
    def successes(strategy, latency_ms):
        trials = [
            demo_trial(CONVEYOR, s, strategy=strategy, latency_ms=latency_ms) for s in (0, 1, 2)
        ]
        return sum(trial.success for trial in trials)

    assert (successes("sync", 0), successes("sync", 150), successes("rtc", 150)) == (3, 0, 3)


@pytest.mark.parametrize("rate_hz", [10, 50])
def test_it_works_at_other_rates(rate_hz):
    assert demo_trial(PICK_PLACE, rate_hz=rate_hz, horizon=round(1.7 * rate_hz)).success


@pytest.mark.parametrize("name", ["piper", "agibot_g2"])
def test_on_a_bare_table_it_sways_gently_about_home(name):
    robot = load_robot(name)
    trial = demo_trial({}, robot=robot, strategy="async_blend", limit_s=6)
    joints = np.array([observation.joints for observation in trial.observations])
    assert trial.outcome.ending == "timed_out"
    assert 0.05 < abs(joints - robot.home).max() < 0.15
    assert abs(np.diff(joints, axis=0)).max() * 30 < 0.3
    assert abs(joints - robot.home)[:, robot.grippers].max() < 0.01


def test_another_robots_state_is_an_error():
    with pytest.raises(PolicyError, match="piper's 14 joints"):
        ask(demo(), Frame(np.zeros(7), {}))


def test_a_state_in_other_units_is_refused():
    state = {"kind": "joint_position", "units": "degrees", "gripper": {"closed": 0, "open": 1}}
    with pytest.raises(InputError, match=r"policy\.state\.kind=robot"):
        demo(state=state)
