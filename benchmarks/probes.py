"""A robot, a policy server and a bare client, through which a client is measured from outside.

The robot reports each snapshot's capture time as its right gripper's position. The policy writes
into each row the moment that it is meant for and the moment that it was based on, so every command
that reaches the robot says how late it is, and how old its observation.
"""

import itertools
import threading
import time

import numpy as np
import zmq
from websockets.sync.client import connect
from websockets.sync.server import serve

from eva.node.wire import pack, unpack

CAMERAS = ("cam_high", "cam_left_wrist", "cam_right_wrist")
MEANT_FOR, BASED_ON, FLIPS, CAPTURED = 0, 3, 5, 13  # columns of a dual Piper
PER_SECOND = 5e-5  # keeps 20 minutes within the gripper's travel
FLIP_RAD = 0.1  # by which each chunk disagrees with the last


def paced(rate_hz):
    start = time.monotonic()
    for count in itertools.count():
        time.sleep(max(0, start + count / rate_hz - time.monotonic()))
        yield count


def actuators(port, pose, commands):
    """Obeys at once, and reports (arrival, command). A process of its own keeps its stamps true."""
    socket = zmq.Context().socket(zmq.SUB)
    socket.subscribe(b"")
    socket.bind(f"tcp://127.0.0.1:{port}")
    with commands.open("wb", buffering=0) as log:
        while True:
            data, arrival = socket.recv(), time.monotonic()
            pose[:] = action = unpack(data)["action"]
            log.write(np.array([arrival, *action]).tobytes())


def sensors(port, pose, epoch, cameras=CAMERAS):
    """Three 640x480 views, 30 times a second, panning over a coarse random mosaic."""
    socket = zmq.Context().socket(zmq.PUB)
    socket.sndhwm = 10
    socket.bind(f"tcp://127.0.0.1:{port}")
    tiles = np.random.default_rng(1).integers(256, size=(60, 200, 3), dtype=np.uint8)
    mosaic = np.kron(tiles, np.ones((8, 8, 1), np.uint8))
    for frame in paced(30):
        now, state = time.monotonic(), np.array(pose[:], np.float32)
        state[CAPTURED] = (now - epoch) * PER_SECOND
        lefts = [(2 * frame + 300 * view) % 960 for view in range(3)]
        images = {name: mosaic[:, x : x + 640] for name, x in zip(cameras, lefts, strict=False)}
        groups = {"left_arm": state[:7], "right_arm": state[7:]}
        socket.send(pack({"t": now, "images": images, "state": groups}), copy=False)


def policy(port, rate_hz, latency_s):
    signs = itertools.cycle((-0.5, 0.5))

    def attend(client):
        client.send(pack({}))
        for request in client:
            due, captured = time.monotonic() + latency_s, unpack(request)["state"][CAPTURED]
            rows = np.zeros((max(50, rate_hz), 14), np.float32)
            rows[:, MEANT_FOR] = captured + PER_SECOND * np.arange(len(rows)) / rate_hz
            rows[:, BASED_ON], rows[:, FLIPS] = captured, FLIP_RAD * next(signs)
            time.sleep(max(0, due - time.monotonic()))
            client.send(pack({"actions": rows}))

    serve(attend, "127.0.0.1", port, compression=None, max_size=None).serve_forever()


def bare_client(ports, rate_hz, epoch):
    """The floor: it sends the newest chunk's due row, and neither checks, blends nor records."""
    context, chunks = zmq.Context(), []
    observations, commands = context.socket(zmq.SUB), context.socket(zmq.PUB)
    observations.conflate = True
    observations.subscribe(b"")
    for socket, port in zip((observations, commands), ports, strict=False):
        socket.connect(f"tcp://127.0.0.1:{port}")

    def fetch():
        with connect(f"ws://127.0.0.1:{ports[2]}", compression=None, proxy=None) as server:
            server.recv()
            for _ in paced(3):
                groups = unpack(observations.recv())["state"]
                server.send(pack({"state": np.concatenate(list(groups.values()))}))
                chunks[:] = [unpack(server.recv())["actions"]]

    threading.Thread(target=fetch, daemon=True).start()
    for _ in paced(rate_hz):
        for rows in chunks[:]:
            now = time.monotonic()
            row = rows[abs(rows[:, MEANT_FOR] - (now - epoch) * PER_SECOND).argmin()]
            commands.send(pack({"t": now, "action": row, "target": "real"}))
