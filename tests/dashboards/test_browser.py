"""`eva dashboard` itself, in Chromium."""

import http.client
import io
import re
import time
from urllib.parse import urlsplit

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

import eva
from tests.dashboards.people import SIZES, choose, downloaded, settle
from tests.stores import cli, stand_in


def expect_frames(page, frames):
    """A browser paints a frame some time after it has finished seeking."""
    expect(page.locator("video")).to_have_count(4)
    deadline = time.monotonic() + 30
    while (shown := frames_on_screen(page)) != frames:
        assert time.monotonic() < deadline, shown
        page.wait_for_timeout(200)


def frames_on_screen(page):
    videos = page.locator("video")
    screen = Image.open(io.BytesIO(page.screenshot())).convert("L")
    frames = []
    for box in (video.bounding_box() for video in videos.all()):
        stripes = box["x"] + box["width"] * (np.arange(8) + 0.5) / 8
        bits = [screen.getpixel((int(x), int(box["y"] + box["height"] / 2))) > 128 for x in stripes]
        frames.append(int(np.packbits(bits)[0]))
    return frames


def test_a_deep_link_opens_its_frame_and_four_videos_scrub_together(page, address, served):
    page.goto(f"{address}/side_by_side?campaign={served.id}&block=2&joint=left_arm.joint3&t=0.5")
    expect_frames(page, [15] * 4)
    trials = [
        served.ledger.blocks[1].counted[n] for n in ("sync", "async_blend", "ensemble", "rtc")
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


def test_a_browser_that_reports_no_frame_still_comes_to_the_right_one(page, address, served):
    page.add_init_script("HTMLVideoElement.prototype.requestVideoFrameCallback = () => {}")
    page.goto(f"{address}/side_by_side?campaign={served.id}&block=2&t=0.5")
    expect_frames(page, [15] * 4)


def test_speed_reaches_every_video_and_another_camera_keeps_the_place(page, address, served):
    page.goto(f"{address}/side_by_side?campaign={served.id}&block=2&t=0.5")
    expect_frames(page, [15] * 4)
    page.locator(".speed").select_option("0.1")
    page.locator(".play").click()
    for video in page.locator("video").all():
        expect(video).to_have_js_property("playbackRate", 0.1)
    page.locator(".scrubber").fill("21")

    choose(page, "Camera", "cam_left_wrist")
    expect(page.get_by_text("No video from this camera.")).to_have_count(4)
    choose(page, "Camera", "cam_high")
    expect_frames(page, [21] * 4)


def test_a_click_in_the_grid_opens_that_block_and_back_returns(page, address, served):
    page.goto(f"{address}/results")
    expect(page).to_have_url(f"{address}/results?campaign={served.id}")
    expect(page.locator('[data-testid="stVegaLiteChart"] svg')).to_have_count(10)
    assert downloaded(page, "candidates")[0]["trials"] == "2"
    page.locator(".blocks .starts > div > a:first-child").nth(1).click()
    expect(page).to_have_url(f"{address}/side_by_side?campaign={served.id}&block=2")
    expect(page.locator("video")).to_have_count(4)
    expect(page.locator("video").first).to_be_in_viewport()
    settle(page)
    page.go_back()
    expect(page).to_have_url(f"{address}/results?campaign={served.id}")
    expect(page.locator(".verdict")).to_be_visible()
    settle(page)
    page.go_forward()
    expect(page.get_by_role("combobox", name="Block")).to_have_value(re.compile("^2: "))


def test_a_link_to_trials_opens_them_whatever_the_newest_campaign_is(page, address, served, store):
    (sheet := store / "sheet.csv").write_text("policy,successes,trials\nold,2,5\nnew,4,5")
    eva.import_files(sheet, store=store)
    stand_in(store, lambda plan: None, blocks=1)
    page.goto(f"{address}/side_by_side?trials={served.id}:3,{served.id}:2")
    expect(page.locator("figcaption a")).to_have_text(["trial 3", "trial 2"])
    for name, why in (("stand-in", "blind"), ("sheet", "imported")):
        choose(page, "Campaign", name)
        expect(page.get_by_text(f"{name} is {why}, so it has no trials to add")).to_be_visible()
        expect(page.locator("video")).to_have_count(2)
    expect(page.get_by_role("button", name="Show names")).to_have_count(0)


def test_play_is_on_the_first_screen_with_twelve_candidates(page, address, store):
    stand_in(store, lambda plan: 3, "policy.label=range(12)", blocks=1)
    page.goto(f"{address}/side_by_side")
    expect(page.locator(".tile")).to_have_count(12)
    for width, height in ((1280, 720), *SIZES.values()):
        page.set_viewport_size({"width": width, "height": height})
        expect(page.get_by_role("button", name="Play")).to_be_in_viewport(ratio=1)


def test_the_address_keeps_the_frame_and_zoom_through_other_changes(page, address, served):
    page.goto(f"{address}/side_by_side?campaign={served.id}&t=0.5&zoom=3")
    expect(page.locator(".zoom")).to_have_value("3")
    page.locator(".scrubber").fill("36")
    page.locator(".forward").click()
    page.locator(".zoom").select_option("1")
    for label, option in (("Joint", "left_arm.gripper"), ("Camera", "cam_left_wrist")):
        choose(page, label, option)
        expect(page).to_have_url(re.compile(rf"(?=.*{option})(?=.*t=1\.233)(?=.*zoom=1\b)"))
    sent = page.url
    page.goto("about:blank")
    page.goto(sent)
    expect(page.locator(".controls output")).to_have_text("1.23 s, frame 37")
    expect(page.locator(".zoom")).to_have_value("1")
    expect(page.get_by_role("combobox", name="Joint")).to_have_value("left_arm.gripper")

    choose(page, "Block", "2: ")  # other trials start at their beginning, as closely zoomed
    expect(page.locator(".controls output")).to_have_text("0.00 s, frame 0")
    expect(page).to_have_url(re.compile(r"^(?!.*&t=)(?=.*block=2).*zoom=1\b"))
    page.go_back()
    expect(page.locator(".controls output")).to_have_text("1.23 s, frame 37")


@pytest.mark.parametrize(("path", "charts"), [("trial", 2), ("history", 1)])
def test_the_other_pages_draw_their_charts(page, address, served, path, charts):
    page.goto(f"{address}/{path}")
    expect(page.locator('[data-testid="stVegaLiteChart"] svg')).to_have_count(charts)


def test_of_the_store_only_videos_are_served(address, served):
    def get(path, **headers):
        connection = http.client.HTTPConnection(urlsplit(address).netloc)
        connection.request("GET", path, headers=headers)
        with connection.getresponse() as response:
            answer = response.status, response.read()
        connection.close()
        return answer

    clips = f"/clips/{served.id}"
    (served.trial_path(1) / "link.mp4").symlink_to(served.log_path)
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
