"""`eva-serve`: stand-ins for a robot and a policy server, to rehearse a distributed set-up."""

import secrets
import threading
from contextlib import suppress
from typing import TYPE_CHECKING

from eva.cli.campaign import OverrideParser, planned
from eva.cli.process import command
from eva.core.errors import InputError

if TYPE_CHECKING:
    from eva.design.locked import Design

EXAMPLE = """\
example, in three terminals:
  eva-serve robot campaign=pick_place
  eva-serve policy
  eva-campaign -m strategy=sync,rtc campaign=pick_place transport=zmq policy=openpi \\
      policy.rate_hz=30"""
NOISE = "transport.noise=2"  # as real cameras have; without it, a still scene looks frozen


def main() -> None:
    """Serve the simulator as a real-time ZMQ node, or a policy over openpi's protocol."""
    with command():
        parser = OverrideParser(str(main.__doc__), EXAMPLE)
        parser.add_argument("what", choices=("robot", "policy"))
        parser.add_argument("--host", default="127.0.0.1", help="default: %(default)s")
        parser.add_argument(
            "--port", type=int, help="default: 8000 for a policy; 5555, and the next, for a robot"
        )
        arguments = parser.read()

        robot = arguments.what == "robot"
        (job,) = planned(arguments, [NOISE, *arguments.overrides, "transport=sim"])
        job.design.check()
        with suppress(KeyboardInterrupt):  # the way to stop a server
            if robot:
                _serve_robot(job.design, arguments.host, arguments.port or 5555)
            else:
                _serve_policy(job.design, arguments.host, arguments.port or 8000)


def _serve_robot(design: "Design", host: str, port: int) -> None:
    from eva.core.clock import MonotonicClock
    from eva.core.settings import build
    from eva.transports.served import serve_simulator

    robot, seed = design.robot, design.protocol.seed
    node = serve_simulator(
        build(design.rig.transport, "transport", robot=robot, clock=MonotonicClock()),
        robot,
        next(iter(design.protocol.tasks().values())).scene,
        secrets.randbits(31) if seed is None else seed,
        host=host,
        observation_port=port,
        command_port=port + 1,
    )
    print(f"Serving a simulated {robot.name} on {host}, ports {port} and {port + 1}. Ctrl-C stops.")
    node.run()


def _serve_policy(design: "Design", host: str, port: int) -> None:
    from eva.policies.server import serve_policy
    from eva.runtime.policy_client import make_policy

    candidate = next(iter(design.candidates.values()))
    settings = make_policy(candidate.policy, design.robot)[2]
    if isinstance(settings.latency_ms, tuple):
        raise InputError("eva-serve takes one policy.latency_ms, not a list to draw from.")
    with serve_policy(
        lambda: make_policy(candidate.policy, design.robot)[0],
        host,
        port,
        (settings.latency_ms or 0) / 1000,
        settings.timeouts.warmup_s,
    ) as address:
        print(
            f"Serving the {candidate.options['policy']} policy. Ctrl-C stops. Use it with:\n"
            f"  policy=openpi policy.address={address} policy.rate_hz={settings.rate_hz:g}"
        )
        threading.Event().wait()
