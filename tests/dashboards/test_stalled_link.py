"""The dashboard in Chromium, while its answers are held up. No click may be lost or undone."""

import re
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect
from streamlit.proto.BackMsg_pb2 import BackMsg

from tests.dashboards.people import PAUSE_MS, await_answer, pick, settle
from tests.stores import stand_in


@pytest.fixture
def stall(page):
    """Within it, the page hears nothing. It gives the page's requests for news."""
    held, polls = None, []

    def connect(socket):
        def up(message):
            if BackMsg.FromString(message).rerun_script.is_auto_rerun:
                polls.append(message)
            server.send(message)

        def down(message):
            socket.send(message) if held is None else held.append((socket, message))

        server = socket.connect_to_server()
        socket.on_message(up)
        server.on_message(down)

    @contextmanager
    def stall():
        nonlocal held
        settle(page)
        held = []
        yield polls
        page.wait_for_timeout(PAUSE_MS)
        while held:
            socket, message = held.pop(0)
            socket.send(message)
        held = None
        settle(page)

    page.route_web_socket(re.compile("/stream"), connect)
    return stall


@pytest.mark.long
def test_clicks_all_count_and_back_holds(page, address, store, stall):
    def outcome(plan):
        return 0 if plan.candidate == "sync" and plan.block != 2 else 3

    campaign = stand_in(store, outcome, "strategy=sync,rtc", blocks=5)
    page.goto(f"{address}/side_by_side?campaign={campaign.id}&block=1")
    block = page.get_by_role("combobox", name="Block")
    switch = page.get_by_role("switch", name="Only where they disagreed")
    expect(block).to_have_value(re.compile("^1: "))

    with stall() as polls:
        page.get_by_text("Only where they disagreed").click()
        await_answer(page)
        pick(page, "Block", "3: ")
        for _ in range(2):
            await_answer(page)  # Streamlit takes two presses that reach it together for one
            page.locator(".st-key-Next button:visible").click()
        polls.clear()
        while not polls:
            page.wait_for_timeout(100)
    expect(page).to_have_url(re.compile("(?=.*disagreed=True)(?=.*block=5)"))
    expect(block).to_have_value(re.compile("^5: "))
    expect(switch).to_be_checked()

    with stall():
        page.go_back()
        await_answer(page)
        page.get_by_text("Only where they disagreed").click()
    expect(page).to_have_url(re.compile("^(?!.*disagreed).*block=4"))
    expect(block).to_have_value(re.compile("^4: "))
    expect(switch).not_to_be_checked()


@pytest.mark.long
def test_news_leaves_a_search_that_is_half_typed(page, address, store):
    stand_in(store, lambda plan: 3, blocks=1)
    page.goto(address)
    search = page.get_by_role("textbox", name="Search")
    search.press_sequentially("stand", delay=100)
    stand_in(store, lambda plan: 0, blocks=2)
    expect(page.locator('td[data-label="Name"]')).to_have_count(2)
    expect(search).to_have_value("stand")
    expect(search).to_be_focused()
