import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect

from eva.store.campaign import Campaign
from eva.store.video import VideoWriter
from tests.dashboards.people import follow_redraws
from tests.stores import simulate

expect.set_options(timeout=90_000)


@pytest.fixture(scope="package")
def filmed(tmp_path_factory):
    """Two real blocks of four candidates. Each frame shows its own number, as eight stripes."""
    overrides = ("strategy=sync,async_blend,ensemble,rtc", "blocks=2", "seed=1")
    campaign = simulate(tmp_path_factory.mktemp("store"), *overrides, "record.video=false")
    for trial in campaign.ledger.trials.values():
        bits = np.unpackbits(np.arange(trial.metrics["frames"], dtype=np.uint8)[:, None], axis=1)
        pictures = 255 * np.tile(bits.repeat(8, axis=1)[:, None, :, None], (1, 48, 1, 3))
        path = campaign.trial_path(trial.number) / "cam_high.mp4"
        video = VideoWriter(path, pictures[0], 30, "ultrafast")
        for picture in pictures:
            video.write(picture)
        video.close()
    return campaign


@pytest.fixture
def campaign(filmed, tmp_path):
    """A copy that a test may damage, in a store at `tmp_path`."""
    return Campaign(shutil.copytree(filmed.path, tmp_path / filmed.id))


@pytest.fixture(scope="package")
def root(tmp_path_factory):
    return tmp_path_factory.mktemp("served")


@pytest.fixture
def store(root):
    """The store that the server shows. Each test finds it empty."""
    yield root
    shutil.rmtree(root)
    root.mkdir()


@pytest.fixture
def served(filmed, store):
    return Campaign(shutil.copytree(filmed.path, store / filmed.id))


@pytest.fixture(scope="package")
def address(root, tmp_path_factory):
    argv = [Path(sys.executable).with_name("eva"), "dashboard", "--port", "0", "--store", root]
    folder = tmp_path_factory.mktemp("elsewhere")
    with subprocess.Popen(argv, stdout=subprocess.PIPE, text=True, cwd=folder) as server:
        try:
            yield re.search(r"http://127\.0\.0\.1:\d+", server.stdout.readline())[0]
        finally:
            server.send_signal(signal.SIGINT)
    assert server.returncode == 0


@pytest.fixture(scope="module")
def window(browser):
    """Its tabs share a cache of Streamlit's scripts."""
    window = browser.new_context(viewport={"width": 1400, "height": 1000})
    window.set_default_timeout(90_000)
    yield window
    window.close()


@pytest.fixture
def page(window, address, store):
    """A tab that must have no script error, and must ask no other host for anything."""
    page = window.new_page()
    follow_redraws(page)
    errors, asked = [], []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda line: "Content Security" in line.text and errors.append(line.text))
    page.on("request", lambda request: asked.append(request.url))
    yield page
    errors += page.get_by_test_id("stException").all_inner_texts()
    page.close()
    assert not errors
    assert all(url.startswith((address, "data:", "blob:")) for url in asked)
