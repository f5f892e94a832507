"""The report on several campaigns, in each of the forms that one campaign's report has."""

import json
import textwrap
from collections.abc import Iterator

from rich.console import Console

from eva.core.display import plain
from eva.publish.report import charts, outline, paper, tables
from eva.publish.report.charts import Colours, Spec, number
from eva.publish.report.colours import Palette
from eva.publish.report.outline import Chart, Section
from eva.publish.report.tables import Cell, TextTable, formatted
from eva.publish.report.terminal import print_glance, print_tables
from eva.results.across import Across, chance_of_winning
from eva.results.agreement import RigAgreement
from eva.results.glance import percent_range
from eva.results.tables import Rows
from eva.store.weights import described

MOST_CHARTS = 6  # of one section
MOST_CHARTED = 30  # candidates of one group
LEADERBOARD = (
    "Wins is the chance of beating the group's average candidate, from a start where the two do "
    "not tie. Places are those that the trials leave open. Each range holds about 95 times in 100."
)
METHODS = (
    "Trials were compared only within a start: a block of one campaign, or of several where the "
    "task, the rig's settings, the latency and the scene's seed were the same. The leaderboard is "
    "a Bradley-Terry fit to the pairs that did not tie on {measure}, with sandwich intervals over "
    "starts. It is descriptive, and orders only candidates that a chain of shared starts connects."
)
_MEASURES = {"success": "success", "total_reward": "total reward"}


def sections(across: Across, colours: Colours) -> list[Section]:
    """What was found, the most important first."""
    found: list[Section] = []
    if across.findings:
        paired = [tables.standings(across.findings), tables.pairs(across.findings)]
        found += map(Section, paired)
    for group in range(1, len(across.groups) + 1):
        rows = [row for row in across.tables["Leaderboard"] if row["group"] == group]
        title = f"Leaderboard, group {group}" if len(across.groups) > 1 else "Leaderboard"
        at_a_glance = len(across.groups) == 1 and not across.findings
        drawn = [Chart(f"leaderboard_{group}", _ratings(rows, colours), on_pages=not at_a_glance)]
        table = _leaderboard(title, rows, across)
        found.append(Section(table, drawn if group <= MOST_CHARTS else []))
    if across.agreements:
        plots = [
            Chart(f"agreement_{place}", _scatter(each, across, colours), each.task)
            for place, each in enumerate(across.agreements[:MOST_CHARTS], 1)
        ]
        found.append(Section(_agreement(across), plots))
    return [*found, Section(_campaigns(across))]


def methods(across: Across) -> str:
    text = METHODS.format(measure=_MEASURES.get(across.endpoint, "success and then score"))
    if across.findings and len(across.campaigns) == 1:
        text += " The verdict is the campaign's own."
    elif across.findings:
        text += (
            " The verdict is from eva's paired sequential test, over the starts that every "
            f"candidate ran, in the order in which they first ran, at alpha "
            f"{across.findings.plan.alpha:g}."
        )
    return text


def to_json(across: Across) -> str:
    report = {
        "campaigns": [results.campaign.id for results in across.campaigns],
        "decision": across.decision,
        "verdict": across.verdict,
        "caveats": across.caveats,
        "paired": across.paired,
        "differences": across.differences,
        "endpoint": across.endpoint,
        "pairs": across.pairs,
        "tables": across.tables,
    }
    return json.dumps(report, indent=2, allow_nan=False)


def to_markdown(across: Across, found: list[Section]) -> str:
    return paper.markdown_document(across.name, across, methods(across), list(_tables(found)))


def to_latex(across: Across, found: list[Section]) -> str:
    return paper.latex_document(across, methods(across), list(_tables(found)))


def to_html(across: Across, found: list[Section], colours: Colours) -> str:
    page = outline.TEMPLATES.get_template("across.html")
    values = {"sections": found, "colours": colours, "methods": methods(across)}
    return page.render(results=across, svg=outline.svg, **values)


def print_across(across: Across, console: Console) -> None:
    console.print(plain(across.about, "dim"))
    print_glance(across.glance, console, unfolded=True)
    print_tables(_tables(sections(across, across_colours(across))), console)


def across_colours(across: Across) -> dict[str, str]:
    return Palette([]).of([entrant.name for entrant in across.entrants])


def _tables(found: list[Section]) -> Iterator[TextTable]:
    return (section.table for section in found if section.table.rows)


def _weights(across: Across) -> Cell:
    return lambda row: described(row["weights"], across.weights_names) or "-"


def _leaderboard(title: str, rows: Rows, across: Across) -> TextTable:
    words: dict[str, Cell] = {"Candidate": "{name}", "Weights": _weights(across)}
    columns: dict[str, Cell] = words | {
        "Places": lambda row: "-".join(map(str, sorted({row["best_rank"], row["worst_rank"]}))),
        "Wins": lambda row: f"{chance_of_winning(row['rating']):.0%}",
        "95% range": lambda row: percent_range(*map(chance_of_winning, (row["low"], row["high"]))),
        "Starts": "{starts}",
    }
    return formatted(title, rows, columns, LEADERBOARD, words=len(words))


def _agreement(across: Across) -> TextTable:
    columns = {
        "Task": "{task}",
        "Reference": "{reference}",
        "Predictor": "{predictor}",
        "Candidates": "{candidates}",
        "Pearson's r": "{pearson_r:.3f}",
        "Rank violation": "{rank_violation:.3f}",
    }
    note = (
        "Both figures compare success rates. The mean maximum rank violation is 0 if the predictor "
        "orders every pair as the reference does, and grows with the gaps that it gets wrong. "
        "With few candidates or trials, both are noisy."
    )
    return formatted("One rig against another", across.tables["Agreement"], columns, note, words=3)


def _campaigns(across: Across) -> TextTable:
    rows = across.tables["Campaigns"]
    words: dict[str, Cell] = {
        "Campaign": lambda row: f"{row['name']} {row['campaign'][-6:]}",
        "Day": "{day}",
        "Rig": "{rig}",
        "Candidate": "{candidate}",
        "Weights": _weights(across),
    }
    figures = dict(tables.SUCCESS) if any("successes" in row for row in rows) else {}
    if any(row["mean_reward"] is not None for row in rows):
        figures |= {"Trials": "{trials}", "Reward": "{mean_reward:.4g}"}
    note = "A rate holds for its own campaign's starts only."
    return formatted("Campaigns", rows, words | figures, note, words=len(words))


def _ratings(rows: Rows, colours: Colours) -> Spec:
    spans = {
        row["name"]: [chance_of_winning(row[key]) for key in ("low", "rating", "high")]
        for row in rows[:MOST_CHARTED]
    }
    axis = number("value", "Wins, with the 95% interval", (0, 1), format=".0%")
    return charts.intervals(spans, axis, {name: colours[name] for name in spans})


def _scatter(agreement: RigAgreement, across: Across, colours: Colours) -> Spec:
    """A point on the dashed line is predicted exactly."""
    rows = [
        {"candidate": name, "reference": reference, "predictor": predictor}
        for name, (reference, predictor) in agreement.rates.items()
    ]
    rigs = {"predictor": agreement.predictor, "reference": agreement.reference}
    x, y = (
        number(key, None, (0, 1), format=".0%")
        | {"title": textwrap.wrap(f"Success on {across.rigs[rig]}", 34)}
        for key, rig in rigs.items()
    )
    diagonal = {
        "data": {"values": [dict.fromkeys(rigs, end) for end in (0, 1)]},
        "mark": {"type": "line", "color": charts.GREY, "strokeDash": [4, 4]},
    }
    points = {
        "mark": {"type": "circle", "size": 130, "opacity": 1},
        "encoding": {
            "color": charts.by_candidate({name: colours[name] for name in agreement.rates}),
            "tooltip": charts.tooltip(".0%", *rigs),
        },
    }
    layers = [diagonal, points]
    height = 340 + charts.legend_height(agreement.rates)
    return {
        "data": {"values": rows},
        "height": height,
        "encoding": {"x": x, "y": y},
        "layer": layers,
    }
