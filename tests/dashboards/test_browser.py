"""`eva dashboard` itself, in Chromium."""

import http.client
import io
import re
import signal
import subprocess
import sys
import time
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.stores import cli

expect.set_options(timeout=90_000)


@pytest.fixture(scope="module")
def address(filmed, tmp_path_factory):
    argv = [Path(sys.executable).with_name("eva"), "dashboard", "--port", "0"]
    argv += ["--store", filmed.path.parent]
    folder = tmp_path_factory.mktemp("elsewhere")
    with subprocess.Popen(argv, stdout=subprocess.PIPE, text=True, cwd=folder) as server:
        try:
            yield re.search(r"http://127\.0\.0\.1:\d+", server.stdout.readline())[0]
        finally:
            server.send_signal(signal.SIGINT)
    assert server.returncode == 0


@pytest.fixture
def page(browser, address):
    """A tab that must have no script error, and must ask no other host for anything."""
    page = browser.new_page(viewport={"width": 1400, "height": 1000})
    page.set_default_timeout(90_000)
    errors, asked = [], []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda line: "Content Security" in line.text and errors.append(line.text))
    page.on("request", lambda request: asked.append(request.url))
    yield page
    page.close()
    assert not errors
    assert all(url.startswith((address, "data:", "blob:")) for url in asked)


def expect_frames(page, frames):
    """A browser paints a frame some time after it has finished seeking."""
    expect(page.locator("video")).to_have_count(4)
    deadline = time.monotonic() + 30
    while (shown := frames_on_screen(page)) != frames:
        assert time.monotonic() < deadline, shown


def frames_on_screen(page):
    videos = page.locator("video")
    screen = Image.open(io.BytesIO(page.screenshot())).convert("L")
    frames = []
    for box in (video.bounding_box() for video in videos.all()):
        stripes = box["x"] + box["width"] * (np.arange(8) + 0.5) / 8
        bits = [screen.getpixel((int(x), int(box["y"] + box["height"] / 2))) > 128 for x in stripes]
        frames.append(int(np.packbits(bits)[0]))
    return frames


def test_a_deep_link_opens_its_frame_and_four_videos_scrub_together(page, address, filmed):
    page.goto(f"{address}/side_by_side?campaign={filmed.id}&block=2&joint=left_arm.joint3&t=0.5")
    expect_frames(page, [15] * 4)
    trials = [
        filmed.ledger.blocks[1].counted[n] for n in ("sync", "async_blend", "ensemble", "rtc")
    ]
    expect(page.locator("figcaption a")).to_have_text([f"trial {t.number}" for t in trials])
    expect(page.get_by_role("combobox", name="Joint")).to_have_value("left_arm.joint3")

    page.locator(".scrubber").fill("37")
    expect_frames(page, [37] * 4)
    page.locator(".back").click()
    expect_frames(page, [36] * 4)
    expect(page).to_have_url(re.compile(r"t=1\.200"))

    page.locator(".play").click()
    last = [trial.metrics["frames"] - 1 for trial in trials]
    expect(page.locator(".controls output")).to_contain_text(f"frame {max(last)}")
    expect_frames(page, last)  # a short video holds its last frame


def test_speed_reaches_every_video_and_another_camera_keeps_the_place(page, address, filmed):
    page.goto(f"{address}/side_by_side?campaign={filmed.id}&block=2&t=0.5")
    expect_frames(page, [15] * 4)
    page.locator(".speed").select_option("0.1")
    page.locator(".play").click()
    for video in page.locator("video").all():
        expect(video).to_have_js_property("playbackRate", 0.1)
    page.locator(".scrubber").fill("21")

    def choose(camera):
        page.get_by_role("combobox", name="Camera").click()
        page.get_by_role("option", name=camera).click()

    choose("cam_left_wrist")
    expect(page.get_by_text("No video from this camera.")).to_have_count(4)
    choose("cam_high")
    expect_frames(page, [21] * 4)


def test_a_click_in_the_grid_opens_that_block_and_back_returns(page, address, filmed):
    page.goto(f"{address}/results")
    expect(page).to_have_url(f"{address}/results?campaign={filmed.id}")
    expect(page.locator('[data-testid="stVegaLiteChart"] svg')).to_have_count(12)
    with page.expect_download() as download:
        page.get_by_role("button", name="CSV").first.click()
    assert download.value.path().read_text().startswith("name,letters,left_at,trials,successes,")
    page.locator(".blocks td a").nth(1).click()
    expect(page).to_have_url(f"{address}/side_by_side?campaign={filmed.id}&block=2")
    expect(page.locator("video")).to_have_count(4)
    page.go_back()
    expect(page.locator(".verdict")).to_be_visible()


@pytest.mark.parametrize(("path", "charts"), [("trial", 2), ("history", 1)])
def test_the_other_pages_draw_their_charts(page, address, path, charts):
    page.goto(f"{address}/{path}")
    expect(page.locator('[data-testid="stVegaLiteChart"] svg')).to_have_count(charts)


def test_of_the_store_only_videos_are_served(address, filmed):
    def get(path, **headers):
        connection = http.client.HTTPConnection(urlsplit(address).netloc)
        connection.request("GET", path, headers=headers)
        with connection.getresponse() as response:
            answer = response.status, response.read()
        connection.close()
        return answer

    clips = f"/clips/{filmed.id}"
    (filmed.trial_path(1) / "link.mp4").symlink_to(filmed.log_path)
    assert get(f"{clips}/1/cam_high.mp4", Range="bytes=4-7") == (206, b"ftyp")
    for path in ("1/link.mp4", "1/absent.mp4", "1/%00.mp4"):
        assert get(f"{clips}/{path}")[0] in (400, 404)
    for path in ("1/trial.json", "1/../../log.jsonl", "1/..%2f..%2flog.jsonl", "log.jsonl"):
        assert b"piper" not in get(f"{clips}/{path}")[1]
    assert get(f"{clips}/1/cam_high.mp4", Host="elsewhere.invalid")[0] == 400
    assert get(f"{clips}/1/cam_high.mp4", Origin="http://elsewhere.invalid")[0] == 403


def test_a_port_in_use_is_one_line(address):
    done = cli("eva", "dashboard", "--port", urlsplit(address).port)
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1)
