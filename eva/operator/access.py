"""Who may use a page that eva serves: whoever has its link, and no other site."""

import hmac
import os
import secrets
import socket
from collections.abc import Mapping
from urllib.parse import quote, urlsplit

from eva.core.errors import InputError

TOKEN_VARIABLE = "EVA_WEB_TOKEN"
MIN_TOKEN = 16
NO_TOKEN = "Open the whole link that eva printed."
OTHER_SITE = "The request is from another site."
HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
}


class Link:
    """Everything lies under /TOKEN/, so that the page's own links carry the token."""

    def __init__(self) -> None:
        token = os.environ.get(TOKEN_VARIABLE) or secrets.token_urlsafe(16)
        if len(token) < MIN_TOKEN:
            raise InputError(f"{TOKEN_VARIABLE} is too short. Give it {MIN_TOKEN} characters.")
        self._token = quote(token, safe="")

    def address(self, host: str, port: int) -> str:
        return f"http://{socket.gethostname() if host == '0.0.0.0' else host}:{port}/{self._token}/"

    def below(self, path: str) -> str | None:
        """What a request's path names under the token, or None if it lacks the token."""
        token, slash, name = path.removeprefix("/").partition("/")
        return name if slash and hmac.compare_digest(ascii(token), ascii(self._token)) else None


def is_own_page(headers: Mapping[str, str]) -> bool:
    return urlsplit(headers.get("Origin", "")).netloc == headers.get("Host")
