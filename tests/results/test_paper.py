"""The report for a paper, and for a phone."""

import shutil
import subprocess

import pytest

from eva.cli.report import report
from eva.publish.report.paper import to_latex, to_markdown
from eva.results.results import Results
from tests.publish.test_report import named, page

NAMES = [
    "pi05_towel_fold_lr1e-4_batch256_step_010000",
    "pi05_towel_fold_lr1e-4_batch256_step_030000",
]
HOSTILE = r"[x] 50% & $5 #1 {\input{/etc/hostname}} ~^<|>é折"


@pytest.fixture(scope="module")
def campaign(tmp_path_factory):
    def outcome(plan):
        return 3 if plan.candidate == NAMES[1] else plan.block % 3

    return named(tmp_path_factory.mktemp("store"), [*NAMES, HOSTILE], outcome, trials=24)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_the_latex_compiles_alone_and_inside_a_paper(campaign, tmp_path):
    (tmp_path / "alone.tex").write_text(to_latex(Results(campaign)), encoding="ascii")
    (tmp_path / "paper.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs,graphicx}"
        r"\begin{document}\input{alone}\typeout{went on}\end{document}"
    )
    for name in ("alone", "paper"):
        argv = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", name]
        done = subprocess.run(argv, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout
    assert "went on" in done.stdout and "(/etc/hostname" not in done.stdout


def test_the_methods_say_what_was_done(campaign):
    text = to_markdown(Results(campaign))
    for words in ("in simulation (piper)", "Of a budget of 20 blocks, 8 ran", "the simulator (24"):
        assert words in text
    assert r"\[x\] 50% \& \$5" in text


def test_each_chart_becomes_a_pdf_and_a_png(campaign, tmp_path):
    report(figures=tmp_path / "new", store=campaign.root)
    assert (tmp_path / "new" / "success.pdf").read_bytes().startswith(b"%PDF")
    assert {path.stem for path in tmp_path.glob("new/*.png")} >= {"success", "band_1", "funnel"}


@pytest.mark.parametrize("width", [390, 768, 1280])
def test_the_page_can_be_read_at_any_width_with_long_names(campaign, browser, width):
    tab = browser.new_page(viewport={"width": width, "height": 800})
    tab.set_content(page(Results(campaign)))
    hidden = "e => e.scrollWidth - e.clientWidth"
    assert max(tab.eval_on_selector_all("html, .grid", f"all => all.map({hidden})")) <= 1
    size = "t => parseFloat(getComputedStyle(t).fontSize) * t.ownerSVGElement.getScreenCTM().a"
    assert min(tab.eval_on_selector_all("svg:visible text", f"all => all.map({size})")) >= 10
    labels = "".join(tab.locator("svg:visible text").all_text_contents())
    assert all(name in labels for name in NAMES)
    tab.close()
