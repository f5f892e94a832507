"""The calls that serve until interrupted: the dashboard, and stand-ins to rehearse with."""

import importlib
import importlib.util
import os
import secrets
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from eva.core.errors import InputError
from eva.core.shipped import shipped

if TYPE_CHECKING:
    from eva.design.locked import Design

NOISE = "transport.noise=2"  # as real cameras have; without it, a still scene looks frozen


def serve(
    what: Literal["robot", "policy"],
    *,
    host: str = "127.0.0.1",
    port: int | None = None,
    overrides: Sequence[str] = (),
    **keys: Any,
) -> None:
    """Serve the simulator as a real-time ZMQ node, or a policy over openpi's protocol."""
    from eva.api.jobs import make_jobs

    if what not in ("robot", "policy"):
        raise InputError(f"eva cannot serve {what!r:.40}. Choose from: robot, policy.")
    (job,) = make_jobs(None, overrides, keys | {"transport": "sim"}, [NOISE], multirun=False)
    job.design.check()
    with suppress(KeyboardInterrupt):  # the way to stop a server
        if what == "robot":
            _serve_robot(job.design, host, port or 5555)
        else:
            _serve_policy(job.design, host, port or 8000)


def dashboard(
    *, port: int = 8501, host: str = "127.0.0.1", store: str | Path | None = None
) -> None:
    """Browse results and videos in a browser. It only reads, and works during a campaign."""
    from eva.core.web import listen
    from eva.store.store import Store

    listener = listen(host, port, "--host or --port")
    os.environ["EVA_STORE"] = root = str(Store(store).root)
    _import_pages()
    server = importlib.import_module("dashboards.server")
    print(f"Showing {root} at http://{host}:{listener.getsockname()[1]} (Ctrl-C stops)")
    with listener:
        server.serve(listener)


def _import_pages() -> None:
    """Make the pages the package `dashboards`, as they are in a checkout, wherever they lie."""
    path = shipped("dashboards") / "__init__.py"
    spec = importlib.util.spec_from_file_location("dashboards", path)
    assert spec
    sys.modules["dashboards"] = importlib.util.module_from_spec(spec)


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
