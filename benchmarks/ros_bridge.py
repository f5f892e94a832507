"""What the ROS bridge adds to a 640x480 picture, and how old pictures get behind a slow consumer.

A camera node paints its clock into each picture. A plain ROS subscriber gives the floor; then eva
reads the same topic through the bridge, up to the RGB array. It runs in a network namespace.

Run .ci/ros once. Then, as root, from the repository's root: python -m benchmarks.ros_bridge
"""

import array
import os
import shlex
import statistics
import struct
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import ExitStack, closing
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
WIDTH, HEIGHT, FPS, SECONDS = 640, 480, 30, 10
CAMERA = "/cam_high/color/image_raw"
NAMES = ["joint1", "joint2", "joint3", "joint4", "joint5", "joint6", "gripper"]


def age_ms(pixels):
    return 1000 * (time.monotonic() - struct.unpack_from("d", pixels)[0])


def join(version, name):
    """Under ROS's Python: functions that advertise and subscribe."""
    if version == "ros1":
        import rospy

        rospy.init_node(name, disable_signals=True)
        options = {"queue_size": 1, "tcp_nodelay": True}
        return (
            lambda topic, kind: rospy.Publisher(topic, kind, **options),
            lambda topic, kind, f: rospy.Subscriber(topic, kind, f, buff_size=2**24, **options),
        )
    import rclpy

    rclpy.init()
    node = rclpy.create_node(name)
    threading.Thread(target=rclpy.spin, args=(node,), daemon=True).start()
    return (
        lambda topic, kind: node.create_publisher(kind, topic, 1),
        lambda topic, kind, f: node.create_subscription(kind, topic, f, 1),
    )


def be_robot(version):
    from sensor_msgs.msg import Image, JointState

    advertise, subscribe = join(version, "robot")
    camera, joints = advertise(CAMERA, Image), advertise("/joint_states_single", JointState)
    subscribe("/joint_states", JointState, lambda _: None)
    image = Image(encoding="rgb8", width=WIDTH, height=HEIGHT, step=3 * WIDTH)
    rest = os.urandom(3 * WIDTH * HEIGHT - 8)
    while True:
        joints.publish(JointState(name=NAMES, position=[0.0] * 7))
        pixels = struct.pack("d", time.monotonic()) + rest
        image.data = pixels if version == "ros1" else array.array("B", pixels)
        camera.publish(image)
        time.sleep(1 / FPS - time.monotonic() % (1 / FPS))


def be_subscriber(version):
    from sensor_msgs.msg import Image

    ages = []
    join(version, "floor")[1](CAMERA, Image, lambda image: ages.append(age_ms(image.data)))
    while len(ages) < FPS * SECONDS:
        time.sleep(0.1)
    print(*ages, flush=True)
    os._exit(0)


def ages_on_arrival(transport):
    """Polling's own delay, about 0.15 ms, counts against the bridge."""
    ages, last = [], None
    while len(ages) < FPS * SECONDS:
        image = transport.observe().images["cam_high"]
        if image is not last:
            ages.append(age_ms(last := image))
        time.sleep(0.0002)
    return ages


def ages_when_slow(transport):
    """It looks 8 times a second, and between looks keeps the GIL busy."""
    ages = []
    for _ in range(8 * SECONDS):
        until = time.monotonic() + 1 / 8
        while time.monotonic() < until:
            pass
        ages.append(age_ms(transport.observe().images["cam_high"]))
    return ages


def measure(version, stack):
    from eva.core.clock import MonotonicClock
    from eva.transports.ros import RosTransport
    from tests.configs import load_robot

    python = ROOT / ".ci/tools" / version / "bin/python"

    def start(*arguments):
        process = subprocess.Popen([python, *arguments])
        stack.callback(process.wait)
        stack.callback(process.kill)

    if version == "ros1":
        start("/usr/bin/rosmaster", "--core")
        time.sleep(2)
    start(__file__, "robot", version)
    printed = subprocess.check_output([python, __file__, "subscriber", version])
    floor = [float(age) for age in printed.split()]
    robot = load_robot("piper_single", "robot.cameras.cam_wrist.enabled=false")
    transport = RosTransport(robot, MonotonicClock(), int(version[-1]), python=python, max_skew_s=0)
    stack.enter_context(closing(transport)).open()
    report(version, floor, ages_on_arrival(transport), ages_when_slow(transport))


def report(version, floor, bridged, slow):
    # On a busy machine the median holds waits for a core, and the quickest tenth mostly does not.
    for name, decile in (("median", 4), ("10th percentile", 0)):
        ros, eva = (statistics.quantiles(ages, n=10)[decile] for ages in (floor, bridged))
        print(f"{version}, {name}: {ros:.1f} ms in ROS, {eva:.1f} ms in eva, {eva - ros:+.1f} ms")
    half = len(slow) // 2
    print(
        f"{version}, slow consumer: at most {max(slow[:half]):.0f} ms in the first half, "
        f"{max(slow[half:]):.0f} ms in the second"
    )


def main():
    if sys.argv[1:] != ["isolated"]:
        again = shlex.join([sys.executable, "-m", "benchmarks.ros_bridge", "isolated"])
        script = f"ip link set lo up && mount -t tmpfs tmpfs /dev/shm && exec {again}"
        os.execvp("unshare", ["unshare", "--net", "--ipc", "--mount", "sh", "-c", script])
    for version in ("ros1", "ros2"):
        with tempfile.TemporaryDirectory() as home, ExitStack() as stack:
            os.environ.update(ROS_HOME=home, ROS_IP="127.0.0.1")
            os.environ.update(ROS_MASTER_URI="http://127.0.0.1:11311")
            measure(version, stack)


if __name__ == "__main__":
    if len(sys.argv) == 3:
        {"robot": be_robot, "subscriber": be_subscriber}[sys.argv[1]](sys.argv[2])
    else:
        main()
