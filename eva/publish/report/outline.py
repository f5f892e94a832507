"""A campaign's report: one outline, which the terminal, a page and the dashboard each lay out."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from itertools import groupby

from jinja2 import ChoiceLoader, PackageLoader
from markupsafe import Markup

from eva.diagnosis.explanation import explanation_of
from eva.publish.report import charts, provenance, screen, tables, weak_spots
from eva.publish.report.charts import Colours, Spec
from eva.publish.report.tables import TextTable
from eva.results import pages
from eva.results.figures import Contest
from eva.results.results import Results
from eva.results.wording import DRIFT

MOST_BANDS = 6
PAGE_WIDTH, PHONE_WIDTH = 1000, 350
TEMPLATES = pages.TEMPLATES.overlay(
    loader=ChoiceLoader([PackageLoader("eva.publish.report"), PackageLoader("eva.results")])
)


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


type Draw = Callable[[Results, Colours], list[Chart]]


def findings(results: Results, colours: Colours) -> Iterator[Section]:
    """What was found, the most important first. Demonstrations are no finding."""
    for title, found, draw in _sections(results):
        ranked = {figures.name: colours[figures.name] for figures in results.candidates}
        yield Section(title, found, draw(results, ranked))


def all_tables(results: Results, *, explain: bool = True) -> list[TextTable]:
    """In the order in which every form of the report gives them. To `explain` reads recordings."""
    found = [table for _, each, _ in _sections(results) for table in each]
    found = [table for table in found if table.rows or table.note]
    if explain and not results.kind.demonstrated:
        found += weak_spots.tables_of(explanation_of(results))
    return found + details(results)


def explained(results: Results, colours: Colours) -> Iterator[Section]:
    """Where and how it fails. This reads every recording of each candidate that has failed."""
    if results.kind.demonstrated:
        return
    found = explanation_of(results)
    pictures = [
        Chart(f"weak_{place}", weak_spots.profile(spot, colours[spot.candidate]), spot.title)
        for place, spot in enumerate(found.where[:MOST_BANDS], 1)
    ]
    for table in weak_spots.tables_of(found):
        yield Section(table.title, [table], pictures if table.title == weak_spots.WHERE else [])


def details(results: Results, *, shared: bool = False) -> list[TextTable]:
    """The tables that have no chart."""
    by_task, by_condition = tables.splits(results)
    *rewards, reward_by_condition = tables.rewards(results)
    found = [
        *_main(tables.factors(results), by_task),
        by_condition,
        *_main(*rewards),
        reward_by_condition,
    ]
    if results.kind.recorded:
        found += [tables.failures(results), tables.voids(results)]
    found += [
        provenance.weights(results),
        provenance.audit(results),
        provenance.amendments(results),
        provenance.repeat(results, shared=shared),
    ]
    return [table for table in found if table.rows or table.note]


def _sections(results: Results) -> Iterator[tuple[str, list[TextTable], Draw]]:
    scored = not results.kind.demonstrated and any(f.trials for f in results.candidates)
    if results.ended and results.candidates and not results.kind.demonstrated:
        yield "Candidates", _main(tables.standings(results)), _rates
    if any(f.trials for f in results.screened):
        yield screen.TITLE, _main(screen.table(results)), _screen
    if not scored:
        return
    if results.contests:
        title = "The band, block by block" if any(p.blocks for p in results.contests) else "Pairs"
        yield title, _main(tables.pairs(results)), _bands
    if (curves := tables.curves(results.tables["Curves"])).rows:
        yield curves.title, _main(curves), _curves
    if results.kind.recorded and results.has_success:
        yield "Milestones and time", [tables.funnel(results), tables.times(results)], _progress
        if (smoothness := tables.smoothness(results)).rows:
            yield "Smoothness", [smoothness], _smoothness


def _main(*found: TextTable) -> list[TextTable]:
    return [replace(table, main=True) for table in found]


def _rates(results: Results, colours: Colours) -> list[Chart]:
    draws = [charts.success, charts.score] if results.kind.recorded else [charts.success]
    return [
        Chart(d.__name__, d(results, colours))
        for d in draws
        if any(f.has_success for f in results.candidates)
    ]


def _screen(results: Results, colours: Colours) -> list[Chart]:
    return [Chart(*named) for named in screen.charts(results).items()]


def _bands(results: Results, colours: Colours) -> list[Chart]:
    last, tested = results.comparison.blocks, [pair for pair in results.contests if pair.blocks]
    bar = -(results.plan.margin or 0)  # a gate's
    return [
        Chart(f"band_{place}", charts.band(pair, colours, last, bar), _caption(pair))
        for place, pair in enumerate(tested[:MOST_BANDS], 1)
    ]


def _curves(results: Results, colours: Colours) -> list[Chart]:
    by_tag = groupby(results.tables["Curves"], key=lambda row: row["tag"])
    return [Chart(f"curve_{tag}", charts.curve([*rows], colours)) for tag, rows in by_tag]


def _progress(results: Results, colours: Colours) -> list[Chart]:
    return [Chart(d.__name__, d(results, colours)) for d in (charts.funnel, charts.time_to_success)]


def _smoothness(results: Results, colours: Colours) -> list[Chart]:
    return [Chart(*named) for named in charts.smoothness(results, colours).items()]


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
        "decision": results.decision,
        "verdict": results.verdict,
        "gate": results.gate,
        "selected": results.selected,
        "shortlist": results.shortlist,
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
            row | {"band": pair.band}
            for row, pair in zip(numbers.pop("Pairs"), results.contests, strict=True)
        ],
        "tables": {title: rows for title, rows in numbers.items() if rows},
    }
    return json.dumps(report, indent=2, allow_nan=False)


def to_html(results: Results, colours: Colours) -> str:
    """One page with no script, which asks for no other file."""
    from eva.publish.report import clips  # it imports FFmpeg

    repeatable = results.kind.scheduled
    return TEMPLATES.get_template("report.html").render(
        results=results,
        colours=colours,
        sections=[*findings(results, colours), *explained(results, colours)],
        clips=list(clips.failure_clips(results)),
        clip_s=clips.CLIP_S,
        details=details(results, shared=True),
        protocol=provenance.shared_protocol(results) if repeatable else None,
        svg=svg,
    )


def _caption(pair: Contest) -> str:
    undecided = "a trade" if pair.trade else pair.gate or "not separated"
    verdict = f"verdict at block {pair.block}" if pair.block else undecided
    return f"{pair.name}: {DRIFT if pair.inconsistent else verdict}"


def svg(spec: Spec, across: int) -> Markup:
    """A wide chart is drawn again for a phone, since scaling it down would shrink its text."""
    from vl_convert import vegalite_to_svg

    def drawn(width: int) -> Markup:
        sized = charts.sized(spec, width) | {"background": None}
        return Markup(vegalite_to_svg(sized, allowed_base_urls=[]))

    if (width := PAGE_WIDTH // across) <= PHONE_WIDTH:
        return drawn(width)
    both = Markup('<div class="wide">{}</div><div class="narrow">{}</div>')
    return both.format(drawn(width), drawn(PHONE_WIDTH))
