"""The web server: Streamlit's pages, the store's videos, and nothing else."""

import ipaddress
import socket
from contextlib import suppress
from pathlib import Path

import streamlit as st
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.routing import Route
from streamlit.web.bootstrap import load_config_options

from eva.core.web import web_server
from eva.store.campaign import HEADER, Campaign
from eva.store.store import Store

OPTIONS = {
    "browser.gatherUsageStats": False,
    "client.toolbarMode": "viewer",
    "client.showErrorLinks": False,
    "runner.magicEnabled": False,
    "server.fileWatcherType": "none",
    "server.headless": True,
    "theme.light.primaryColor": "#4a4fb5",
    "theme.dark.primaryColor": "#7c82e6",
}
# The browser itself then refuses any request to another host.
POLICY = "default-src 'self' 'unsafe-inline' 'unsafe-eval' blob: data:"


def serve(listener: socket.socket) -> None:
    """Serve the store that $EVA_STORE names, until interrupted."""
    address, port = listener.getsockname()
    load_config_options(OPTIONS | {"server.address": address, "server.port": port})
    # On loopback, another name in a request means a page elsewhere that has rebound its DNS.
    hosts = ["localhost", address] if ipaddress.ip_address(address).is_loopback else ["*"]
    app = st.App(
        Path(__file__).with_name("app.py"),
        routes=[Route("/clips/{campaign}/{trial:int}/{camera}.mp4", _clip)],
        middleware=[Middleware(TrustedHostMiddleware, allowed_hosts=hosts)],
    )
    # eva refuses other sites itself: Streamlit would first look this machine up on the internet.
    with suppress(KeyboardInterrupt):
        web_server(app, {"Content-Security-Policy": POLICY}).run([listener])


def _clip(request: Request) -> Response:
    names, root = request.path_params, Store().root
    with suppress(OSError, ValueError):  # a name that no file can have
        if names["campaign"] != ".." and (root / names["campaign"] / HEADER).is_file():
            campaign = Campaign((root / names["campaign"]).resolve())
            path = campaign.trial_path(names["trial"]) / f"{names['camera']}.mp4"
            if path.is_file() and path.resolve() == path:  # a link could lead anywhere
                return FileResponse(path, media_type="video/mp4")
    return Response(status_code=404)
