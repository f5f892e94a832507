"""What a person does on a page, at a person's speed."""

import csv
import re
import time

from playwright.sync_api import expect
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg

PAUSE_MS = 500
LONG = [f"pi05_droid_finetuned_towels_bimanual_lr3e5_bs256_step_0{n}0000" for n in (1, 3)]
SIZES = {"desktop": (1400, 1000), "tablet": (768, 1024), "phone": (390, 844)}
# The text of each table, heading or tile that reaches past the screen or scrolls sideways.
_OVERFLOWING = """nodes => nodes.filter(
  (node) => node.getBoundingClientRect().right > innerWidth + 1
    || node.scrollWidth > node.clientWidth + 1
).map((node) => node.textContent)"""


def follow_redraws(page):
    """Keep `page.redrawing`. On a busy machine, the page itself says so only much later."""

    def sent(frame):
        message = BackMsg.FromString(frame)
        if message.HasField("rerun_script") and not message.rerun_script.fragment_id:
            page.redrawing = True

    def received(frame):
        message = ForwardMsg.FromString(frame)
        if message.HasField("script_finished"):
            page.redrawing &= message.script_finished != ForwardMsg.FINISHED_SUCCESSFULLY

    def listen(socket):
        socket.on("framesent", sent)
        socket.on("framereceived", received)

    page.redrawing = False
    page.on("websocket", listen)


def await_answer(page):
    """Wait until the server has sent the whole page."""
    page.wait_for_timeout(PAUSE_MS)
    deadline = time.monotonic() + 90
    while page.redrawing:
        assert time.monotonic() < deadline, "the page was never drawn"
        page.wait_for_timeout(100)


def settle(page):
    """Wait until the page is drawn, and look at it."""
    await_answer(page)
    page.locator("[data-test-script-state=notRunning]").wait_for()
    page.wait_for_timeout(PAUSE_MS)


def choose(page, label, option):
    settle(page)
    pick(page, label, option)
    settle(page)


def pick(page, label, option):
    page.get_by_role("combobox", name=re.compile(f"^{label}")).click()
    entry = page.get_by_role("option", name=option)
    entry.wait_for()
    page.wait_for_timeout(PAUSE_MS)  # the list scrolls to its present value after it has opened
    entry.hover()
    entry.click()


def turn_to(page, title):
    page.get_by_test_id("stTopNavLink").get_by_text(title, exact=True).click()
    settle(page)


def downloaded(page, table):
    with page.expect_download() as download:
        page.locator(f".st-key-csv-{table} button:visible").click()
    return list(csv.DictReader(download.value.path().read_text().splitlines()))


def cells(page, column):
    return page.locator(f'td[data-label="{column}"]')


def expect_to_fit(page):
    """At each size, ending with the phone's."""
    expect(page.locator(".grid, .lane").first).to_be_visible()
    for width, height in SIZES.values():
        page.set_viewport_size({"width": width, "height": height})
        page.wait_for_timeout(PAUSE_MS)
        parts = page.locator(".grid, h1, .verdict, figcaption, .lane .name")
        assert not parts.evaluate_all(_OVERFLOWING), width
