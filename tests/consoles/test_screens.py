"""What the page shows, and where: in Chromium, at the sizes of tablets and phones."""

import base64
import io
import json

import numpy as np
import PIL.Image
import pytest
from playwright.sync_api import expect

from eva.node.helper import Node
from eva.robots.kinematics import tool_poses
from tests.consoles.browsers import button, click, offers, says
from tests.fakes import piper
from tests.transports.nodes import eventually, running

SIZES = [(1440, 900), (768, 1024), (1024, 600), (390, 844)]
SET_UP = (
    "1. Clear the table, and wipe it dry so that the towel cannot stick to it.\n"
    "2. Lay the towel flat, with its long edge along the tape and its label facing down.\n"
    "3. Put the empty basket on the cross to the left, with its handles towards the robot."
)
PROTOCOL = {
    "instruction": "fold the towel in half, and put it in the basket",
    "milestones": [
        {"name": name, "criterion": "both corners are clear of the table"}
        for name in ("reach", "grasp", "lift", "fold", "place")
    ],
    "conditions": [{"name": "left", "setup": SET_UP}],
    "failure_tags": ["missed the grasp", "dropped", "collision", "froze", "wrong object", "other"],
    "time_limit_s": 120,
    "blocks": 2,
}
# Whatever is not the first thing that a finger meets at each of its corners.
HIDDEN = """(selector) => [...document.querySelectorAll(selector)].filter((element) => {
  const { left, right, top, bottom, width } = element.getBoundingClientRect();
  const corners = [[left + 9, top + 4], [right - 9, bottom - 4]];
  return width && corners.some((at) => !element.contains(document.elementFromPoint(...at)));
}).map((element) => element.textContent)"""
PLACES = """() => Object.fromEntries([...document.querySelectorAll("button:not(.gone)")].map(
  (element) => [element.textContent, JSON.stringify(element.getBoundingClientRect())]))"""
SMALLEST_HINT = """() => Math.min(...[...document.querySelectorAll("kbd, figcaption")].map(
  (element) => parseFloat(getComputedStyle(element).fontSize)))"""


def protocol(folder, **changes):
    (folder / "towel.yaml").write_text(json.dumps(PROTOCOL | changes))
    return f"campaign={folder / 'towel.yaml'}"


def at_each_size(page, script, *arguments):
    found = {}
    for width, height in SIZES:
        page.set_viewport_size({"width": width, "height": height})
        found[width] = page.evaluate(script, *arguments)
    return found


def all_in_view(page):
    """On a phone the milestones may scroll. The buttons never do."""
    assert not any(at_each_size(page, HIDDEN, "button:not(.gone)").values())
    assert not any(list(at_each_size(page, HIDDEN, "li").values())[:3])


def nothing_moved(page, before):
    for width, places in at_each_size(page, PLACES).items():
        kept = places.keys() & before[width].keys()
        assert len(kept) > 3 and all(places[name] == before[width][name] for name in kept)


def test_a_campaigns_controls_are_in_view_and_stay_in_place(start, tmp_path):
    page = start("campaign", protocol(tmp_path), "teleop.source=keyboard").page()
    click(page, "Home the robot")
    offers(page, "Start")
    assert SET_UP in page.locator("#facts").inner_text()
    assert not any(at_each_size(page, HIDDEN, "button:not(.gone), dd:nth-of-type(2)").values())
    page.set_viewport_size({"width": 1024, "height": 768})
    assert not page.evaluate(HIDDEN, "dd")
    page.set_viewport_size({"width": 1024, "height": 500})
    expect(page.locator("#task")).to_have_class("more")
    page.locator("li").last.scroll_into_view_if_needed()
    expect(page.locator(".more")).to_have_count(0)
    click(page, "Start", "Take over")
    offers(page, "Joint up")
    all_in_view(page)
    assert min(at_each_size(page, SMALLEST_HINT).values()) >= 12
    click(page, "End")
    offers(page, "Void")
    all_in_view(page)
    before = at_each_size(page, PLACES)
    click(page, *["One more"] * 5)
    expect(button(page, "dropped")).to_be_hidden()
    nothing_moved(page, before)


def test_a_banner_moves_no_jog_button(start):
    height = min(pose.xyz[2] for pose in tool_poses(piper(), piper().home).values())
    page = start("debug", f"+robot.floor_z={height - 0.02}").page()
    offers(page, "Jog")
    all_in_view(page)
    click(page, "Jog", *["Next joint"] * 4)
    says(page, "joint5", "#facts")
    all_in_view(page)
    before = at_each_size(page, PLACES)
    eventually(lambda: page.keyboard.down("=") or page.locator("#notice").is_visible())
    nothing_moved(page, before)


@pytest.mark.long
@pytest.mark.parametrize("too_early", [False, True])
def test_a_node_that_dies_and_returns(start, rig, too_early):
    session = start("campaign", "transport.timeout_s=3")
    page, node = session.page(), rig.node
    click(page, "Home the robot", "Start", "Mark grasp")
    node.stop()
    says(page, "No robot node answers", "#notice")
    says(page, "Trial 1 is void", "#notice")
    label = "getComputedStyle(document.querySelector('#pictures'), '::after').content"
    assert "Not live" in page.evaluate(label)
    if too_early:
        click(page, "Reconnect")
        says(page, "until the rig answers. No robot node", "#notice")
    ports = {key: getattr(node, key) for key in ("observation_port", "command_port")}
    with running(Node(rig, **ports)):
        says(page, "works again")
        assert "node" not in page.locator("#notice").inner_text()
        eventually(lambda: "Not live" not in page.evaluate(label))
        click(page, "I have seen this", "Home the robot")
        offers(page, "Start")


def test_a_phone_photo_is_upright_and_a_retake_asks_first(start, rig, tmp_path):
    scene = np.zeros((48, 64, 3), np.uint8)
    scene[:24] = 255
    rig.pictures = lambda: dict.fromkeys(rig.cameras, scene)
    exif = PIL.Image.Exif()
    exif[0x0112] = 3  # to be shown turned by half
    PIL.Image.fromarray(scene[::-1, ::-1]).save(photo := tmp_path / "photo.jpg", exif=exif)
    given = protocol(tmp_path, conditions=[{"name": "left", "picture": "photo.jpg"}])
    page = start("campaign", given).page()
    click(page, "Home the robot")
    says(page, "Reference0% of the picture differs", "#facts")
    expect(page.locator("#reference")).to_be_visible()
    data = page.locator("#reference").get_attribute("src").split(",")[1]
    assert np.asarray(PIL.Image.open(io.BytesIO(base64.b64decode(data))))[:20].min() > 200

    (stored,) = (tmp_path / "store").glob("*/references/*")
    click(page, "Retake", "Back", "Quit", "Back", "Retake")
    offers(page, "Yes, retake")
    rig.state = lambda: np.full(14, np.nan)
    expect(button(page, "Yes, retake")).to_be_hidden()
    page.keyboard.press("b")
    del rig.state
    offers(page, "Yes, retake")
    assert stored.read_bytes() == photo.read_bytes()
    click(page, "Yes, retake")
    eventually(lambda: stored.read_bytes() != photo.read_bytes())


def test_the_page_says_that_the_campaign_is_finished(start):
    session = start("campaign", "blocks=1")
    page = session.page()
    click(page, "Home the robot", "Start", "End", "Confirm", "Correct trial 1", "One more")
    click(page, "Confirm 1 of 2", "Finish the campaign")
    says(page, "The campaign is finished")
    says(page, "Trial 1Saved, with 1 of 2 milestones", "#facts")
