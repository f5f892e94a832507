"""A small seeded sample of `benchmarks/cameras.py`, and the pictures that tell nothing."""

import numpy as np
import PIL.Image
import PIL.ImageFilter
import pytest

from eva.stats.cameras import compare_cameras
from tests.moved_cameras import CAMERAS, RecordedRig, SimulatedRig, exposed, room, warped

HIGH, LEFT, RIGHT = CAMERAS


@pytest.fixture(scope="module", params=["real", "simulated"])
def rig(request):
    if request.param == "simulated":
        return SimulatedRig()
    return RecordedRig(request.getfixturevalue("shared") / "datasets/agilex_v21", every=40)


@pytest.fixture
def take(rig):
    rng = np.random.default_rng(0)

    def take(cameras=CAMERAS, light=None, **motion):
        pictures = rig.pictures(rng, cameras, **motion)
        return {name: exposed(picture, rng, light) for name, picture in pictures.items()}

    return take


def one(reference, picture, **keys):
    return compare_cameras({"it": reference}, {"it": picture}, **keys)["it"]


def test_other_objects_and_light_are_no_fault_but_a_swap_is(take):
    reference = take(light=1)
    for _ in range(2):
        found = compare_cameras(reference, now := take(), familiar=CAMERAS)
        assert [drift.faults for drift in found.values()] == [(), (), ()]
    found = compare_cameras(reference, now | {LEFT: now[RIGHT], RIGHT: now[LEFT]})
    assert [drift.shows for drift in found.values()] == [None, RIGHT, LEFT]
    assert found[LEFT].large
    assert compare_cameras(reference, now | {LEFT: now[RIGHT]})[LEFT].shows == RIGHT  # one, twice


def test_five_pixels_and_half_a_degree_are_flagged_and_measured(take):
    reference = take(light=1)
    for drift in compare_cameras(reference, take(shift=3 - 4j)).values():
        assert (drift.faults, drift.large) == (("moved",), False)
        assert (drift.right_px, drift.down_px) == pytest.approx((3, -4), abs=1.5)
    for drift in compare_cameras(reference, take(roll_deg=0.5)).values():
        assert (drift.faults, drift.large) == (("moved",), False)
        assert drift.roll_deg == pytest.approx(0.5, abs=0.15)


def test_the_advice_undoes_what_happened_to_a_simulated_camera():
    """In MuJoCo a camera looks along -z, with y up. So these turn it left, up and anticlockwise."""
    rig, rng = SimulatedRig(), np.random.default_rng(0)
    reference = rig.pictures(rng, [HIGH])
    for motion, advice in [
        ({"shift": 30 + 0j}, "Turn it right"),
        ({"shift": 30j}, "Tilt it down"),
        ({"roll_deg": 3}, "Roll it clockwise"),
    ]:
        drift = compare_cameras(reference, rig.pictures(rng, [HIGH], **motion))[HIGH]
        assert drift.large
        assert drift.remedies[0].startswith(advice)


@pytest.mark.parametrize(
    "motion", [{"shift": -90 + 40j}, {"roll_deg": -12}, {"roll_deg": 180}, {"zoom": 1.06}]
)
def test_a_large_motion_is_measured(motion):
    drift = one(warped(room()), warped(room(), **motion))
    assert (drift.faults, drift.large) == (("moved",), True)
    assert complex(drift.right_px, drift.down_px) == pytest.approx(motion.get("shift", 0), abs=1)
    assert abs(drift.roll_deg) == pytest.approx(abs(motion.get("roll_deg", 0)), abs=0.1)
    assert drift.zoom == pytest.approx(motion.get("zoom", 1), abs=0.003)


def test_darkness_blur_and_a_covered_lens():
    blurred = np.asarray(PIL.Image.fromarray(room()).filter(PIL.ImageFilter.GaussianBlur(6)))
    pictures = [room() // 3, room() // 8, blurred, np.full_like(room(), 120)]
    found = [one(room(), picture) for picture in pictures]
    assert [(each.faults, each.large) for each in found] == [
        (("dark",), False),
        (("dark",), True),
        (("blurred",), True),
        (("blurred",), True),
    ]


def plain(kind, x):
    picture = np.full((480, 640, 3), 150, np.uint8)
    if kind == "line":
        picture[200 + x :] = 60
    if kind == "object":
        picture[200:290, 250 + x : 340 + x] = 60
    return exposed(picture, np.random.default_rng(x), 1)


@pytest.mark.parametrize("kind", ["bare", "line", "object"])
@pytest.mark.parametrize("x", [0, 30])
def test_too_little_texture_is_neither_fine_nor_moved(kind, x):
    drift = one(plain(kind, 0), plain(kind, x), familiar=["it"])
    assert (drift.faults, drift.right_px) == ((), None)
    assert "texture" in drift.unknown


def test_another_view_is_a_fault_only_of_a_camera_that_has_seen_things_stay():
    assert one(room(), room(1)).unknown
    assert not one(room(), room(1)).faults
    assert one(room(), room(1), familiar=["it"]).faults == ("unrecognised",)


def test_what_the_joints_may_have_done_is_unknown():
    before, after = warped(room()), warped(room(), 20 + 0j)
    assert "pose" in one(before, after, carried_rad={"it": 0.03}).unknown
    assert one(before, after, carried_rad={"it": 0.001}).faults == ("moved",)
    assert one(before, before, carried_rad={"it": np.inf}).right_px == 0


def test_another_size_is_compared_and_another_shape_is_not():
    half = np.asarray(PIL.Image.fromarray(warped(room())).reduce(2))
    drift = one(half, warped(room(), 8 + 0j))
    assert (drift.faults, drift.right_px) == (("moved",), pytest.approx(8, abs=0.5))
    assert "480x480 cannot be compared" in one(room(), room()[:, :480]).unknown
    assert one(room()[:2, :2], room()[:2, :2]).unknown
