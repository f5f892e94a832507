"""Would the loop keep better time if pictures never entered its process?

python -m benchmarks.pictures_apart

In the `apart` case eva gets only the joints, while another process receives and encodes the same
pictures. It sends none to the policy, so this is the most that such a design could gain.
"""

import argparse
import tempfile
from contextlib import ExitStack
from pathlib import Path

import zmq

from benchmarks import probes, real_time
from eva.node.wire import unpack
from eva.store.video import VideoWriter
from eva.transports.pictures import from_array


def encoder(port, folder):
    socket, writers = zmq.Context().socket(zmq.SUB), {}
    socket.subscribe(b"")
    socket.connect(f"tcp://127.0.0.1:{port}")
    while True:
        for name, raw in unpack(socket.recv(copy=False).buffer)["images"].items():
            picture = from_array(raw, "bgr")
            if name not in writers:
                writers[name] = VideoWriter(Path(folder, f"{name}.mp4"), picture, 30, "ultrafast")
            writers[name].write(picture)


def apart(rate_hz, seconds):
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        (port,) = real_time.free_ports(1)
        real_time.start(stack, probes.sensors, port, [0.0] * 14, 0.0)
        real_time.start(stack, encoder, port, folder)
        return real_time.measure("async_blend", rate_hz, 100, seconds, cameras=())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rate", type=int, default=30)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--seconds", type=int, default=12)
    flags = parser.parse_args()
    for _ in range(flags.runs):
        found = {
            "bare": real_time.measure("bare", flags.rate, 100, flags.seconds),
            "eva": real_time.measure("async_blend", flags.rate, 100, flags.seconds),
            "apart": apart(flags.rate, flags.seconds),
        }
        line = ", ".join(f"{name} {each['period_p99_ms']:.1f}" for name, each in found.items())
        print(f"p99 of the period, ms: {line}", flush=True)
