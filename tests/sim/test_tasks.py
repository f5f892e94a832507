"""The ball, the towel, and a user's own task."""

import sys
from dataclasses import replace

import mujoco
import numpy as np
import pytest
import yaml

from eva.core.errors import InputError, PolicyError
from eva.core.values import Frame, Request
from eva.design.protocol import Protocol
from eva.runtime.policy_client import make_policy
from eva.sim.scenario import Outlook
from eva.sim.tasks import SHIPPED, find_task, tag_of
from eva.sim.tasks.fold_cloth import FoldCloth
from eva.sim.tasks.table_tennis import TableTennis
from tests.configs import ROOT
from tests.sim.helpers import demo_trial, hold, load_robot, option, staged
from tests.stores import simulate

BALL, TOWEL = {"task": "table_tennis"}, {"task": "fold_cloth"}


def tasks_of(name):
    text = (ROOT / "campaigns" / f"{name}.yaml").read_text()
    return Protocol.model_validate(yaml.safe_load(text)).tasks()


def state_of(kind, observation):
    return dict(zip(kind.columns, observation.environment[2:], strict=True))


@pytest.mark.parametrize(
    ("task", "frames", "cube"),
    [("conveyor", 64, (-0.0159, -0.0387, 0.0662)), ("pick_place", 71, (-0.0075, 0.1272, 0.0182))],
)
def test_a_seed_gives_the_trial_that_it_gave_in_earlier_releases(task, frames, cube):
    seen = demo_trial({"task": task}, 1).observations
    assert (len(seen), len(seen[-1].environment)) == (frames, 13)
    assert seen[-1].environment[5:8] == pytest.approx(cube, abs=2e-4)


@pytest.mark.parametrize("name", ["table_tennis", "fold_cloth"])
def test_with_no_latency_the_expert_does_every_condition_of_the_protocol(name):
    for task in tasks_of(name).values():
        assert tuple(m.name for m in task.milestones) == find_task(name, "").milestones
        trial = demo_trial(task.scene, 4, strategy="async_blend", limit_s=20, latency_ms=0)
        assert trial.success, task.condition


def test_a_ball_falls_freely_and_keeps_most_of_its_speed_at_the_bounce():
    sim, clock = staged(BALL)
    joints = sim.observe().joints
    seen = [state_of(TableTennis, hold(sim, clock, joints, 0.02)) for _ in range(100)]
    rises = np.array([each["ball_vz"] for each in seen if each["fed"] and each["ball_x"] > 0.2])
    assert np.median(np.diff(rises)) == pytest.approx(-9.81 * 0.02)
    assert rises[rises.argmin() :].max() / -rises.min() == pytest.approx(0.86, abs=0.08)


@pytest.mark.parametrize(("feed_y", "reached"), [(0, 1), (0.11, 0)])
def test_a_paddle_that_stands_still_returns_no_ball(feed_y, reached):
    for seed in (2, 3):
        sim, clock = staged({**BALL, "feed_y": feed_y}, seed)
        hold(sim, clock, sim.observe().joints, 4)
        assert (sim.progress().milestones, sim.progress().over) == (reached, True)


def test_the_expert_misjudges_a_far_ball_more_than_a_near_one():
    def scatter(ball_x, ball_z, rise):
        state, rng = [1, ball_x, 0, ball_z, -1.7, 0, rise], np.random.default_rng(0)
        outlook = Outlook(state, [(-0.05, 0, 0.05)], [0], 40, 1 / 30, (1,), rng)
        return np.std([TableTennis.plans(outlook)[0].rows[-1, 0, 1] for _ in range(40)])

    assert scatter(1.3, -0.03, 1.6) > 5 * scatter(0.27, -0.17, 1.8) > 0


def test_a_pinched_corner_follows_the_hand_until_the_fingers_open():
    sim, clock = staged(TOWEL)
    cell, joints = FoldCloth.workcells(load_robot())[0], sim.observe().joints
    start = state_of(FoldCloth, sim.observe())

    def go(z, grip):
        point = np.array([[start["near_left_x"], start["near_left_y"], z]])
        arm, _ = cell.solve(point, cell.hand(cell.ready)[:3, :3], cell.ready, 20)
        joints[:7] = *arm[0], grip
        state = state_of(FoldCloth, hold(sim, clock, joints, 0.5))
        return state["left_holds"], round(state["near_left_z"], 2)

    assert [go(0.07, 0), go(0.016, 0)] == [(-1, 0), (-1, 0)]  # a shut hand picks nothing up
    assert [go(0.016, 1), go(0.016, 0), go(0.052, 0)] == [(-1, 0), (0, 0), (0, 0.04)]
    assert sim.progress().milestones == 0  # one corner is not enough
    assert go(0.052, 1)[0] == -1


def test_a_crumpled_towel_is_a_heap_that_repeats_with_its_seed_and_scores_nothing():
    def heap(seed):
        sim, clock = staged({**TOWEL, "towel": "crumpled"}, seed)
        hold(sim, clock, sim.observe().joints, 0.3)
        assert sim.progress().milestones == 0
        return sim.world.data.flexvert_xpos.copy()

    first = heap(1)
    assert first[:, 2].max() > 0.012
    assert np.array_equal(first, heap(1)) and not np.allclose(first, heap(2), atol=0.01)


def test_the_towel_is_drawn_and_its_back_shows_once_it_is_folded():
    def teal(image):
        return image[image[..., 1] > 2 * image[..., 0].astype(int) + 10]

    seen = demo_trial(TOWEL, latency_ms=0).observations
    flat, folded = (teal(each.images["cam_high"]) for each in (seen[0], seen[-1]))
    assert len(flat) > 1.4 * len(folded) > 700
    assert np.median(folded[:, 1]) < 0.8 * np.median(flat[:, 1])
    assert len(teal(seen[0].images["cam_left_wrist"])) > 500


@pytest.mark.parametrize(
    ("robot", "scene", "words"),
    [
        ("ur5e", TOWEL, "needs two arms"),
        ("so101_dual", TOWEL, "cannot point down at its half"),
        ("piper", {**TOWEL, "towel": "wet"}, "scene.towel.*'crumpled'"),
        ("piper", {**BALL, "belt_speed": 0.1}, "scene.belt_speed is not a known key.*feed_y"),
        ("piper", {**BALL, "feed_y": 10}, "scene.feed_y"),
        ("piper", {"task": ["conveyor"]}, "scene.task"),
        ("piper", {"task": 3}, "scene.task"),
        ("piper", {"task": "no_lab.Push"}, "scene.task must name an installed class"),
        ("piper", {"task": "math.pi"}, "no subclass of Scenario"),
        ("piper", {"task": "eva.sim.scenario.Scenario"}, "lacks milestones, columns"),
    ],
)
def test_a_scene_that_cannot_be_staged_is_refused(robot, scene, words):
    with pytest.raises(InputError, match=words):
        staged(scene, robot=load_robot(robot))


@pytest.fixture
def topple(monkeypatch):
    monkeypatch.chdir(ROOT / "examples")
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr("eva.sim.tasks._named", {})
    return {"task": "topple.Topple"}


def test_a_users_task_runs_in_a_campaign(topple, tmp_path):
    campaign = simulate(tmp_path, "campaign=topple.yaml", "blocks=2", "record.video=false")
    assert [trial.success for trial in campaign.ledger.trials.values()] == [True, True]


def test_a_tasks_reason_for_a_loss_tags_the_trial(tmp_path):
    late = "campaign=table_tennis", "strategy=sync", "policy.latency_ms=400", "record.video=false"
    trials = simulate(tmp_path, *late, "blocks=2").ledger.trials.values()
    assert all(t.success is False and t.tag == "missed" for t in trials if not t.reached)
    assert "missed" in {trial.tag for trial in trials}


def test_a_policy_served_apart_must_be_told_a_users_task(topple, monkeypatch):
    seen = staged(topple)[0].observe()
    frame = Frame(load_robot().to_native(seen.joints), {}, seen.environment.astype(np.float32))
    monkeypatch.setattr("eva.sim.tasks._named", {})

    def ask(frame, **settings):
        policy = make_policy(option("policy", "demo") | settings, load_robot())[0]
        return policy.infer(Request("", frame, 1))

    with pytest.raises(PolicyError, match=r"policy\.task"):
        ask(frame)
    assert ask(frame, **topple).rows.shape == (50, 14)
    with pytest.raises(PolicyError, match="4 scene values"):
        ask(replace(frame, environment=frame.environment[:3]))


@pytest.mark.parametrize(("method", "words"), [("met", "2 milestones"), ("state", "2 columns")])
def test_a_task_that_gives_too_few_values_is_refused(topple, monkeypatch, method, words):
    monkeypatch.setattr(find_task(topple["task"], ""), method, lambda self, physics: [True])
    with pytest.raises(InputError, match=words):
        staged(topple)


def test_a_users_shapes_are_drawn_where_they_are_or_refused(topple, monkeypatch):
    def with_shape(kind):
        def add(self, stage, scene):
            body = stage.spec.worldbody.add_body(name="domino", pos=(0.1, 0.1, 0.2))
            body.add_freejoint()
            body.add_geom(type=kind, size=[0.02] * 3, rgba=(1, 0, 0, 1))

        monkeypatch.setattr(find_task(topple["task"], ""), "__init__", add)
        return staged(topple)

    sim, clock = with_shape(mujoco.mjtGeom.mjGEOM_BOX)
    seen = sim.observe(), hold(sim, clock, sim.observe().joints, 0.5)
    before, after = (np.nonzero(each.images["cam_high"][..., 1] < 5)[0].mean() for each in seen)
    assert after > before + 50
    with pytest.raises(InputError, match="touches 'dominoe'"):
        sim.world.referee.physics.touching("dominoe")
    with pytest.raises(InputError, match="only boxes"):
        with_shape(mujoco.mjtGeom.mjGEOM_SPHERE)


def test_shipped_tasks_have_their_own_tags():
    assert len({tag_of(find_task(name, "")) for name in SHIPPED}) == len(SHIPPED)
