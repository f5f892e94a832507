"""A campaign's report: one outline, which the terminal, a page and the dashboard each lay out."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import groupby

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from eva.publish.report import charts, provenance, tables
from eva.publish.report.charts import Colours, Spec
from eva.publish.report.tables import TextTable
from eva.publish.report.text import breakable
from eva.results.figures import Contest
from eva.results.results import Results
from eva.results.wording import DRIFT

MOST_BANDS = 6
PAGE_WIDTH, PHONE_WIDTH = 1000, 350
TEMPLATES = Environment(
    loader=PackageLoader("eva.publish.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.filters["breakable"] = breakable


@dataclass(frozen=True)
class Chart:
    name: str  # of its files
    spec: Spec
    caption: str = ""


@dataclass(frozen=True)
class Section:
    """Charts side by side, with the tables behind them."""

    title: str
    tables: list[TextTable]
    charts: list[Chart] = field(default_factory=list)

    @property
    def across(self) -> int:
        """How many charts share a row."""
        return min(len(self.charts), 3) or 1


def findings(results: Results, colours: Colours) -> Iterator[Section]:
    """What was found, the most important first. Demonstrations are no finding."""
    if results.campaign.kind == "collect" or not any(f.trials for f in results.candidates):
        return
    colours = {figures.name: colours[figures.name] for figures in results.candidates}

    def drawn(*draws: Callable[[Results, Colours], Spec]) -> list[Chart]:
        return [Chart(draw.__name__, draw(results, colours)) for draw in draws]

    graded = [] if results.imported else [charts.score]
    rates = drawn(charts.success, *graded) if results.has_success else []
    yield Section("Candidates", [tables.standings(results)], rates)
    if results.contests:
        last, tested = results.comparison.blocks, [pair for pair in results.contests if pair.blocks]
        bar = -(results.plan.margin or 0)  # a gate's
        bands = [
            Chart(f"band_{place}", charts.band(pair, colours, last, bar), _caption(pair))
            for place, pair in enumerate(tested[:MOST_BANDS], 1)
        ]
        title = "The band, block by block" if bands else "Pairs"
        yield Section(title, [tables.pairs(results)], bands)
    by_tag = groupby(results.tables["Curves"], key=lambda row: row["tag"])
    if curves := [Chart(f"curve_{tag}", charts.curve([*rows], colours)) for tag, rows in by_tag]:
        table = tables.curves(results.tables["Curves"])
        yield Section(table.title, [table], curves)
    if results.imported or not results.has_success:
        return
    progress = drawn(charts.funnel, charts.time_to_success)
    yield Section("Milestones and time", [tables.funnel(results), tables.times(results)], progress)
    if smooth := [Chart(*named) for named in charts.smoothness(results, colours).items()]:
        yield Section("Smoothness", [tables.smoothness(results)], smooth)


def details(results: Results, *, shared: bool = False) -> list[TextTable]:
    """The tables that have no chart."""
    found = [tables.factors(results), *tables.splits(results), *tables.rewards(results)]
    if not results.imported:
        found += [tables.failures(results), tables.voids(results)]
    found += [
        provenance.audit(results),
        provenance.amendments(results),
        provenance.repeat(results, shared=shared),
    ]
    return [table for table in found if table.rows or table.note]


def to_json(results: Results) -> str:
    campaign, protocol = results.campaign, results.design.protocol
    numbers = {table.title: table.data or table.rows for table in details(results)} | results.tables
    tags = {name: candidate.tags for name, candidate in results.design.candidates.items()}
    report = {
        "campaign": campaign.id,
        "name": campaign.name,
        "kind": campaign.kind,
        "state": results.state,
        "simulated": results.design.rig.simulated,
        "verdict": results.verdict,
        "gate": results.gate,
        "caveats": results.caveats,
        **protocol.model_dump(include={"endpoint", "alpha", "goal", "seed", "baseline", "margin"}),
        "budget": protocol.blocks,
        "blocks": results.comparison.blocks,
        "conditions_not_run": results.conditions_not_run,
        "paired": results.plan.paired,
        "candidates": [
            row | {"tags": tags.get(row["name"], {})} for row in numbers.pop("Candidates")
        ],
        "pairs": results.pairs,
        "leads": [
            row | {"band": pair.band, "winner_if_voids_fail": pair.winner}
            for row, pair in zip(numbers.pop("Pairs"), results.contests, strict=True)
        ],
        "tables": {title: rows for title, rows in numbers.items() if rows},
    }
    return json.dumps(report, indent=2, allow_nan=False)


def to_html(results: Results, colours: Colours) -> str:
    """One page with no script, which asks for no other file."""
    from eva.publish.report import clips  # it imports FFmpeg

    repeatable = results.campaign.kind == "campaign"
    return TEMPLATES.get_template("report.html").render(
        results=results,
        colours=colours,
        sections=findings(results, colours),
        clips=list(clips.failure_clips(results)),
        clip_s=clips.LAST_S,
        details=details(results, shared=True),
        protocol=provenance.shared_protocol(results) if repeatable else None,
        svg=_svg,
    )


def _caption(pair: Contest) -> str:
    undecided = "a trade" if pair.trade else pair.gate or "not separated"
    verdict = f"verdict at block {pair.block}" if pair.block else undecided
    return f"{pair.name}: {DRIFT if pair.inconsistent else verdict}"


def _svg(spec: Spec, across: int) -> Markup:
    """A wide chart is drawn again for a phone, since scaling it down would shrink its text."""
    from vl_convert import vegalite_to_svg

    def drawn(width: int) -> Markup:
        sized = charts.sized(spec, width) | {"background": None}
        return Markup(vegalite_to_svg(sized, allowed_base_urls=[]))

    if (width := PAGE_WIDTH // across) <= PHONE_WIDTH:
        return drawn(width)
    both = Markup('<div class="wide">{}</div><div class="narrow">{}</div>')
    return both.format(drawn(width), drawn(PHONE_WIDTH))
