import json
import socket
import time
import urllib.error
import urllib.request

import pytest
from playwright.sync_api import expect
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from eva.core.errors import InputError
from eva.core.web import TOKEN_VARIABLE
from eva.design.job import WebSettings
from eva.operator.consoles.channel import Channel
from eva.operator.consoles.web import Web
from tests.consoles.browsers import click
from tests.consoles.people import newest, protocol, served, table
from tests.transports.nodes import eventually

expect.set_options(timeout=60_000)
get = urllib.request.build_opener(urllib.request.ProxyHandler({})).open


def control(address, origin=None):
    origin = origin or address.rsplit("/", 2)[0]
    return connect(f"ws{address.removeprefix('http')}control", origin=origin, proxy=None)


def test_it_listens_on_loopback_for_its_own_page_alone():
    with Web(Channel(), WebSettings()).opened() as address:
        assert address.startswith("http://127.0.0.1:")
        assert b"STOP" in get(address).read()
        root = address.rsplit("/", 2)[0]
        for path, status in ((f"{root}/", 403), (f"{root}/wrong/", 403), (f"{address}../x", 404)):
            with pytest.raises(urllib.error.HTTPError, match=str(status)):
                get(path)
        for url, origin in ((f"{root}/wrong/", None), (address, "http://elsewhere.example")):
            with pytest.raises(InvalidStatus, match="403"):
                control(url, origin)


def test_a_page_is_present_only_while_it_is_open_and_in_view():
    channel = Channel()
    with Web(channel, WebSettings()).opened() as address:
        assert channel.absent
        with control(address) as page:
            hello, here = {"hello": "a", "claim": True}, {"here": time.monotonic() + 60}
            for message, absent in ((hello, False), ("hidden", True), (here, False)):
                page.send("no JSON")
                page.send(json.dumps(message))
                eventually(lambda absent=absent: channel.absent == absent)
        eventually(lambda: channel.absent)


def test_a_busy_port_or_a_weak_token_is_refused(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        web = Web(Channel(), WebSettings(port=taken.getsockname()[1]))
        with pytest.raises(InputError, match=r"web\.port"), web.opened():
            pass
    monkeypatch.setenv(TOKEN_VARIABLE, "abc")
    with pytest.raises(InputError, match=TOKEN_VARIABLE):
        Web(Channel(), WebSettings())


@pytest.mark.long
def test_a_day_in_chromium(tmp_path, browser):
    store = tmp_path / "store"
    command = "-m", "strategy=sync,ensemble", protocol(tmp_path), f"store={store}"
    command += ("record.video=false", "robot.cameras.cam_left_wrist.enabled=false")
    page, sent, errors = browser.new_page(), [], []
    page.on("websocket", lambda socket: socket.on("framereceived", sent.append))
    for trouble in ("pageerror", "dialog"):
        page.on(trouble, errors.append)
    with served("eva-campaign", *command) as (process, address):
        page.goto(address)
        click(page, "Home the robot")
        expect(page.locator("#facts")).to_contain_text("<script>alert(1)</script>")
        expect(page.locator("#pictures img")).to_have_count(2)
        for label in ("Start", "Mark grasp", "Mark stack", "Undo stack", "End", "space", "Note"):
            click(page, label)
        page.keyboard.type("a <b>slip</b>\n")
        expect(page.locator("#facts")).to_contain_text("a <b>slip</b>")
        click(page, "Confirm 1 of 2")

        expect(page.locator("#reference")).to_be_visible()
        click(page, "Start")
        expect(page.get_by_role("button", name="Mark grasp")).to_be_enabled()
        page.keyboard.press("b")
        expect(page.locator("#heard")).to_have_text("Heard: Mark grasp")
        for label in ("STOP", "Void", "wrong set-up", "Home the robot", "Start", "Mark grasp"):
            click(page, label)

        page.reload()
        expect(page.locator("#notice")).to_contain_text("The console went away")
        click(page, "Quit")
        click(page, "Yes, quit")
        expect(page.locator("h1")).to_contain_text("The campaign is paused")
        expect(page.locator("#facts")).to_contain_text("Trial 3Saved, with no score yet")
        expect(page.locator("#stop")).to_have_css("filter", "grayscale(1)")
        assert process.wait(60) == 1
    with served("eva-campaign", *command) as (process, second):
        page.goto(second)
        for label in ("Yes", "Void", "console lost", "Home the robot", "Start", "Mark grasp"):
            click(page, label)
        process.kill()
        expect(page.locator("h1")).to_have_text("Not connected to eva")
    with served("eva-campaign", *command) as (process, third):
        page.goto(third)
        click(page, "Yes")
        expect(page.locator("#notice")).to_contain_text("Trial 4 is void, and will run again")
        for label in ("Correct trial 1", "One more", "Back", "Quit", "Yes, quit"):
            click(page, label)
        assert process.wait(60) == 1

    campaign = newest(tmp_path)
    one, two, three, _ = campaign.ledger.trials.values()
    assert (one.reached, one.tag, one.note) == (1, "space", "a <b>slip</b>")
    assert (two.ending, two.void_cause) == ("stopped", "wrong set-up")
    assert two.metrics["scene_difference"] == 0
    assert (three.candidate, three.void_cause) == (two.candidate, "console lost")
    assert table(campaign, 3, "commands")["time_s"][-1] < three.duration_s
    views = [frame for frame in sent if "headline" in frame]
    assert views and not [view for view in views if "sync" in view or "ensemble" in view]
    token = address.split("/")[-2].encode()
    assert not [path for path in store.rglob("*") if path.is_file() and token in path.read_bytes()]
    assert not errors
