"""`eva dashboard`."""

import importlib
import importlib.util
import os
import sys
from typing import Annotated

import typer

from eva.cli.options import StoreOption
from eva.core.shipped import shipped


def dashboard(
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free one.")] = 8501,
    host: Annotated[
        str, typer.Option(help="0.0.0.0 shows every result to the network, with no password.")
    ] = "127.0.0.1",
    store: StoreOption = None,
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
