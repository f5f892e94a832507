"""`eva score --web`, in Chromium and at its doors."""

import queue
import threading
from contextlib import contextmanager

import pytest
import urllib3
from playwright.sync_api import expect

from eva.operator.rating.server import serve
from eva.scoring import scores
from eva.scoring.rater import Rater
from eva.store.campaign import Campaign
from tests.parts.lab import night


@pytest.fixture
def campaign(tmp_path):
    """Its first two blocks are drawn."""
    campaign = night(tmp_path, "blocks=2", "time_limit_s=4", "seed=0").campaign
    assert len(scores.waiting(campaign)) == 4
    return campaign


@contextmanager
def served(campaign):
    links = queue.Queue()
    arguments = Rater(Campaign(campaign.path), "ada"), "127.0.0.1", 0, links.put
    thread = threading.Thread(target=serve, args=arguments, daemon=True)
    thread.start()
    yield links.get(timeout=30)
    thread.join(30)
    assert not thread.is_alive()


def test_drawn_trials_are_scored_blind_with_keys(campaign, browser):
    page, heard = browser.new_page(), []
    page.on("pageerror", lambda error: heard.append(f"judge: {error}"))
    page.on("requestfinished", lambda r: r.resource_type == "fetch" and heard.append(r))

    def press(*keys):
        for key in keys:
            page.keyboard.press(key, delay=60)

    def sees(selector, text):
        expect(page.locator(selector)).to_contain_text(text, timeout=30_000)

    with served(campaign) as link:
        page.goto(link)
        sees("#headline", "push <b>it</b> to the end")
        page.wait_for_function("() => document.querySelector('video').currentTime > 0")
        press("Space")
        page.locator("#seek").fill("1")
        press("Enter", "1", "ArrowRight", "2", "ArrowUp", "ArrowUp", "ArrowUp", "Enter")
        sees("#title", "Trial 2")
        assert page.evaluate("() => document.querySelector('video').playbackRate") == 4
        expect(page.locator("#confirm")).to_be_enabled(timeout=30_000)  # once it has been seen
        page.select_option("#tag", "stuck")
        page.fill("#note", "s 1 b")
        press("Enter", "Enter")
        sees("#title", "Trial 3")
        press("b")
        sees("#title", "Trial 2")
        expect(page.locator("#tag")).to_have_value("stuck")
        press("1", "Enter")
        sees("#title", "Trial 3")
        press("b")
        sees("#confirm", "Confirm 1 of 2")  # a second look starts from what was given
        page.set_viewport_size({"width": 390, "height": 760})
        expect(page.locator("#milestones button").last).to_be_in_viewport(ratio=1)
        press("Enter")
        sees("#title", "Trial 3")
        scores.score_trial(campaign, campaign.refresh().trials[3], 1, "bob")
        press("0", "Enter")
        sees("#notice", "Somebody else has scored trial 3")
        press("s")
        sees("#headline", "left for later")
        texts = [each if isinstance(each, str) else each.response().text() for each in heard]
        press("s")
        sees("#title", "Trial 4")
        press("s")
        expect(page.locator("#confirm")).to_be_enabled(timeout=30_000)
        press("Enter")
        sees("#headline", "saved")
    first, second, third, fourth = campaign.refresh().trials.values()
    assert (first.marks_s, second.reached, third.reached, fourth.reached) == ([1, 1.5], 1, 1, None)
    assert (second.history[0].tag, second.note) == ("stuck", "s 1 b")
    assert texts and not any(word in "".join(texts) for word in ("strong", "weak", "judge"))


def test_two_pages_are_two_raters_with_trials_of_their_own(campaign, browser):
    def sees(page, selector, text):
        expect(page.locator(selector)).to_contain_text(text, timeout=30_000)

    elsewhere = Rater(Campaign(campaign.path), "cy")
    assert elsewhere.take().number == 1
    ada, bob = browser.new_page(), browser.new_page()
    with served(campaign) as link:
        for page, title in ((ada, "Trial 2"), (bob, "Trial 3")):
            page.goto(link)
            sees(page, "#title", title)
        bob.fill("#rater", "bob")
        bob.locator("#void").focus()
        for key in ("ArrowDown", "ArrowUp"):
            bob.keyboard.press(key, delay=60)
        assert bob.locator("#speed span").inner_text() == "1×"
        bob.click("#none")
        bob.locator("#skip").focus()
        bob.keyboard.press("Enter")  # on Later, which confirms nothing
        sees(bob, "#title", "Trial 4")
        for page in (bob, ada):
            page.click("#none")
            page.click("#confirm")
            sees(page, *(("#headline", "for later") if page is bob else ("#title", "Trial 3")))
        assert elsewhere.score(elsewhere.campaign.ledger.trials[1], 2)
        ada.keyboard.press("1")
        ada.keyboard.press("Enter", delay=60)
        sees(ada, "#closing", "eva report")
        for page in (bob, ada):
            page.click("#confirm")
            sees(page, "#headline", "saved")
    scored = [(t.reached, *(e.by for e in t.history)) for t in campaign.refresh().trials.values()]
    assert scored == [(2, "cy"), (0, "ada"), (1, "ada"), (0, "bob")]


def test_only_its_own_page_with_the_token_is_answered(campaign):
    with served(campaign) as link:
        origin = link.rsplit("/", 2)[0]

        def status(path, body=None, **headers):
            method = "GET" if body is None else "POST"
            return urllib3.request(method, path, json=body, headers=headers).status

        score, size = {"page": "a", "trial": 1, "reached": 1}, campaign.log_path.stat().st_size
        assert origin.startswith("http://127.0.0.1:")
        assert status(f"{origin}/") == status(f"{origin}/wrong/open") == 403
        assert status(f"{link}score", score) == 403
        assert status(f"{link}score", score, Origin="http://other.example") == 403
        assert status(f"{link}trials/1/../../log.jsonl") == status(f"{link}trials/1/1.mp4") == 404
        assert status(f"{link}trials/1/0.mp4", Range="bytes=0-9") == 206
        for wrong in (
            {"reached": 3},
            {"trial": 9},
            {"void": "x"},
            {"note": "x" * 70_000},
            {"a": 1},
        ):
            assert status(f"{link}score", score | wrong, Origin=origin) == 400
        assert campaign.log_path.stat().st_size == size
        assert status(f"{link}finish", {"page": "a"}, Origin=origin) == 200
