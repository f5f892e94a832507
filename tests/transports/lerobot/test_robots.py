"""LeRobot's own classes on emulated servos: units, torque and each kind of fault."""

import json
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
import yaml
from typer.testing import CliRunner

from eva.api.running import examine_job
from eva.campaign import locking
from eva.cli.main import app
from eva.core.errors import EvaError, InputError, MotorFault, RigFault, UnsafeAction
from eva.design.matching import match
from eva.node.port import Port
from eva.rollout.rollout import Rollout
from eva.store.kinds import Kind
from eva.transports.lerobot.discovery import serial_ports
from tests.consoles.people import PATIENT
from tests.stores import make_job, quiet
from tests.transports.lerobot.bench import FOLDED, KIWI, Arm, camera, flow
from tests.transports.nodes import eventually

pytestmark = pytest.mark.usefixtures("in_process")
ON, OFF = [1] * 6, [0] * 6


def runner_for(*overrides):
    job = make_job("store", "transport=lerobot", "transport.timeout_s=30", *PATIENT, *overrides)
    return Rollout(job.design, real_time=True, manual=True)


def on(arm):
    return "robot=so101", f"transport.port={arm.port}", "transport.id=blue"


def led_by(leader):
    return f"transport.leader={{type:so101_leader,port:{leader.port},id:red}}"


def fault(runner, words):
    def found():
        try:
            runner.deployment.observe()
        except RigFault as error:
            return words in str(error) and str(error)

    return eventually(found)


def sound(runner):
    def observed():
        with suppress(RigFault):
            return runner.deployment.observe()

    return eventually(observed)


def drive(runner, **native):
    """Send the measured pose with these columns, such as `_0`, until the arm is there."""
    robot = runner.design.robot
    values = robot.to_native(sound(runner).joints)
    for key, value in native.items():
        values[int(key[1:])] = value

    def arrived():
        runner.transport.send(robot.from_native(values))
        return np.allclose(robot.to_native(sound(runner).joints), values, atol=0.3)

    eventually(arrived)


def init(*arguments):
    result = CliRunner().invoke(app, ["init", "--no-cameras", *map(str, arguments)])
    if result.exception:
        raise result.exception
    return yaml.safe_load(Path("conf/transport/lerobot.yaml").read_text())


def test_the_arm_is_powered_where_it_stands_and_keeps_its_torque_to_the_end(arm):
    with runner_for(*on(arm)) as runner:
        time.sleep(0.2)
        assert (arm.read("TORQUE"), arm.read("POSITION")) == (ON, FOLDED)
        drive(runner, _1=0)
        arm.bus.writes.clear()
    with runner:  # LeRobot's own connect would now let the raised arm go
        assert runner.design.robot.to_native(sound(runner).joints)[1] == pytest.approx(0, abs=0.3)
    assert (arm.read("TORQUE"), arm.torque_cuts()) == (ON, [])


@pytest.mark.parametrize(("units", "degrees"), [("degrees", 50), ("normalized", 57.14)])
def test_fifty_means_what_lerobot_means_by_it(arm, units, degrees):
    with runner_for(*on(arm), f"transport.units={units}") as runner:
        drive(runner, _0=50, _5=50)
        steps = np.array(arm.read("GOAL_POSITION"))[[0, 5]]
        assert steps == pytest.approx([2050 + degrees * 4095 / 360, 2700], abs=1.5)
        assert np.degrees(sound(runner).joints[0]) == pytest.approx(degrees, abs=0.4)
        assert np.degrees(runner.design.robot.upper[:2]) == pytest.approx(
            [114.29, 105.49], abs=0.01
        )
        assert runner.design.robot.units == units
        with pytest.raises(UnsafeAction, match="shoulder_pan"):  # LeRobot would send step -2500
            runner.guard.check_path(runner.design.robot.from_native([[-400, 0, 0, 0, 0, 0]]))
        again = type(runner.transport).fit(
            runner.design.rig.transport | {"options": {}}, runner.design.robot
        )
        assert again == runner.design.robot


def test_an_arm_that_does_not_match_or_answer_is_never_written_to(arm):
    emulator, elbow = arm.emulator, arm.servos["elbow_flex"]

    def refused(words):
        with pytest.raises(RigFault, match=words), runner_for(*on(arm)):
            pass

    elbow[emulator.HOMING_OFFSET] += 40
    refused("do not hold the calibration in .*blue.json")
    elbow[emulator.HOMING_OFFSET] -= 40
    elbow[emulator.FIRMWARE_MINOR] = 9
    refused("different firmware")
    elbow[emulator.FIRMWARE_MINOR], elbow.drop = 10, 10**6
    refused("Missing motor IDs: - 3")
    assert (arm.bus.writes, arm.read("TORQUE")) == ([], OFF)


def test_a_port_that_another_program_holds_is_refused(arm):
    from lerobot.robots.so_follower import SO101Follower, SO101FollowerConfig

    other = SO101Follower(SO101FollowerConfig(port=str(arm.port), id="blue")).bus
    other.connect()
    with pytest.raises(RigFault, match="no other program has the port"), runner_for(*on(arm)):
        pass
    other.disconnect(disable_torque=False)


def test_recalibrating_changes_the_design_and_ends_a_running_campaign(arm):
    job = make_job("store", "transport=lerobot", *on(arm))
    campaign = locking.create(job.store, job.design, job.name, job.command, Kind.CAMPAIGN)
    with (runner := runner_for(*on(arm))):
        entries = json.loads(arm.file.read_text())
    arm.file.write_text(json.dumps(entries, indent=4))
    assert not match(make_job("store", "transport=lerobot", *on(arm)), campaign, job.design).changed
    entries["wrist_roll"]["homing_offset"] += 1
    arm.file.write_text(json.dumps(entries))
    (changed,) = match(
        make_job("store", "transport=lerobot", *on(arm)), campaign, job.design
    ).changed
    assert "calibration" in changed
    with pytest.raises(RigFault, match="calibrated anew"):
        runner.transport.open()


def test_lost_and_corrupt_replies_are_retried_and_a_silent_servo_is_named(arm):
    elbow = arm.servos["elbow_flex"]
    elbow.drop = 1  # while connecting, where LeRobot itself gives up
    with runner_for(*on(arm)) as runner:
        for kind, count in (("drop", 1), ("corrupt", 1), ("drop", 3)):
            setattr(elbow, kind, count)
            while getattr(elbow, kind):
                runner.deployment.observe()
                time.sleep(0.01)
            drive(runner, _0=count)
        elbow.drop = 10**6
        fault(runner, "The servo of elbow_flex does not answer")
        elbow.drop = 0
        drive(runner, _0=10)


def test_a_reply_that_comes_late_is_never_taken_for_another(arm):
    from eva.node.lerobot.devices import make_robot
    from eva.node.lerobot.servos import Servos

    servos = Servos(
        make_robot({"type": "so101_follower", "port": str(arm.port), "id": "blue"}, None)
    )
    servos.open()
    answer, delays = arm.bus._answer, iter([0.15, 0.03])  # the first is past the time-out

    def late(*packet):
        time.sleep(next(delays, 0))
        return answer(*packet)

    arm.bus._answer = late
    assert set(servos.read("Present_Temperature").values()) == {30}
    assert list(servos.read("Present_Position").values()) == FOLDED
    servos.close()


def test_an_overloaded_or_hot_servo_is_named_and_stops_pushing(arm, monkeypatch):
    monkeypatch.setattr("eva.node.lerobot.servos._ALARM_S", 0.5)
    emulator, lift = arm.emulator, arm.servos["shoulder_lift"]
    with runner_for(*on(arm), "transport.may_overload=[gripper]") as runner:
        arm.servos["gripper"].alarm = emulator.OVERLOAD
        lift[emulator.MAX_POSITION] = 1000  # it meets something there
        pushing = sound(runner).joints + 0.4 * np.eye(6)[1]
        eventually(lambda: runner.transport.send(pushing) or lift[emulator.POSITION] == 1000)
        lift.alarm = emulator.OVERLOAD
        assert "gripper" not in fault(runner, "The servo of shoulder_lift is overloaded")
        runner.transport.send(pushing)
        time.sleep(0.1)
        assert lift[emulator.GOAL_POSITION] == pytest.approx(1000, abs=1)
        lift.alarm, lift[emulator.TEMPERATURE] = 0, 70
        fault(runner, "The servo of shoulder_lift is at 70 C")
        with pytest.raises(MotorFault):  # so that it counts against the candidate
            runner.deployment.observe()
        lift[emulator.TEMPERATURE] = 50
        drive(runner, _0=10)
    assert arm.read("TORQUE") == ON


def test_the_operator_carries_on_after_a_pulled_cable_or_a_loss_of_power(arm):
    with runner_for(*on(arm)) as runner:
        drive(runner, _1=-60)
        arm.unplug()
        fault(runner, str(arm.port))
        arm.plug()
        drive(runner, _0=10)
        assert arm.torque_cuts() == []
        held = sound(runner).joints
        arm.unplug()
        fault(runner, str(arm.port))
        for servo in arm.servos.values():
            servo[arm.emulator.TORQUE] = 0
        arm.place(FOLDED)  # it has fallen
        arm.plug()
        fault(runner, "The torque is off in shoulder_pan")
        runner.transport.send(held)
        time.sleep(0.1)
        assert arm.bus.writes == []
        runner.transport.close()  # what Reconnect does
        runner.transport.open()
        assert (arm.read("TORQUE"), arm.read("POSITION")) == (ON, FOLDED)


def test_no_nan_reaches_a_servo_and_a_stale_camera_costs_no_joints(arm):
    with camera() as (settings, paused):
        cameras = f"transport.cameras={flow({'top': settings})}"
        with runner_for(*on(arm), cameras) as runner:
            assert runner.design.robot.camera_names == ("top",)
            assert sound(runner).images["top"].shape == (48, 64, 3)
            runner.transport.send(np.full(6, np.nan))
            paused.set()
            time.sleep(1.1)  # past the age at which LeRobot's own reading raises
            drive(runner, _0=10)
            captured = runner.transport.observe().captured
            assert captured["state"] - captured["top"] > 1
            fault(runner, "Camera top cannot be read")
            paused.clear()
            assert sound(runner).captured["top"] > captured["state"]


def test_a_leader_is_only_reported_and_its_loss_matters_only_while_it_leads(arm, leader):
    with runner_for(*on(arm), led_by(leader)) as runner:
        leader.place([2619])
        runner.transport.engage("collect")
        eventually(lambda: (pose := sound(runner).leader) is not None and pose[0] > 0.87)
        assert not runner.transport.leader_drives
        assert (arm.read("POSITION"), leader.read("TORQUE")) == (FOLDED, OFF)
        leader.unplug()
        fault(runner, "The leader")
        runner.transport.release()
        drive(runner, _0=10)


@pytest.mark.parametrize(
    ("override", "words"),
    [
        ("transport.id=green", "has no calibration in .* which has: blue"),
        ("robot=piper", "does not name LeRobot's features"),
        ("robot.units=normalized", "set transport.units"),
        ("transport.may_overload=[griper]", "Did you mean gripper"),
        ("transport.options={speed:1}", "LeRobot refuses the settings"),
        ("transport.cameras={top:{fps:30}}", "cameras.top.type is missing"),
        ("robot.floor_z=0.01", "zero of wrist_roll .* robot.confirmed=true"),
        ("robot.groups.arm.features=[shoulder_pan.pos]", "features has 1 values"),
    ],
)
def test_wrong_settings_are_refused_before_anything_is_powered(arm, override, words):
    given = [each for each in on(arm) if each.split("=")[0] != override.split("=")[0]]
    with pytest.raises(InputError, match=words), runner_for(*given, override):
        pass
    assert arm.bus.writes == []


def test_init_tells_the_arms_apart_and_rest_puts_the_arm_down(arm, leader, calibrations):
    old = calibrations / "robots" / "so_follower" / "before.json"  # in LeRobot's first format
    old.write_text('{"homing_offset": [-2000, 1900], "drive_mode": [0, 0]}')
    found = init("--robot", "so101", "--port", leader.port, "--port", arm.port)
    assert (found["port"], found["id"]) == (str(arm.port), "blue")
    assert found["leader"] == {"type": "so101_leader", "port": str(leader.port), "id": "red"}
    assert arm.bus.writes == leader.bus.writes == []
    with runner_for("robot=so101") as runner:
        drive(runner, _1=-85)
    arm.bus.writes.clear()
    command = ["rest", "robot=so101", "transport=lerobot", *PATIENT, "guard.max_stall_s=60"]
    CliRunner().invoke(app, command, input="n\n", catch_exceptions=False)
    assert arm.read("TORQUE") == ON
    assert "torque off" in CliRunner().invoke(app, [*command, "-y"], catch_exceptions=False).output
    assert arm.read("TORQUE") == OFF
    assert arm.read("POSITION") == pytest.approx(FOLDED, abs=35)
    with pytest.raises(InputError, match=r"No so101_follower with a calib.*format: before.json"):
        init("--robot", "so101", "--port", leader.port)


def test_rest_puts_a_hot_arm_down_and_says_what_to_do_with_one_in_alarm(arm, caplog):
    init("--robot", "so101", "--port", arm.port)
    words = ["rest", "robot=so101", "transport=lerobot", *PATIENT, "guard.max_stall_s=60"]
    CliRunner().invoke(app, words, input="n\n")
    assert arm.read("TORQUE") == OFF
    arm.place([2600])
    gripper = arm.servos["gripper"]
    gripper.alarm, gripper[arm.emulator.TEMPERATURE] = arm.emulator.OVERLOAD, 68
    with pytest.raises(EvaError, match=r"cut no torque.*overloaded.*switch its power off"):
        CliRunner().invoke(app, [*words, "--yes"], catch_exceptions=False)
    assert "eva rest" not in caplog.text and arm.read("TORQUE") == ON
    gripper.alarm = 0
    CliRunner().invoke(app, [*words, "--yes"], catch_exceptions=False)
    assert arm.read("TORQUE") == OFF
    assert arm.read("POSITION") == pytest.approx(FOLDED, abs=35)


def test_doctor_names_a_hot_servo_and_writes_nothing_to_a_limp_arm(arm, caplog):
    init("--robot", "so101", "--port", arm.port)
    job = make_job(
        "store", "robot=so101", "transport=lerobot", "campaign=fold_cloth", "policy=demo", *PATIENT
    )
    findings = list(examine_job(job, quiet()))
    assert "so101, through lerobot" in repr(findings) and not any(f.failed for f in findings)
    arm.servos["gripper"][arm.emulator.TEMPERATURE] = 70
    brief = make_job("store", "robot=so101", "transport=lerobot", "transport.timeout_s=1", *PATIENT)
    assert any("gripper is at 70 C" in f.text for f in examine_job(brief, quiet()) if f.failed)
    assert arm.bus.writes == [] and "eva rest" not in caplog.text


def test_a_third_partys_robot_is_described_and_driven(calibrations):
    from lerobot.robots import Robot, RobotConfig

    @RobotConfig.register_subclass("crane")
    @dataclass
    class CraneConfig(RobotConfig):
        pass

    class Crane(Robot):
        name, config_class, is_connected, is_calibrated = "crane", CraneConfig, False, True
        pose = action_features = observation_features = {"turn.pos": 0.0}
        calibrate = configure = disconnect = connect = lambda self, calibrate=None: None

        def get_observation(self):
            return Crane.pose

        def send_action(self, action):
            Crane.pose = action

    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(globals(), "Crane", Crane)  # LeRobot looks beside the config's class
        init("--robot", "crane", "--port", calibrations / "none")
        with pytest.raises(InputError, match=r"must be given.*robot.groups.arm.home"):
            runner_for("robot=crane")
        limits = "robot.groups.arm.limits={lower:[-90],upper:[90],speed:[30]}"
        with runner_for(
            "robot=crane", "robot.units=degrees", "robot.groups.arm.home=[0]", limits
        ) as runner:
            drive(runner, _0=20)
    assert Crane.pose == {"turn.pos": pytest.approx(20)}


def test_ports_are_listed_by_their_lasting_names(tmp_path):
    for name in ("ttyACM0", "ttyUSB1", "ttyS0"):
        (tmp_path / name).touch()
    (link := tmp_path / "serial" / "by-id" / "usb-arm").parent.mkdir(parents=True)
    link.symlink_to(tmp_path / "ttyACM0")
    assert serial_ports(tmp_path) == [str(link), str(tmp_path / "ttyUSB1")]


def test_two_arms_are_found_and_each_gets_its_own_columns(emulator, tmp_path, calibrations):
    folder = calibrations / "robots" / "so_follower"
    with (
        Arm(emulator, tmp_path / "b", folder / "pair_left.json", 10) as left,
        Arm(emulator, tmp_path / "a", folder / "pair_right.json", 50) as right,
    ):
        found = init("--robot", "so101_dual", "--port", right.port, "--port", left.port)
        assert found["port"] == {"left": str(left.port), "right": str(right.port)}
        with runner_for("robot=so101_dual") as runner:
            drive(runner, _6=50)
            assert [arm.read("POSITION")[0] for arm in (left, right)] == pytest.approx(
                [2050, 2618], abs=4
            )
            right.servos["gripper"].alarm = emulator.OVERLOAD
            fault(runner, "right_gripper is overloaded")


def test_lekiwi_is_described_by_its_features_and_its_base_stops(
    emulator, leader, calibrations, monkeypatch
):
    from lerobot.robots.lekiwi import LeKiwi

    file, seen = calibrations / "robots" / "lekiwi" / "kiwi.json", []
    with Arm(emulator, leader.port.with_name("kiwi"), file, motors=KIWI) as kiwi:
        init("--robot", "lekiwi", "--port", kiwi.port, "--port", leader.port)

        def wheels():
            return kiwi.read("GOAL_VELOCITY")[6:]

        close = Port.close  # the wheels stop before this, in which ZMQ can wait
        monkeypatch.setattr(Port, "close", lambda port: (seen.extend(wheels()), close(port)))
        with runner_for("robot=lekiwi", "guard.max_stall_s=60") as runner:
            robot, pose = runner.design.robot, sound(runner).joints
            assert robot.names[6:] == ("base.x", "base.y", "base.theta")
            assert robot.upper[6:] == pytest.approx([0.3, 0.3, np.pi / 2])
            turning = np.r_[pose[:6], 0, 0, 1]  # 1 rad/s, on wheels of 5 cm at 12.5 cm
            eventually(lambda: runner.transport.send(turning) or wheels() == [1630] * 3)
            eventually(lambda: wheels() == [0] * 3)  # eva has gone silent
            kiwi.bus.writes.clear()
            too_fast = np.tile(np.r_[pose[:6], 0, 0, 1.8], (10, 1))
            assert runner.deployment.play(too_fast, 30, lambda: None).ending == "finished"
            sent = [
                each[3] for each in kiwi.bus.writes if each[2] == emulator.GOAL_VELOCITY.address
            ]
            assert max(int.from_bytes(data, "little") for data in sent) == 2560  # 90 degrees/s
            with pytest.raises(UnsafeAction, match=r"base\.x"):
                runner.deployment.play(np.r_[pose[:6], 30, 0, 0][None], 30, lambda: None)
            runner.transport.engage("relative")
            eventually(lambda: sound(runner).leader is not None)
            assert not sound(runner).leader[6:].any()
            eventually(lambda: runner.transport.send(turning) or all(wheels()))
            stops = iter([lambda robot: None, *[LeKiwi.stop_base] * 99])  # the first one is lost
            monkeypatch.setattr(LeKiwi, "stop_base", lambda robot: next(stops)(robot))
        assert seen == [0] * 3
        assert (wheels(), kiwi.read("TORQUE")) == ([0] * 3, [1] * 9)
