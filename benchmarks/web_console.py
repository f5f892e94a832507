"""The real-time benchmark's job with the web console open, beside a bare client.

python -m benchmarks.web_console
python -m benchmarks.web_console --programs eva-debug --rates 100

The page is a stand-in that asks for all that a real one does, since a tablet draws it on a
processor of its own.
"""

import argparse
import itertools
import json
import multiprocessing
import subprocess
import tempfile
import threading
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import numpy as np
from websockets.sync.client import connect

from benchmarks import probes, real_time
from benchmarks.processes import Watched, program
from eva.store.store import Store

LATENCY_MS = 100
STARTS = ("Home the robot", "Start", "Run")


def page(address, stop_at):
    """Start one run, watch it, and press Stop at the time that `stop_at` comes to hold."""
    url, origin = "ws" + address.removeprefix("http"), address.rsplit("/", 2)[0]

    def watch():
        with connect(url + "pictures", origin=origin, proxy=None, max_size=None) as pictures:
            while True:
                pictures.send("more")
                pictures.recv()

    threading.Thread(target=watch, daemon=True).start()
    with connect(url + "control", origin=origin, proxy=None) as control:
        control.send(json.dumps({"hello": "benchmark", "claim": True}))
        view = json.loads(control.recv())["view"]
        while time.monotonic() + 0.5 < stop_at.value:
            control.send(json.dumps({"here": time.monotonic()}))
            with suppress(TimeoutError):
                while True:
                    view = json.loads(control.recv(0)).get("view", view)
            for action in view["actions"]:
                if action["label"] in STARTS:
                    press = {"press": action["id"], "screen": view["number"]}
                    control.send(json.dumps(press | {"at": time.monotonic()}))
            time.sleep(0.5)
        stop_at.value = time.monotonic()
        control.send(json.dumps({"stop": 1}))
        time.sleep(60)


def measure(name, rate_hz, seconds):
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        log, ports, epoch = Path(scratch, "commands"), real_time.free_ports(3), time.monotonic()
        pose, stop_at = multiprocessing.Array("f", 14, lock=False), multiprocessing.Value("d", 1e18)
        real_time.start(stack, probes.sensors, ports[0], pose, epoch)
        real_time.start(stack, probes.actuators, ports[1], pose, log)
        real_time.start(stack, probes.policy, ports[2], rate_hz, LATENCY_MS / 1000)
        Path(scratch, "task.yaml").write_text(real_time.PROTOCOL)
        overrides = f"""
            campaign={scratch}/task.yaml store={scratch} operator=web time_limit_s=1800
            robot.confirmed=true
            transport=zmq transport.observation_port={ports[0]} transport.command_port={ports[1]}
            policy=openpi policy.address=ws://127.0.0.1:{ports[2]} policy.rate_hz={rate_hz}"""
        eva = Watched([program(name), *overrides.split()], stdout=subprocess.PIPE, text=True)
        stack.enter_context(eva)
        stack.callback(eva.kill)
        real_time.start(stack, page, eva.stdout.readline().split()[-1], stop_at)
        while not real_time.read(log)[1][:, probes.FLIPS].any():
            assert time.monotonic() < epoch + 60, "no policy command reached the robot"
            time.sleep(0.2)
        span = time.monotonic() + real_time.SETTLE_S, time.monotonic() + seconds
        stop_at.value = span[1] + 0.5
        time.sleep(seconds + 2)
        times, commands = real_time.read(log)
        first = Store(scratch).find().ledger.trials[1]
    assert first.ending in (None, "stopped") and times[-1] > span[1], (first.ending, first.error)
    steady = (span[0] < times) & (times < span[1])
    samples = np.array([row for row in eva.samples if span[0] < row[0] < span[1]])
    figures = real_time.timing(times[steady] - epoch, commands[steady]) | real_time.cost(samples)
    return figures | {"stop_to_last_command_ms": 1000 * (times[-1] - stop_at.value)}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", nargs="+", default=["bare", "eva-campaign", "eva-debug"])
    parser.add_argument("--rates", nargs="+", type=int, default=[30, 100])
    parser.add_argument("--seconds", type=int, default=15)
    flags = parser.parse_args()
    for rate, name in itertools.product(flags.rates, flags.programs):
        if name == "bare":
            found = real_time.measure(name, rate, LATENCY_MS, flags.seconds)
        else:
            found = measure(name, rate, flags.seconds)
        line = " ".join(f"{key}={value:.4g}" for key, value in found.items())
        print(f"{name} at {rate} Hz: {line}", flush=True)
