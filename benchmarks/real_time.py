"""eva in real time, beside a bare client: a dual Piper, three 640x480 cameras, recording on.

python -m benchmarks.real_time
python -m benchmarks.real_time --rates 30 --latencies 100 --clients async_blend --seconds 600
"""

import argparse
import itertools
import multiprocessing
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from benchmarks import probes
from benchmarks.processes import Watched, program

SETTLE_S = 2  # of a trial's start, left out
PROTOCOL = "{instruction: keep time, milestones: [none], blocks: 2}"


def free_ports(count):
    with ExitStack() as stack:
        servers = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [server.getsockname()[1] for server in servers]


def start(stack, target, *arguments):
    process = multiprocessing.Process(target=target, args=arguments)
    process.start()
    stack.callback(process.join)
    stack.callback(process.kill)


def start_eva(stack, folder, ports, strategy, rate_hz, seconds, cameras=probes.CAMERAS):
    (folder / "task.yaml").write_text(PROTOCOL)
    overrides = {
        "campaign": folder / "task.yaml",
        "store": folder,
        "time_limit_s": seconds,
        "operator": "none",
        "reference.check": "flag",  # the stand-in's cameras pan
        "strategy": strategy,
        "transport": "zmq",
        "transport.observation_port": ports[0],
        "transport.command_port": ports[1],
        "policy": "openpi",
        "policy.address": f"ws://127.0.0.1:{ports[2]}",
        "policy.rate_hz": rate_hz,
    }
    overrides |= {f"robot.cameras.{name}.enabled": name in cameras for name in probes.CAMERAS}
    argv = [program("eva-campaign"), *(f"{key}={value}" for key, value in overrides.items())]
    eva = stack.enter_context(Watched(argv, stdout=subprocess.DEVNULL))
    stack.callback(eva.kill)
    return eva


def read(log):
    values = np.fromfile(log) if log.exists() else np.empty(0)
    rows = values[: len(values) // 15 * 15].reshape(-1, 15)
    return rows[:, 0], rows[:, 1:]


def measure(client, rate_hz, latency_ms, seconds, cameras=probes.CAMERAS):
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        log, ports, epoch, eva = Path(scratch, "commands"), free_ports(3), time.monotonic(), None
        pose = multiprocessing.Array("f", 14, lock=False)
        start(stack, probes.sensors, ports[0], pose, epoch, cameras)
        start(stack, probes.actuators, ports[1], pose, log)
        start(stack, probes.policy, ports[2], rate_hz, latency_ms / 1000)
        time.sleep(0.5)
        if client == "bare":
            start(stack, probes.bare_client, ports, rate_hz, epoch)
        else:
            eva = start_eva(stack, log.parent, ports, client, rate_hz, seconds, cameras)
        while not read(log)[1][:, probes.FLIPS].any():
            assert time.monotonic() < epoch + 60, "no policy command reached the robot"
            time.sleep(0.2)
        time.sleep(seconds + 1.5)
        times, commands = read(log)
    first = times[commands[:, probes.FLIPS].nonzero()[0][0]]
    span = first + SETTLE_S, first + seconds - 0.7
    steady = (span[0] < times) & (times < span[1])
    figures = timing(times[steady] - epoch, commands[steady])
    if eva:
        figures |= cost(np.array([row for row in eva.samples if span[0] < row[0] < span[1]]))
        # The longest silence is from the trial's last command to the first one of homing.
        figures["end_to_ready_s"] = np.diff(times[times > span[1]]).max()
    return figures


def timing(times, commands):
    periods = np.diff(times)
    return {
        "commands_hz": 1 / periods.mean(),
        "period_p99_ms": 1000 * np.percentile(periods, 99),
        "late_ms": 1000 * np.median(times - commands[:, probes.MEANT_FOR] / probes.PER_SECOND),
        "age_s": np.median(times - commands[:, probes.BASED_ON] / probes.PER_SECOND),
        "seam_rad": abs(np.diff(commands[:, probes.FLIPS])).max(),
    }


def cost(samples):
    times, cpu_s, megabytes = samples.T
    return {
        "cpu_percent": 100 * np.ptp(cpu_s) / np.ptp(times),
        "peak_mb": megabytes.max(),
        "mb_a_minute": 60 * np.polyfit(times - times[0], megabytes, 1)[0],
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--clients", nargs="+", default=["bare", "async_blend"], help="or strategies"
    )
    parser.add_argument("--rates", nargs="+", type=int, default=[30, 100])
    parser.add_argument("--latencies", nargs="+", type=int, default=[0, 100, 300], help="in ms")
    parser.add_argument("--seconds", type=int, default=15)
    flags = parser.parse_args()
    for rate, latency, name in itertools.product(flags.rates, flags.latencies, flags.clients):
        found = measure(name, rate, latency, flags.seconds)
        line = " ".join(f"{key}={value:.4g}" for key, value in found.items())
        print(f"{name} at {rate} Hz, {latency} ms: {line}", flush=True)
