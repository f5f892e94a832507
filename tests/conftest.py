import compileall
import ctypes
import gc
import os
import shutil
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from eva.core.process import CAP_SYS_NICE, forgo_real_time

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # idle ones spin, and the workers need the cores
gc.set_threshold(20_000)  # a worker holds every library, and so each full collection is slow
# LeRobot encodes AV1 too, here and in the programs that tests start. 24 is PR_CAPBSET_DROP.
forgo_real_time()
if sys.platform == "linux":
    ctypes.CDLL(None).prctl(24, CAP_SYS_NICE, 0, 0, 0)


def pytest_configure(config):
    """Where Python writes no bytecode, each program that a test starts would compile eva anew."""
    if not hasattr(config, "workerinput"):
        for folder in ("eva", "dashboards"):
            compileall.compile_dir(config.rootpath / folder, quiet=1)


def pytest_xdist_auto_num_workers(config):
    """One more than the cores, since many tests wait on real time. Each may load torch."""
    return min(os.cpu_count() + 1, 6)


@pytest.fixture(scope="session", autouse=True)
def state_home(tmp_path_factory):
    """Keep what tests agree to out of the user's home, and each worker's robots to itself."""
    os.environ["EVA_LOCKS"] = str(tmp_path_factory.mktemp("locks"))
    os.environ["XDG_STATE_HOME"] = str(tmp_path_factory.mktemp("state"))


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
