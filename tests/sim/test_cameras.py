import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import mujoco
import numpy as np
import pytest

from eva.core.settings import parse
from eva.robots.description import Robot
from eva.sim.eye import Eye, pixel_rays
from eva.sim.raycast import RayCaster
from eva.sim.shapes import Layer, pose
from tests.configs import ROOT
from tests.sim.helpers import ROBOTS, demo_trial, hold, load_robot, option, staged

CONVEYOR = {"task": "conveyor"}
CAMERAS = ["cam_high", "cam_left_wrist", "cam_right_wrist"]


def red(image):
    return (image[..., 0] > 110) & (image[..., 1:].max(axis=-1) < 70)


@pytest.mark.parametrize("name", ROBOTS)
def test_every_camera_sees_the_depths_that_mujocos_rays_do(name):
    world = staged({"task": "pick_place"}, robot=load_robot(name))[0].world
    model, data = world.model, world.data
    pose(model, data, data.qpos)
    ground, solid = model.geom_group == Layer.GROUND, model.geom_group == Layer.SOLID
    assert model.ncam == len(load_robot(name).camera_names)
    for camera in range(model.ncam):
        eye = Eye(model, data, camera)
        eye.add(data, ground | solid)
        ours = eye.canvas.depths.ravel()
        local = pixel_rays(*model.cam_resolution[camera], model.cam_fovy[camera]).reshape(3, -1).T
        rays = (local @ data.cam_xmat[camera].reshape(3, 3).T).ravel()
        geoms, theirs = np.empty(len(ours), np.int32), np.empty(len(ours))
        origin, groups = data.cam_xpos[camera], np.uint8([1, 1, 0, 0, 0, 0])
        mujoco.mj_multiRay(
            model, data, origin, rays, groups, 1, -1, geoms, theirs, None, len(ours), 99
        )
        assert np.mean(abs(ours - np.where(geoms < 0, 100, theirs)) < 1e-3) > 0.999


@pytest.mark.parametrize("name", ROBOTS)
def test_the_front_camera_shows_the_cube_on_the_left(name):
    robot = load_robot(name)
    images = staged({"task": "pick_place"}, robot=robot)[0].observe().images
    front, *others = (images[camera] for camera in robot.camera_names)
    assert (front.shape, front.dtype) == ((240, 320, 3), np.uint8)
    assert {image.shape for image in others} == {(96, 128, 3)}
    assert red(front)[:, :160].sum() > 40
    assert max(red(image).sum() for image in others) > 40


def test_nothing_is_drawn_until_it_is_looked_up_and_then_only_once(monkeypatch):
    drawn, draw = [], RayCaster.draw
    monkeypatch.setattr(RayCaster, "draw", lambda *args: drawn.append(args[-1]) or draw(*args))
    images = demo_trial(CONVEYOR, limit_s=0.5).observations[-1].images
    assert (list(images), "cam_high" in images, images.get("cam_low")) == (CAMERAS, True, None)
    assert drawn == []
    assert images["cam_high"] is images["cam_high"]
    assert drawn == ["cam_high"]


def test_pictures_do_not_depend_on_when_or_where_they_are_drawn():
    def jobs():
        return [(o.images, c) for o in demo_trial(CONVEYOR).observations[::6] for c in CAMERAS]

    in_order = [images[camera] for images, camera in jobs()]
    with ThreadPoolExecutor(3) as pool:
        backwards = list(pool.map(lambda job: job[0][job[1]], jobs()[::-1]))
    assert all(map(np.array_equal, in_order, backwards[::-1]))
    assert not np.array_equal(in_order[0], in_order[3])


def test_a_picture_outlives_its_scene():
    sim, _ = staged(CONVEYOR)
    kept, expected = sim.observe().images, sim.observe().images["cam_high"]
    sim.stage({}, 1)
    sim.close()
    assert np.array_equal(kept["cam_high"], expected)


def test_reusing_what_stood_still_changes_no_picture():
    sim, clock = staged(CONVEYOR)
    observation = hold(sim, clock, sim.observe().joints + 0.2 * (np.arange(14) < 3), 0.5)
    positions = sim.world.data.qpos.copy()
    fresh = RayCaster(sim.world.model, positions)
    for camera in CAMERAS:
        difference = abs(observation.images[camera].astype(int) - fresh.draw(positions, camera))
        assert np.mean(difference > 2) < 0.001


def test_the_belt_is_seen_to_move():
    sim, clock = staged(CONVEYOR)
    first = sim.observe()
    later = hold(sim, clock, first.joints, 0.1)
    downstream = np.s_[120:, 200:]
    assert (first.images["cam_high"] != later.images["cam_high"])[downstream].mean() > 0.02


def test_noise_is_bounded_fresh_in_each_frame_and_repeats_with_the_seed():
    def frames(noise):
        sim, clock = staged({}, noise=noise)
        first = sim.observe()
        clock.sleep_until(1 / 30)
        return np.array([seen.images["cam_high"] for seen in (first, sim.observe())], int)

    clean, noisy = frames(0), frames(4)
    assert np.array_equal(*clean)
    assert not np.array_equal(*noisy)
    assert abs(noisy - clean).max() == 4
    assert np.array_equal(noisy, frames(4))


def test_cameras_with_no_settings_are_placed_by_their_names():
    robot = parse(Robot, option("robot", "piper") | {"sim": {}}, "robot.")
    model = staged({}, robot=robot)[0].world.model
    carriers = [model.body(model.camera(camera).bodyid[0]).name for camera in CAMERAS]
    assert carriers == ["world", "left_arm.hand", "right_arm.hand"]


GL_BESIDE_RAYS = """
from concurrent.futures import ThreadPoolExecutor
from tests.sim.helpers import staged
views = [staged({"task": "conveyor"}, renderer=name)[0].observe().images for name in ("gl", "rays")]
for camera in views[0]:
    gl, rays = ThreadPoolExecutor(2).map(lambda images: images[camera], views)
    print(abs(gl.astype(int) - rays).mean())
"""


def run_with_gl(backend):
    command, env = [sys.executable, "-c", GL_BESIDE_RAYS], os.environ | {"MUJOCO_GL": backend}
    return subprocess.run(command, cwd=ROOT, env=env, capture_output=True, text=True)


def test_gl_shows_the_same_scene():
    result = run_with_gl("egl")
    if "EGL" in result.stderr and result.returncode and not result.stdout:
        pytest.skip("no EGL library is installed")
    assert (result.returncode, result.stderr) == (0, "")
    differences = list(map(float, result.stdout.split()))
    assert len(differences) == 3
    assert max(differences) < 15  # of 255; only GL lets the hand shade the fingers


def test_gl_that_is_missing_is_refused_with_the_remedy():
    assert "set MUJOCO_GL=egl" in run_with_gl("disable").stderr.splitlines()[-1]
