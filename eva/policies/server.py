"""Serves any policy by openpi's protocol and eva's extension (docs/reference/rtc-extension.md)."""

import contextlib
import secrets
import socket
import threading
import time
from collections.abc import Callable, Iterator
from http import HTTPStatus
from typing import Any

import numpy as np
from websockets import http11
from websockets.exceptions import ConnectionClosed
from websockets.frames import CloseCode
from websockets.sync.server import ServerConnection, serve

from eva.core.errors import InputError
from eva.core.interfaces import Policy
from eva.core.limits import MAX_CHUNK_ROWS, MAX_IMAGE_SIDE, MAX_MESSAGE_BYTES
from eva.core.values import Floats, Frame, Image, PolicyInfo, Request
from eva.node.wire import pack, unpack
from eva.policies.openpi import EXTENSION, Extension
from eva.policies.websocket import QUIET, cut


@contextlib.contextmanager
def serve_policy(
    make_policy: Callable[[], Policy],
    host: str = "127.0.0.1",
    port: int = 8000,
    latency_s: float = 0.0,
    timeout_s: float = 300.0,
) -> Iterator[str]:
    """Serve in the background until the block ends, and yield the address. Port 0 is any free one.

    Each client gets a policy of its own. No reply leaves sooner than `latency_s` after its request.
    """
    with contextlib.closing(make_policy()) as probe:  # a policy that cannot load fails here
        probe.connect(timeout_s)
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except (OSError, OverflowError) as error:
        raise InputError(f"Cannot listen on {host}:{port} ({error}). Choose another.") from None
    service = _Service(make_policy, latency_s, timeout_s)
    server = serve(
        service.attend,
        sock=listener,
        compression=None,
        max_size=MAX_MESSAGE_BYTES,
        max_queue=1,
        origins=[None],  # no web page may reach it through a visitor's browser
        process_request=_health,
        logger=QUIET,
    )
    # The threads that it starts, one for each client, are daemons too.
    accepting = threading.Thread(target=server.serve_forever, name="policy-server", daemon=True)
    accepting.start()
    try:
        shown = f"[{host}]" if family == socket.AF_INET6 else host
        yield f"ws://{shown}:{listener.getsockname()[1]}"
    finally:
        server.shutdown()
        accepting.join()
        service.stop()


class _Service:
    def __init__(
        self, make_policy: Callable[[], Policy], latency_s: float, timeout_s: float
    ) -> None:
        self._make_policy = make_policy
        self._latency_s = latency_s
        self._timeout_s = timeout_s
        self._clients: set[ServerConnection] = set()
        self._stopped = threading.Event()

    def attend(self, client: ServerConnection) -> None:
        self._clients.add(client)
        try:
            with contextlib.closing(self._make_policy()) as policy:
                info = policy.connect(self._timeout_s)
                policy.reset(secrets.randbits(32), self._timeout_s)  # stock clients send no seed
                client.send(pack(_handshake(info)))
                while not self._stopped.is_set():
                    data = client.recv(decode=False)
                    due = time.monotonic() + self._latency_s
                    reply = pack(self._answer(policy, info, unpack(data)))
                    self._stopped.wait(due - time.monotonic())
                    client.send(reply)
        except ConnectionClosed:
            pass
        except Exception as error:  # openpi's form of an error: text, then close
            client.send(f"{type(error).__name__}: {error}")
            client.close(CloseCode.INTERNAL_ERROR)
        finally:
            self._clients.discard(client)

    def stop(self) -> None:
        for client in self._clients.copy():
            cut(client)
        self._stopped.set()

    def _answer(self, policy: Policy, info: PolicyInfo, message: Any) -> dict[str, Any]:
        began = time.monotonic()
        extras = message.get(EXTENSION, {})
        if "seed" in extras:
            policy.reset(int(extras["seed"]), self._timeout_s)
        frame = _frame(message)
        history = tuple(map(_frame, extras.get("history", ()))) or (frame,) * len(info.history)
        prefix = extras.get("prefix") if info.rtc else None
        delay_ticks = int(extras.get("delay_ticks", 0))
        if not 0 <= delay_ticks <= MAX_CHUNK_ROWS:
            raise ValueError(f"delay_ticks must lie between 0 and {MAX_CHUNK_ROWS}")
        if prefix is not None and len(prefix) > MAX_CHUNK_ROWS:
            raise ValueError(f"prefix has more than {MAX_CHUNK_ROWS} rows")
        reply = policy.infer(
            Request(
                instruction=str(message.get("prompt", "")),
                frame=frame,
                timeout_s=self._timeout_s,
                history=history,
                prefix=None if prefix is None else _numbers(prefix, 2, "prefix"),
                delay_ticks=delay_ticks,
            )
        )
        return {
            "actions": reply.rows,
            "server_timing": {"infer_ms": 1000 * (time.monotonic() - began)},
            EXTENSION: {"rtc": reply.guided},
        }


def _health(connection: ServerConnection, request: http11.Request) -> http11.Response | None:
    return connection.respond(HTTPStatus.OK, "OK\n") if request.path == "/healthz" else None


def _handshake(info: PolicyInfo) -> dict[str, Any]:
    declared = Extension(
        rtc=info.rtc,
        reset=True,
        environment_state=True,
        stateful=info.stateful,
        history=info.history,
        caveat=info.caveat,
        execute_ticks=info.execute_ticks,
    )
    # A handshake identifies its server, so a key that says nothing is not added to it.
    unsaid = {"execute_ticks"} if info.execute_ticks is None else None
    return {"policy": dict(info.identity), EXTENSION: declared.model_dump(exclude=unsaid)}


def _frame(observation: dict[str, Any]) -> Frame:
    environment = observation.get("environment_state")
    return Frame(
        state=_numbers(observation["state"], 1, "state"),
        images={name: _image(image, name) for name, image in observation.get("images", {}).items()},
        environment=None if environment is None else _numbers(environment, 1, "environment_state"),
    )


def _numbers(value: Any, rank: int, name: str) -> Floats:
    numbers = np.asarray(value, np.float64)
    if numbers.ndim != rank or not np.isfinite(numbers).all():
        raise ValueError(f"{name} must be a finite array of rank {rank}")
    return numbers


def _image(value: Any, name: str) -> Image:
    image = np.asarray(value)
    if image.ndim == 3 and image.shape[2] != 3:
        image = image.transpose(1, 2, 0)
    if image.dtype != np.uint8 or image.shape[2:] != (3,) or max(image.shape) > MAX_IMAGE_SIDE:
        raise ValueError(f"images.{name} must be RGB uint8, at most {MAX_IMAGE_SIDE} a side")
    return image
