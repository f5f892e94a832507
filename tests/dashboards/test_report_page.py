"""The page of `eva report --html`, on a phone and in Firefox."""

import os
import shutil
import subprocess

import pytest
from playwright.sync_api import expect

from eva.campaign.schedule import Schedule
from eva.results.results import Results
from eva.store.store import Store
from tests.dashboards.people import LONG, cells, expect_to_fit
from tests.publish.recordings import FAILURE, record_more, recorded
from tests.publish.test_report import named
from tests.publish.test_report import page as html
from tests.stores import StandIn, make_design

# As drawn, since a chart is scaled to the page.
FONT_SIZES = """texts => texts.map((text) => {
  const { a, b } = text.getScreenCTM();
  return parseFloat(getComputedStyle(text).fontSize) * Math.hypot(a, b);
})"""
PLAY = """<script>
const say = (what) => dump(`clip: ${what}\\n`), video = document.querySelector("video");
video.onerror = () => say(video.error.message);
video.ontimeupdate = () => video.currentTime > 0.5 && say(`plays ${video.videoWidth} wide`);
video.play().catch(say);
setTimeout(say, 60000, "stalled");
</script>"""


@pytest.fixture
def tab(window):
    with window.new_page() as tab:
        yield tab


def test_on_a_phone_everything_fits_can_be_read_and_is_explained(tab, tmp_path):
    metrics = {"sparc": -3.0, "ldlj": -9.0, "starved_ticks": 2, "seam_step_rad": 0.1}
    campaign = named(tmp_path, LONG, lambda plan: {"reached": 3, "metrics": metrics}, 8)
    tab.set_content(html(Results(campaign)))
    expect_to_fit(tab)
    assert min(tab.locator("svg:visible text").evaluate_all(FONT_SIZES)) >= 11
    expect(tab.locator(".headline")).to_be_in_viewport(ratio=1)
    for words in ("A block is", "The band is", "Starved ticks are", "SPARC falls"):
        expect(tab.get_by_text(words)).to_be_visible()
    labels = "".join(tab.locator("svg:visible").last.locator("text").all_text_contents())
    assert all(name in labels for name in LONG)


def test_evidence_just_short_of_a_verdict_does_not_read_as_certain(tab, tmp_path):
    # With the stakes of 0.1.0, these wins, losses and ties of rtc give evidence of 0.9965.
    blocks = "WWLWWWWWWLLWWWTWLWWWWW"

    def outcome(plan):
        return 0 if blocks[plan.block - 1] == {"sync": "W", "rtc": "L"}[plan.candidate] else 3

    design = make_design("strategy=sync,rtc").with_protocol(blocks=50)
    campaign = Store(tmp_path).create("close", "campaign", design.dump(), "eva-campaign")
    schedule = Schedule(campaign)
    for _ in range(2 * len(blocks)):
        StandIn(campaign, design, outcome).run(schedule.next())
    tab.set_content(html(Results(campaign)))
    expect(cells(tab, "Verdict")).to_have_text("not separated")
    expect(cells(tab, "Evidence")).to_have_text("0.99")
    expect(tab.get_by_text("It is not a probability")).to_be_visible()


@pytest.mark.skipif(not shutil.which("firefox-esr"), reason="firefox-esr is not on PATH")
@pytest.mark.skipif(os.geteuid() != 0, reason="keeping Firefox off the network needs root")
def test_a_clip_plays_in_firefox(tmp_path):
    campaign = recorded(tmp_path / "store")
    record_more(campaign, FAILURE, FAILURE, cameras=["cam_high"], frames=60, fps=30)
    (page := tmp_path / "report.html").write_text(html(Results(campaign)) + PLAY)
    (profile := tmp_path / "profile").mkdir()
    (profile / "user.js").write_text('user_pref("browser.dom.window.dump.enabled", true);')
    argv = ["unshare", "--net", "--pid", "--kill-child", "--mount-proc", "timeout", "180"]
    argv += ["firefox-esr", "--headless", "--profile", profile, page.as_uri()]
    environment = os.environ | {"HOME": str(tmp_path)}
    with subprocess.Popen(argv, stdout=subprocess.PIPE, text=True, env=environment) as firefox:
        try:
            said = next((line for line in firefox.stdout if line.startswith("clip: ")), None)
        finally:
            firefox.kill()
    assert said == "clip: plays 320 wide\n"
