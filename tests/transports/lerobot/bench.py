"""Emulated servos with their calibration files, and a camera that LeRobot can read."""

import base64
import importlib.util
import io
import json
import threading
from contextlib import contextmanager

import numpy as np
import PIL.Image
import zmq

MOTORS = ("shoulder_pan", "shoulder_lift", "elbow_flex", "wrist_flex", "wrist_roll", "gripper")
KIWI = (*(f"arm_{m}" for m in MOTORS), *(f"base_{w}_wheel" for w in ("left", "back", "right")))
RANGES = [(750, 3350), (850, 3250), (900, 3120), (880, 3200), (0, 4095), (2000, 3400)]
FOLDED = [2050, 900, 3080, 2800, 2047, 2020]  # in steps


def load_emulator(path):
    spec = importlib.util.spec_from_file_location("servo_bus", path)
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    return module


class Arm:
    """A calibrated chain behind a link, as under /dev/serial/by-id, that outlasts its cable."""

    def __init__(self, emulator, link, file, offset=100, motors=MOTORS):
        self.emulator, self.port, self.file = emulator, link, file
        self.bus = emulator.ServoBus(range(1, len(motors) + 1))
        self.servos = dict(zip(motors, self.bus.servos.values(), strict=True))
        entries, ranges = {}, [*RANGES, *[(0, 4095)] * 3]
        for number, (name, servo) in enumerate(self.servos.items()):
            low, high = ranges[number]
            servo.calibrate(offset + number, low, high)
            entries[name] = {"id": number + 1, "drive_mode": 0, "homing_offset": offset + number}
            entries[name] |= {"range_min": low, "range_max": high}
        self.place(FOLDED)  # its goal stays in the middle, as an old one would
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(entries))

    def __enter__(self):
        self.plug()
        return self

    def __exit__(self, *_):
        self.bus.unplug()

    def plug(self):
        servos, self.bus = self.bus.servos, self.emulator.ServoBus()
        self.bus.servos = servos
        self.bus.__enter__()
        self.port.symlink_to(self.bus.port)

    def unplug(self):
        self.port.unlink()
        self.bus.unplug()

    def place(self, steps):
        for servo, step in zip(self.servos.values(), steps, strict=False):
            servo.shaft = step + servo[self.emulator.HOMING_OFFSET]

    def read(self, register):
        return [servo[getattr(self.emulator, register)] for servo in self.servos.values()]

    def torque_cuts(self):
        address = self.emulator.TORQUE.address
        return [each for each in self.bus.writes if each[2] == address and each[3][0] == 0]


@contextmanager
def camera(width=64, height=48):
    """Yields LeRobot's settings, and an event that pauses the pictures while it is set."""
    paused, closing, messages = threading.Event(), threading.Event(), []
    for shade in range(8):
        picture = np.full((height, width, 3), (20 * shade, 60, 220), np.uint8)
        PIL.Image.fromarray(picture).save(jpeg := io.BytesIO(), "JPEG")
        messages.append(json.dumps({"images": {"any": base64.b64encode(jpeg.getvalue()).decode()}}))
    with zmq.Context() as context, context.socket(zmq.PUB) as socket:
        socket.linger = 0
        port = socket.bind_to_random_port("tcp://127.0.0.1")

        def publish():
            count = 0
            while not closing.wait(1 / 30):
                if not paused.is_set():
                    socket.send_string(messages[(count := count + 1) % len(messages)])

        (thread := threading.Thread(target=publish)).start()
        size = {"width": width, "height": height, "fps": 30}
        try:
            yield {"type": "zmq", "server_address": "127.0.0.1", "port": port, **size}, paused
        finally:
            closing.set()
            thread.join()


def flow(value):
    """As an override spells a map."""
    return json.dumps(value).replace('"', "").replace(" ", "")
