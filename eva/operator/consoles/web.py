"""The web console's server. Presses and pictures travel on separate sockets."""

import base64
import hmac
import io
import json
import logging
import os
import secrets
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from functools import lru_cache
from http import HTTPStatus
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlsplit

import PIL.Image
from websockets.datastructures import Headers
from websockets.exceptions import ConnectionClosed
from websockets.http11 import Request, Response
from websockets.sync.server import ServerConnection, serve

from eva.core.errors import InputError
from eva.core.values import Image
from eva.design.job import WebSettings
from eva.operator.consoles.channel import Channel
from eva.operator.consoles.view import View

TOKEN_VARIABLE = "EVA_WEB_TOKEN"
MIN_TOKEN = 16
SILENCE_S = 2.0  # a page that has not been heard for this long has gone
# Seconds between pictures, and their greatest width. The control loop comes first.
PACE = {"moving": (0.2, 320), "still": (0.1, 960), "alert": (0.1, 960)}

_STATIC = Path(__file__).with_name("static")
_FILES = {
    "": ("index.html", "text/html"),
    "console.css": ("console.css", "text/css"),
    "console.js": ("console.js", "text/javascript"),
}
_HEADERS = {
    "Cache-Control": "no-store",
    "Connection": "close",
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
}
# Browsers open spare connections and drop them, which is no news for the operator.
_LOG = logging.getLogger(__name__)
_LOG.addFilter(lambda record: "handshake" not in record.msg)


class Web:
    """Everything lies under /TOKEN/, so that the page's own links carry the token."""

    def __init__(self, channel: Channel, settings: WebSettings) -> None:
        token = os.environ.get(TOKEN_VARIABLE) or secrets.token_urlsafe(16)
        if len(token) < MIN_TOKEN:
            raise InputError(f"{TOKEN_VARIABLE} is too short. Give it {MIN_TOKEN} characters.")
        self._token = quote(token, safe="")
        self._channel = channel
        self._settings = settings
        self._pages: dict[ServerConnection, float] = {}  # each is present until then
        self._roll = threading.Lock()
        self._closing = threading.Event()
        channel.present_until = 0.0

    @contextmanager
    def opened(self) -> Iterator[str]:
        """Yield the page's address."""
        host, port = self._settings.host, self._settings.port
        try:
            server = serve(
                self._handle,
                host,
                port,
                process_request=self._answer,
                compression=None,
                max_size=2**16,
                close_timeout=1,
                logger=_LOG,
            )
        except OSError as error:
            raise InputError(
                f"The web console cannot listen on {host}:{port}: {error.strerror}. "
                "Change web.host or web.port."
            ) from None
        name = socket.gethostname() if host == "0.0.0.0" else host
        with server:
            threading.Thread(target=server.serve_forever, name="web", daemon=True).start()
            try:
                yield f"http://{name}:{server.socket.getsockname()[1]}/{self._token}/"
            finally:
                self._closing.set()
                for page in [*self._pages]:
                    page.close()  # so that it can tell an orderly end from a lost link

    def _answer(self, connection: ServerConnection, request: Request) -> Response | None:
        """Refuse a request, serve a file, or let a socket open."""
        token, slash, name = request.path.removeprefix("/").partition("/")
        if not (slash and hmac.compare_digest(ascii(token), ascii(self._token))):
            return connection.respond(HTTPStatus.FORBIDDEN, "Open the whole link that eva printed.")
        if name in _FILES:
            file, kind = _FILES[name]
            headers = Headers({**_HEADERS, "Content-Type": f"{kind}; charset=utf-8"})
            return Response(HTTPStatus.OK, "OK", headers, (_STATIC / file).read_bytes())
        if name not in ("control", "pictures"):
            return connection.respond(HTTPStatus.NOT_FOUND, "There is no such page.")
        if urlsplit(request.headers.get("Origin", "")).netloc != request.headers.get("Host"):
            return connection.respond(HTTPStatus.FORBIDDEN, "The request is from another site.")
        return None

    def _handle(self, connection: ServerConnection) -> None:
        assert connection.request
        try:
            with suppress(ConnectionClosed):
                if connection.request.path.endswith("/control"):
                    self._control(connection)
                else:
                    self._pictures(connection)
        finally:
            self._note(connection, None)

    def _control(self, connection: ServerConnection) -> None:
        channel, sent = self._channel, None
        while not self._closing.is_set():
            with suppress(TimeoutError):
                self._obey(connection, connection.recv(0.04))
            if (state := (channel.view, channel.armed, channel.heard)) != sent:
                connection.send(json.dumps(_describe(*state)))
                sent = state

    def _obey(self, connection: ServerConnection, message: str | bytes) -> None:
        with suppress(ValueError):
            match json.loads(message):
                case {"press": str(name), "text": str() | None as text}:
                    self._channel.press(name, text)
                case "hidden":
                    self._note(connection, None)
                case "here":
                    self._note(connection, time.monotonic() + SILENCE_S)
                    connection.send("null")  # so that the page can tell that we are here too

    def _note(self, connection: ServerConnection, until: float | None) -> None:
        with self._roll:
            self._pages.pop(connection, None)
            if until:
                self._pages[connection] = until
            self._channel.present_until = max(self._pages.values(), default=0.0)

    def _pictures(self, connection: ServerConnection) -> None:
        """The page asks for each set, so a slow link gets fewer and never older ones."""
        for _ in connection:
            view = self._channel.view
            pause_s, width = PACE[view.tone]
            pictures = view.pictures() if view.pictures else {}
            live = {
                "pictures": [[name, _jpeg(picture, width)] for name, picture in pictures.items()],
                "reference": view.reference and _file(view.reference, view.reference.stat()),
                "plots": [vars(plot) for plot in view.plots()] if view.plots else [],
            }
            connection.send(json.dumps(live))
            if self._closing.wait(pause_s):
                return


def _describe(view: View, armed: bool, heard: tuple[int, str]) -> dict[str, Any]:
    shown = ("screen", "title", "headline", "tone", "notice", "facts", "clock_s")
    return {
        **{key: getattr(view, key) for key in shown},
        "steps": [asdict(step) for step in view.steps],
        "actions": [{**vars(action), "effect": None, "id": action.id} for action in view.actions],
        "armed": armed,
        "heard": heard,
    }


def _jpeg(picture: Image, width: int) -> str:
    step = -(-picture.shape[1] // width)
    image = PIL.Image.fromarray(picture)
    return _data_url(image.reduce(step) if step > 1 else image)


@lru_cache(maxsize=1)
def _file(path: Path, _: os.stat_result) -> str:
    with PIL.Image.open(path) as image:
        image.thumbnail((960, 960))
        return _data_url(image.convert("RGB"))


def _data_url(image: PIL.Image.Image) -> str:
    file = io.BytesIO()
    image.save(file, "JPEG", quality=80)
    return f"data:image/jpeg;base64,{base64.b64encode(file.getvalue()).decode()}"
