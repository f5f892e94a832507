import pytest

from eva.core.errors import InputError
from eva.robots.magnitudes import check_magnitudes
from tests.robots.examples import OPTIONS, shipped
from tests.stores import make_job

ARM = "robot.groups.arm"


@pytest.mark.parametrize(
    ("overrides", "said"),
    [
        ([f"{ARM}.limits.speed=[172,172,172,172,172,172]"], "speed has 172.*in radians"),
        (["robot.floor_z=-750"], "floor_z has -750.*metres"),
        ([f"{ARM}.workspace={{lower:[-500,-500,0],upper:[500,500,400]}}"], "side has 400"),
        ([f"{ARM}.grasp.point=[0,0,120]"], "grasp has 120"),
    ],
)
def test_degrees_and_millimetres_are_refused(tmp_path, overrides, said):
    with pytest.raises(InputError, match=said):
        make_job(tmp_path, "robot=piper_single", *overrides)


def test_only_a_continuous_joint_may_wind_up_and_no_shipped_robot_is_refused():
    for name in (*OPTIONS, "so101"):
        check_magnitudes(shipped(name))
    changes = {"chain": None, "groups.arm.limits.upper": [150, 3, 0, 1, 1, 2]}
    with pytest.raises(InputError, match=r"limits.upper has 150"):
        check_magnitudes(shipped("piper_single", changes))
    check_magnitudes(shipped("piper_single", changes | {"groups.arm.continuous": ["joint1"]}))
