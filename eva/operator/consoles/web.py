"""The web console's server. Presses and pictures travel on separate sockets."""

import asyncio
import base64
import io
import json
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from functools import lru_cache
from pathlib import Path
from typing import Any

import PIL.Image
import PIL.ImageOps
from starlette.applications import Starlette
from starlette.routing import Mount, WebSocketRoute
from starlette.staticfiles import StaticFiles
from starlette.websockets import WebSocket, WebSocketDisconnect

from eva.core.errors import EvaError
from eva.core.text import redact
from eva.core.values import Image
from eva.core.web import PAGE_OPTIONS, SecretLink, listen, web_server
from eva.design.job import WebSettings
from eva.operator.consoles.channel import Channel
from eva.operator.consoles.pages import Page, Pages, Role
from eva.operator.consoles.view import View

# Seconds between pictures, and their greatest width. The control loop comes first.
PACE = {"moving": (0.2, 320), "still": (0.1, 960), "alert": (0.1, 960)}

_STATIC = Path(__file__).with_name("static")


class Web:
    """Serves the console to whoever has its link."""

    def __init__(self, channel: Channel, settings: WebSettings) -> None:
        self._channel = channel
        self._settings = settings
        self._pages = Pages(channel)
        self._closing = threading.Event()
        routes = [
            WebSocketRoute("/control", self._control),
            WebSocketRoute("/pictures", self._pictures),
            Mount("/", StaticFiles(directory=_STATIC, html=True)),
        ]
        self._link = SecretLink(Starlette(routes=routes))

    @contextmanager
    def opened(self) -> Iterator[str]:
        """Yield the page's address."""
        host, port = self._settings.host, self._settings.port
        server = web_server(self._link, **PAGE_OPTIONS)
        with listen(host, port, "web.host or web.port") as listener:
            thread = threading.Thread(
                target=server.run, args=([listener],), name="web", daemon=True
            )
            thread.start()
            try:
                yield self._link.address(host, listener)
            except EvaError as error:
                self._channel.end("It cannot go on", redact(str(error)))
                raise
            finally:
                self._channel.end("Nothing more will move")
                self._closing.set()
                self._pages.wait_until_gone(2)  # so that each gets the last screen
                server.should_exit = True
                thread.join(5)

    async def _control(self, connection: WebSocket) -> None:
        await connection.accept()
        with suppress(WebSocketDisconnect), self._pages.joined() as page:
            await self._converse(connection, page)
            await connection.close()

    async def _converse(self, connection: WebSocket, page: Page) -> None:
        """Each message to the page carries our time, by which the page dates its own."""
        channel, sent, closing = self._channel, None, False
        while not closing:
            closing, news = self._closing.is_set(), None
            with suppress(TimeoutError, ValueError, KeyError):  # nothing came, or no JSON text
                news = self._obey(page, await asyncio.wait_for(connection.receive_json(), 0.04))
            state = channel.shown, channel.heard[0], channel.feedback, self._pages.role(page)
            if page.name and state != sent:
                news, sent = {**(news or {}), "view": _describe(*state)}, state
            if news is not None:
                await connection.send_text(json.dumps({**news, "now": time.monotonic()}))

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
            case "release" if pages.role(page) == "controls":
                channel.release()
            case "hidden":
                pages.hide(page)
        return None

    async def _pictures(self, connection: WebSocket) -> None:
        """The page asks for each set, so a slow link gets fewer and never older ones."""
        await connection.accept()
        with suppress(WebSocketDisconnect):
            while not self._closing.is_set():
                await connection.receive_text()
                view = self._channel.view
                await connection.send_text(await asyncio.to_thread(_live, view))  # STOP never waits
                await asyncio.sleep(PACE[view.tone][0])


def _live(view: View) -> str:
    pictures, width = view.pictures() if view.pictures else {}, PACE[view.tone][1]
    live = {
        "pictures": [[name, _jpeg(picture, width)] for name, picture in pictures.items()],
        "reference": view.reference and _file(view.reference, view.reference.stat()),
        "plots": [vars(plot) for plot in view.plots()] if view.plots else [],
    }
    return json.dumps(live)


def _describe(shown: tuple[int, View], heard: int, feedback: str, role: Role) -> dict[str, Any]:
    number, view = shown
    keys = "screen title headline tone notice facts clock_s frozen settle_s places"
    return {
        **{key: getattr(view, key) for key in keys.split()},
        "number": number,
        "steps": [asdict(step) for step in view.steps],
        "actions": [
            {key: getattr(action, key) for key in ("id", "label", "keys", "role", "text")}
            for action in view.actions
        ],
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
