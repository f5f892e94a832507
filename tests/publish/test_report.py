"""The closing table, and `eva report` in its three forms."""

import csv
import io
import json
import re

import pytest
from rich.console import Console

from eva.campaign import locking
from eva.campaign.schedule import Schedule
from eva.cli.report import report
from eva.core.errors import InputError
from eva.publish.report import provenance, tables
from eva.publish.report.colours import Palette
from eva.publish.report.outline import to_html, to_json
from eva.publish.report.paper import figures
from eva.publish.report.tables import TextTable
from eva.publish.report.terminal import print_report, print_results
from eva.results.results import Results
from eva.store import events
from eva.store.kinds import Kind
from eva.store.store import Store
from tests.publish.recordings import FAILURE, record_more, recorded
from tests.stores import StandIn, cli, go_on, make_design, stand_in

TWO = "strategy=sync,rtc"


def printed(function, subject):
    console = Console(file=io.StringIO(), width=80)
    function(subject, console)
    return console.file.getvalue()


def page(results):
    return to_html(results, Palette([]).of(results.names))


def named(store, names, outcome, trials):
    """A campaign whose candidates have these names, after this many trials."""
    design = make_design(TWO)
    candidates = dict.fromkeys(names, design.candidates["rtc"])
    design = design.model_copy(update={"candidates": candidates})
    campaign = locking.create(Store(store), design, names[0], "eva-campaign", Kind.CAMPAIGN)
    schedule = Schedule(campaign)
    for _ in range(trials):
        StandIn(campaign, design, outcome).run(schedule.next())
    return campaign


def test_the_command_prints_json_alone_and_writes_the_page(tmp_path):
    campaign = stand_in(tmp_path, lambda plan: 3 * (plan.candidate == "rtc"), TWO)
    done = cli("eva", "report", "--store", tmp_path, "--json", "--html", tmp_path / "r.html")
    found, block = json.loads(done.stdout), len(campaign.ledger.blocks)
    assert found["pairs"] == [{"a": "sync", "b": "rtc", "winner": "rtc", "block": block}]
    assert found["verdict"] in " ".join(printed(print_report, Results(campaign)).split())
    html = (tmp_path / "r.html").read_text()
    assert html.index(found["decision"]) < html.index("<svg")
    assert html.count("<figure") == 3
    assert not re.search(r"<script|\bsrc=|url\((?!#)|href=\"(?!data:|#)", html)


def test_the_page_plays_a_typical_failure(tmp_path, browser):
    campaign = recorded(tmp_path)
    # Whichever candidate runs first in a block, each has one rare failure and two usual ones.
    outcomes = [FAILURE] * 4 + [FAILURE | {"reached": 0}] * 2
    record_more(campaign, *outcomes, cameras=["cam_high"], frames=200, fps=30)
    (campaign.trial_path(3) / "cam_high.mp4").write_bytes(b"damaged")
    tab = browser.new_page()
    tab.set_content(page(Results(campaign)))
    (caption,) = tab.locator("video + figcaption").all_inner_texts()
    assert caption.split("\n")[0] == campaign.ledger.trials[4].candidate
    assert "no sign: trial 4, at 1.0 s" in caption
    tab.wait_for_function("document.querySelector('video').readyState > 1")
    assert tab.eval_on_selector("video", "v => [v.duration, v.videoWidth]") == [5, 320]


def test_a_page_that_cannot_be_written_is_one_line(tmp_path):
    named(tmp_path, ["a"], None, trials=0)
    done = cli("eva", "report", "--store", tmp_path, "--html", tmp_path / "absent" / "r.html")
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1)


@pytest.mark.parametrize(
    ("names", "outcome", "trials", "words"),
    [
        (["a", "b"], None, 0, "No trials have run"),
        (["a"], 3, 4, "a succeeded in 4 of 4 trials"),
        (["a", "b"], 0, 6, "No trial succeeded"),
        (["a", "b"], {"ending": "rig_fault"}, 3, "Every trial is void"),
        (["a", "b"], None, 4, "No trial has a score yet"),
        (["a", "b"], 3, 1, "not separated"),
    ],
)
def test_a_campaign_with_little_in_it_reports_sensibly(tmp_path, names, outcome, trials, words):
    results = Results.revealed(named(tmp_path, names, lambda plan: outcome, trials))
    for form in (printed(print_report, results), to_json(results), page(results)):
        assert words in " ".join(form.split())
        assert not re.search(r"\b(nan|NaN|None)\b", form)


def test_long_names_leave_the_figures_whole_at_80_columns(tmp_path):
    names = [f"ws://gpu-{n}.lab.example.org:8000+pi05_towel_step_30000+rtc" for n in range(8)]
    campaign = named(tmp_path, names, lambda plan: 3, trials=16)
    lines = printed(print_report, Results(campaign)).splitlines()
    assert all(len(line) <= 80 for line in lines if "eva-campaign" not in line)
    assert "…" not in "".join(lines)
    assert sum(bool(re.search(r"2 of 2 +100% +34-100% +2.0", line)) for line in lines) == 8


def test_names_stay_text(tmp_path):
    names = ["<img src=x>", "[bold]:smile:'\"]", "\x1b[2J"]
    results = Results(named(tmp_path, names, lambda plan: 3, trials=4))
    assert "<img" not in page(results)
    terminal = printed(print_report, results)
    assert names[1] in terminal and "\x1b" not in terminal


def test_no_cell_of_a_csv_is_a_formula():
    rows = [{"=name": text} for text in ("=1+1", "@x", "-2+3", -4.5, None)]
    lines = TextTable("any", [], data=rows).csv().split()
    assert lines == ["'=name", "'=1+1", "'@x", "'-2+3", "-4.5", '""']


def test_a_winners_band_never_seems_to_reach_zero(tmp_path):
    results = Results(stand_in(tmp_path, lambda plan: 3 * (plan.candidate == "rtc"), TWO))
    results.tables["Pairs"][0]["band_low"] = 0.004
    assert tables.pairs(results).rows[0]["Band"] == "+0.4 to +100"


def test_downloads_carry_numbers(tmp_path):
    results = Results(stand_in(tmp_path, lambda plan: 3 * (plan.candidate == "rtc"), TWO))
    (row,) = csv.DictReader(io.StringIO(tables.pairs(results).csv()))
    assert (float(row["success_difference"]), float(row["band_high"])) == (1, 1)
    row = json.loads(to_json(results))["tables"]["Milestones"][0]
    assert (row["candidate"], row["successes"], row["rate"]) == ("rtc", len(results.ended) / 2, 1)


def test_a_blind_report_needs_unblind_and_the_final_one_says_so(tmp_path, capsys):
    campaign = stand_in(tmp_path, lambda plan: None, TWO, blocks=1)
    report(store=tmp_path)
    blind = capsys.readouterr().out + printed(print_results, Results(campaign))
    assert "--unblind" in blind and "rtc" not in blind
    with pytest.raises(InputError, match="--unblind"):
        report(html=tmp_path / "r.html", store=tmp_path)
    assert not campaign.refresh().of_kind(events.Unblinded)
    report(unblind=True, store=tmp_path)
    assert "rtc" in capsys.readouterr().out
    for trial in (1, 2):
        campaign.log(events.Scored(trial=trial, reached=3))
    report(unblind=True, store=tmp_path)
    final = " ".join(capsys.readouterr().out.split())
    assert "unblinded 1 time before its end" in final and "in eva report after 2 trials" in final


def test_amendments_and_a_second_rating_are_listed(tmp_path):
    campaign = stand_in(tmp_path, lambda plan: None, TWO, blocks=1)
    for identity in ("old", "new"):
        campaign.log(events.Connected(candidate="rtc", identity={"v": identity}, caveat=None))
    campaign.log(events.Scored(trial=1, reached=3, by="ana"))
    campaign.log(events.Scored(trial=2, reached=3, by="ana"))
    campaign.log(events.Scored(trial=2, reached=1, by="bo", reason="it slipped"))
    campaign.log(events.Audited(trial=1, reached=3, by="bo"))
    campaign.log(events.Audited(trial=2, reached=2, by="bo"))
    go_on(campaign, make_design("strategy=sync,rtc,ensemble").with_protocol(blocks=2), lambda _: 3)
    results, name = Results(campaign), campaign.ledger.trials[2].candidate
    assert {row["What"] for row in provenance.amendments(results).rows} == {
        "The handshake of rtc changed.",
        f"Trial 2 ({name}) was scored 1 by bo: it slipped",
        "The budget grew to 2 blocks at block 2.",
        "ensemble joined at block 2.",
    }
    assert list(provenance.audit(results).rows[0].values()) == ["2", "0%", "1", "1.00"]


def test_figures_spell_out_emoji_which_a_pdf_cannot_embed(tmp_path, monkeypatch):
    drawn = []
    for kind in ("pdf", "png"):  # whether they fail depends on the computer's fonts
        monkeypatch.setattr(f"vl_convert.vegalite_to_{kind}", lambda spec, **_: drawn.append(spec))
    results = Results(named(tmp_path, ["new \U0001f680", "new \u2705"], lambda plan: 3, trials=4))
    assert list(figures(results, dict.fromkeys(results.names, "#000000")))
    text = json.dumps(drawn, ensure_ascii=False)
    assert "new (U+1F680)" in text and "new (U+2705)" in text and "\U0001f680" not in text
