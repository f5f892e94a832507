"""The web console's server. Presses and pictures travel on separate sockets."""

import base64
import io
import json
import logging
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from functools import lru_cache
from http import HTTPStatus
from pathlib import Path
from typing import Any

import PIL.Image
import PIL.ImageOps
from websockets.datastructures import Headers
from websockets.exceptions import ConnectionClosed
from websockets.http11 import Request, Response
from websockets.sync.server import ServerConnection, serve

from eva.core.errors import EvaError, InputError
from eva.core.text import redact
from eva.core.values import Image
from eva.design.job import WebSettings
from eva.operator import access
from eva.operator.consoles.channel import Channel
from eva.operator.consoles.pages import Page, Pages, Role
from eva.operator.consoles.view import View

# Seconds between pictures, and their greatest width. The control loop comes first.
PACE = {"moving": (0.2, 320), "still": (0.1, 960), "alert": (0.1, 960)}

_STATIC = Path(__file__).with_name("static")
_FILES = {
    "": ("index.html", "text/html"),
    "console.css": ("console.css", "text/css"),
    **{path.name: (path.name, "text/javascript") for path in _STATIC.glob("*.js")},
}
_HEADERS = {**access.HEADERS, "Connection": "close"}
# Browsers open spare connections and drop them, which is no news for the operator.
_LOG = logging.getLogger(__name__)
_LOG.addFilter(lambda record: "handshake" not in record.msg)


class Web:
    """Serves the console to whoever has its link."""

    def __init__(self, channel: Channel, settings: WebSettings) -> None:
        self._link = access.Link()
        self._channel = channel
        self._settings = settings
        self._pages = Pages(channel)
        self._closing = threading.Event()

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
        with server:
            threading.Thread(target=server.serve_forever, name="web", daemon=True).start()
            try:
                yield self._link.address(host, server.socket.getsockname()[1])
            except EvaError as error:
                self._channel.end("It cannot go on", redact(str(error)))
                raise
            finally:
                self._channel.end("Nothing more will move")
                self._closing.set()
                self._pages.wait_until_gone(2)  # so that each gets the last screen

    def _answer(self, connection: ServerConnection, request: Request) -> Response | None:
        """Refuse a request, serve a file, or let a socket open."""
        if (name := self._link.below(request.path)) is None:
            return connection.respond(HTTPStatus.FORBIDDEN, access.NO_TOKEN)
        if name in _FILES:
            file, kind = _FILES[name]
            headers = Headers({**_HEADERS, "Content-Type": f"{kind}; charset=utf-8"})
            return Response(HTTPStatus.OK, "OK", headers, (_STATIC / file).read_bytes())
        if name not in ("control", "pictures"):
            return connection.respond(HTTPStatus.NOT_FOUND, "There is no such page.")
        if not access.is_own_page(request.headers):
            return connection.respond(HTTPStatus.FORBIDDEN, access.OTHER_SITE)
        return None

    def _handle(self, connection: ServerConnection) -> None:
        assert connection.request
        with suppress(ConnectionClosed):
            if connection.request.path.endswith("/control"):
                with self._pages.joined() as page:
                    self._control(connection, page)
                    connection.close()
            else:
                self._pictures(connection)

    def _control(self, connection: ServerConnection, page: Page) -> None:
        """Each message to the page carries our time, by which the page dates its own."""
        channel, sent, closing = self._channel, None, False
        while not closing:
            closing, news = self._closing.is_set(), None
            with suppress(TimeoutError, ValueError):
                news = self._obey(page, json.loads(connection.recv(0.04)))
            state = channel.shown, channel.heard[0], channel.feedback, self._pages.role(page)
            if page.name and state != sent:
                news, sent = {**(news or {}), "view": _describe(*state)}, state
            if news is not None:
                connection.send(json.dumps({**news, "now": time.monotonic()}))

    def _obey(self, page: Page, message: Any) -> dict[str, Any] | None:
        """Return the answer, if the message calls for one."""
        channel, pages = self._channel, self._pages
        match message:
            case {"hello": str(name), "claim": bool(claim)}:
                pages.greet(page, name, claim=claim)
            case {"stop": int(receipt)}:
                channel.stop(own=pages.role(page) == "controls")
                return {"receipt": receipt}
            case {"save": str(name), "text": str(text), "screen": int(screen), "receipt": receipt}:
                channel.save(name, text, screen=screen)
                return {"receipt": receipt}
            case {"press": str(name), "screen": int(screen), "at": float(at) | int(at)}:
                if pages.role(page) == "controls":
                    pages.hear(page, at)
                    channel.press(name, screen=screen, at=at)
            case {"take": float(at) | int(at)}:
                pages.take_control(page, at)
            case {"here": float(at) | int(at)}:
                pages.hear(page, at)
                return {}
            case "hidden":
                pages.hide(page)
        return None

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


def _describe(shown: tuple[int, View], heard: int, feedback: str, role: Role) -> dict[str, Any]:
    number, view = shown
    keys = "screen title headline tone notice facts clock_s frozen settle_s"
    return {
        **{key: getattr(view, key) for key in keys.split()},
        "number": number,
        "steps": [asdict(step) for step in view.steps],
        "actions": [{**vars(action), "effect": None, "id": action.id} for action in view.actions],
        "heard": heard,
        "feedback": feedback,
        "role": role,
    }


def _jpeg(picture: Image, width: int) -> str:
    step = -(-picture.shape[1] // width)
    image = PIL.Image.fromarray(picture)
    return _data_url(image.reduce(step) if step > 1 else image)


@lru_cache(maxsize=1)
def _file(path: Path, _: os.stat_result) -> str:
    with PIL.Image.open(path) as image:
        image.thumbnail((960, 960))
        return _data_url(PIL.ImageOps.exif_transpose(image).convert("RGB"))


def _data_url(image: PIL.Image.Image) -> str:
    file = io.BytesIO()
    image.save(file, "JPEG", quality=80)
    return f"data:image/jpeg;base64,{base64.b64encode(file.getvalue()).decode()}"
