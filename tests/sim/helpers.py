"""Shipped configs, composed once, and a simulator to poke at."""

from functools import cache

from eva.core.clock import VirtualClock
from eva.transports.sim import SimTransport
from tests import configs
from tests.rollouts import rollout

ROBOTS = sorted(path.stem for path in (configs.ROOT / "conf" / "robot").glob("*.yaml"))
STRATEGIES = ["sync", "naive_async", "async_blend", "ensemble", "rtc"]
TASKS = ["conveyor", "pick_place"]

option, load_robot = cache(configs.option), cache(configs.load_robot)


def staged(scene, seed=0, robot=None, **settings):
    clock = VirtualClock()
    sim = SimTransport(robot or load_robot(), clock, **settings)
    sim.open()
    sim.stage(scene, seed)
    return sim, clock


def hold(sim, clock, joints, seconds):
    sim.send(joints)
    clock.sleep_until(clock.now() + seconds)
    return sim.observe()


def demo_trial(scene, seed=0, robot=None, strategy="rtc", policy="demo", limit_s=8, **settings):
    return rollout(
        robot or load_robot(),
        option("policy", policy) | settings,
        option("strategy", strategy),
        scene,
        seed,
        limit_s,
        option("transport", "sim"),
    )
