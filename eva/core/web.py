"""How eva serves a page: to whoever has its link, and to no other site."""

import hmac
import os
import secrets
import socket
from http import HTTPStatus
from typing import Any
from urllib.parse import quote, urlsplit

import uvicorn
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from eva.core.errors import InputError

TOKEN_VARIABLE = "EVA_WEB_TOKEN"
MIN_TOKEN = 16
LONGEST_MESSAGE = 2**16
NO_TOKEN = "Open the whole link that eva printed."
OTHER_SITE = "The request is from another site."
HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
}
# Of a server for eva's own pages, whose messages are short and are wanted at once.
PAGE_OPTIONS: dict[str, Any] = {
    "lifespan": "off",
    "ws": "websockets-sansio",
    "ws_max_size": LONGEST_MESSAGE,
    "ws_per_message_deflate": False,
}


def listen(host: str, port: int, settings: str) -> socket.socket:
    """`settings` names those that choose the address."""
    try:
        return socket.create_server((host, port))
    except OSError as error:
        raise InputError(
            f"Cannot listen on {host}:{port}: {error.strerror}. Change {settings}."
        ) from None


def web_server(app: ASGIApp, headers: dict[str, str] = HEADERS, **options: Any) -> uvicorn.Server:
    """To `run` on a listener. It refuses other sites' pages. `options` are uvicorn's."""
    defaults: dict[str, Any] = {
        "log_config": None,
        "access_log": False,
        "timeout_graceful_shutdown": 1,
    }
    config = uvicorn.Config(_SameOrigin(app), headers=[*headers.items()], **defaults | options)
    return uvicorn.Server(config)


class SecretLink:
    """Serves an application under /TOKEN/, so that the page's own links carry the token."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._token = os.environ.get(TOKEN_VARIABLE) or secrets.token_urlsafe(16)
        if len(self._token) < MIN_TOKEN:
            raise InputError(f"{TOKEN_VARIABLE} is too short. Give it {MIN_TOKEN} characters.")

    def address(self, host: str, listener: socket.socket) -> str:
        name = socket.gethostname() if host == "0.0.0.0" else host
        return f"http://{name}:{listener.getsockname()[1]}/{quote(self._token, safe='')}/"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        root = f"/{self._token}/"
        if hmac.compare_digest(ascii(scope["path"][: len(root)]), ascii(root)):
            await self._app({**scope, "root_path": root[:-1]}, receive, send)
        else:
            await _refusal(scope, NO_TOKEN)(scope, receive, send)


class _SameOrigin:
    """Whatever is no plain reading must say that it comes from this server's own page."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(raw=scope.get("headers", []))
        reads = scope["type"] == "lifespan" or scope.get("method") in ("GET", "HEAD")
        own = urlsplit(headers.get("origin", "")).netloc == headers.get("host")
        allowed = own or (reads and "origin" not in headers)
        await (self._app if allowed else _refusal(scope, OTHER_SITE))(scope, receive, send)


def _refusal(scope: Scope, reason: str) -> ASGIApp:
    if scope["type"] == "websocket":
        return WebSocketClose()
    return PlainTextResponse(reason, HTTPStatus.FORBIDDEN)
