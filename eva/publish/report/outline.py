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
    on_pages: bool = True  # if not, they show the same at a glance, and it is only made as a file


@dataclass(frozen=True)
class Section:
    """Charts side by side, with the table behind them."""

    table: TextTable
    charts: list[Chart] = field(default_factory=list)

    @property
    def shown(self) -> list[Chart]:
        return [chart for chart in self.charts if chart.on_pages]

    @property
    def across(self) -> int:
        """How many charts share a row."""
        return min(len(self.shown), 3) or 1


type Draw = Callable[[Results, Colours], list[Chart]]


def findings(results: Results, colours: Colours) -> Iterator[Section]:
    """What was found, the most important first. Demonstrations are no finding."""
    ranked = {figures.name: colours[figures.name] for figures in results.candidates}
    for table, draw in _sections(results):
        yield Section(table, draw(results, ranked))


def all_tables(results: Results, *, explain: bool = True) -> list[TextTable]:
    """In the order in which every form of the report gives them. To `explain` reads recordings."""
    found = [table for table, _ in _sections(results)]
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
        yield Section(table, pictures if table.title == weak_spots.WHERE else [])


def details(results: Results, *, shared: bool = False) -> list[TextTable]:
    """The tables that have no chart."""
    found = [_main(tables.factors(results)), _main(tables.reward_by(results, "level"))]
    ran = {(outcome.task, outcome.condition) for outcome in results.outcomes}
    if len(ran) > len({task for task, _ in ran}):  # otherwise the conditions are the tasks
        found += [tables.success_by_condition(results), tables.reward_by(results, "condition")]
    if results.kind.recorded:
        found += [tables.failures(results), tables.voids(results)]
    found += [
        provenance.weights(results),
        provenance.audit(results),
        provenance.amendments(results),
        provenance.repeat(results, shared=shared),
    ]
    return [table for table in found if table.rows or table.note]


def _sections(results: Results) -> list[tuple[TextTable, Draw]]:
    if results.kind.demonstrated or not results.ended:
        return []
    found: list[tuple[TextTable, Draw]] = [(_main(tables.standings(results)), _rates)]
    if any(f.trials for f in results.screened):
        found.append((_main(screen.table(results)), _screen))
    if any(f.trials for f in results.candidates):
        found += [
            (_main(tables.pairs(results)), _bands),
            (_main(tables.success_by_task(results)), _success_by_task),
            (_main(tables.reward_by(results, "task")), _reward_by_task),
            (_main(tables.curves(results.tables["Curves"])), _curves),
        ]
        if results.kind.recorded and results.has_success:
            found += [(tables.funnel(results), _funnel), (tables.times(results), _times)]
            found.append((tables.smoothness(results), _smoothness))
    return [(table, draw) for table, draw in found if table.rows]


def _main(table: TextTable) -> TextTable:
    return replace(table, main=True)


def _rates(results: Results, colours: Colours) -> list[Chart]:
    draws = [charts.success, charts.score] if results.kind.recorded else [charts.success]
    rated = any(figures.has_success for figures in results.candidates)
    return [Chart(d.__name__, d(results, colours), on_pages=False) for d in draws if rated]


def _success_by_task(results: Results, colours: Colours) -> list[Chart]:
    axis = charts.number("rate", "Success rate, with its 95% interval", (0, 1), format=".0%")
    rows = results.tables["Success by task"]
    return [Chart("success_by_task", charts.grouped(rows, "task", axis, colours))]


def _reward_by_task(results: Results, colours: Colours) -> list[Chart]:
    axis = charts.number("mean_reward", "Mean reward", format=".4~g")
    rows = results.tables["Reward by task"]
    return [Chart("reward_by_task", charts.grouped(rows, "task", axis, colours))]


def _screen(results: Results, colours: Colours) -> list[Chart]:
    return [Chart(*named) for named in screen.charts(results, colours).items()]


def _bands(results: Results, colours: Colours) -> list[Chart]:
    blocks = results.plan.screen_blocks, results.comparison.blocks
    tested = [pair for pair in results.contests if pair.blocks]
    bar = -(results.plan.margin or 0)  # a gate's
    return [
        Chart(f"band_{place}", charts.band(pair, colours, blocks, bar), _caption(pair))
        for place, pair in enumerate(tested[:MOST_BANDS], 1)
    ]


def _curves(results: Results, colours: Colours) -> list[Chart]:
    by_tag = groupby(results.tables["Curves"], key=lambda row: row["tag"])
    return [Chart(f"curve_{tag}", charts.curve([*rows], colours)) for tag, rows in by_tag]


def _funnel(results: Results, colours: Colours) -> list[Chart]:
    """One for each task, where they differ in their milestones."""
    axis = charts.number("rate", "Trials that reached it", (0, 1), format=".0%")
    found: list[Chart] = []
    for task, rows in groupby(results.tables["Milestones"], key=lambda row: row["task"] or ""):
        own = [row | {"milestone": row["milestone"].removeprefix(f"{task}: ")} for row in rows]
        name = f"funnel_{len(found) + 1}" if task else "funnel"
        found.append(Chart(name, charts.grouped(own, "milestone", axis, colours), task))
    return found[:MOST_BANDS]


def _times(results: Results, colours: Colours) -> list[Chart]:
    return [Chart("time_to_success", charts.time_to_success(results, colours))]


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
        "simulated": campaign.simulated,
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
        details=details(results, shared=True),
        clips=list(clips.failure_clips(results)),
        clip_s=clips.CLIP_S,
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
