import ctypes
import gc
import os
import shutil
import sys
from functools import partial
from pathlib import Path
from unittest.mock import patch
from zlib import crc32

import pytest
from filelock import FileLock
from hypothesis import settings

from eva.core.process import CAP_SYS_NICE, forgo_real_time

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # idle ones spin, and the workers need the cores
# Or each worker, and each program that a test starts, would compile eva and the tests anew.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False
gc.set_threshold(20_000)  # a worker holds every library, and so each full collection is slow
# LeRobot encodes AV1 too, here and in the programs that tests start. 24 is PR_CAPBSET_DROP.
forgo_real_time()
if sys.platform == "linux":
    ctypes.CDLL(None).prctl(24, CAP_SYS_NICE, 0, 0, 0)


def pytest_xdist_auto_num_workers(config):
    """More than the cores, since many tests wait on real time. Each may load torch."""
    return min(os.cpu_count() + 2, 6)


def pytest_collection_modifyitems(items):
    """Outside CI, skip the long tests, and spread the files that wait among those that compute."""
    if not os.environ.get("CI"):
        items.sort(key=lambda item: crc32(item.nodeid.partition("::")[0].encode()))
        for item in (item for item in items if item.get_closest_marker("long")):
            item.add_marker(pytest.mark.skip(reason="it takes long; set CI=true"))


@pytest.fixture(scope="session", autouse=True)
def state_home(tmp_path_factory):
    """Keep what tests agree to out of the user's home, and each worker's robots to itself."""
    os.environ["EVA_LOCKS"] = str(tmp_path_factory.mktemp("locks"))
    os.environ["XDG_STATE_HOME"] = str(tmp_path_factory.mktemp("state"))


@pytest.fixture(scope="session", autouse=True)
def repeatable_seeds():
    """A campaign that names no seed gets its place in its store, so that no test passes by luck.

    A test that starts a command, and relies on how its trials go, must give `seed` itself.
    """
    from eva.campaign import locking

    def create(store, design, *others, drawing=locking.create):
        if design.protocol.seed is None:
            design = design.with_protocol(seed=1000 + len(store.campaigns()))
        return drawing(store, design, *others)

    with patch.object(locking, "create", create):
        yield


@pytest.fixture(scope="session")
def shared():
    """The folder of outside test data that lies beside the checkout."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the outside test data (../shared/data) is not beside this checkout")
    return folder


@pytest.fixture(scope="module")
def browser():
    """The system's Chromium, driven by Playwright. Its headless shell opens a page far sooner."""
    from playwright.sync_api import sync_playwright

    names = "chromium-headless-shell", "chromium", "chromium-browser"
    if not (path := next(filter(None, map(shutil.which, names)), None)):
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-software-rasterizer"]
        chromium = playwright.chromium.launch(executable_path=path, args=flags)
        yield chromium
        chromium.close()


@pytest.fixture(scope="session")
def add_mlflow_database(tmp_path_factory):
    """Copies an empty database to a path. MLflow takes seconds to make one, so workers share it."""
    from eva.publish.mlflow.process import writer_process
    from eva.publish.pointers import sqlite_uri

    own = tmp_path_factory.getbasetemp()
    made = (own.parent if "PYTEST_XDIST_WORKER" in os.environ else own) / "empty.db"
    with FileLock(f"{made}.lock"):
        if not made.exists():
            writer_process().ask({"action": "ping", "uri": sqlite_uri(made)}, made)
    return partial(shutil.copyfile, made)
