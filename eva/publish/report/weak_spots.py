"""A campaign's explanation, as the tables and charts that every view of it shows."""

from eva.diagnosis.explanation import EXPLORATORY, Explanation, WeakSpot
from eva.publish.report.charts import GREY, NAMES, Spec, name_lines, number
from eva.publish.report.tables import Cell, TextTable, formatted

WHERE, HOW, DEPENDS = "Where it fails", "How it fails", "What it depends on"
SEARCHED = (
    "The test allows for every place that was tried, so chance alone names one in at most 1 "
    "campaign of 20. The gap that is shown is wider than it would be on new trials."
)


def where(found: Explanation) -> TextTable:
    rows = [{"Finding": str(spot)} for spot in found.where]
    notes = [*found.notes, *([SEARCHED] if rows else []), EXPLORATORY]
    return TextTable(WHERE, rows, " ".join(notes))


def how(found: Explanation) -> TextTable:
    data = [
        {"candidate": group.candidate, "kind": group.kind, "meaning": group.meaning}
        | {"failures": len(group.moments), "in_successes": group.in_successes}
        | dict(zip(("trial", "at_s"), group.typical, strict=True))
        for group in found.how
    ]
    columns: dict[str, Cell] = {
        "Candidate": "{candidate}",
        "Kind": "{kind}",
        "Failures": "{failures}",
        "Also in successes": "{in_successes}",
        "Example": "trial {trial}, at {at_s:.1f} s",
    }
    meanings = {group.kind: group.meaning for group in found.how if group.meaning}
    told = [f"{kind[0].upper()}{kind[1:]}: {meaning}." for kind, meaning in meanings.items()]
    counted = "Each failure counts once, under its tag or else its earliest sign."
    note = " ".join([*told, counted, EXPLORATORY])
    return formatted(HOW, data, columns, note, words=2)


def depends(found: Explanation) -> TextTable:
    data = [
        {"candidate": each.candidate, "perturbation": each.perturbation, "verdict": each.verdict}
        | {"block": each.block, "blocks": each.clean_count.trials}
        | {"successes": each.perturbed_count.successes, "clean": each.clean_count.successes}
        for each in found.depends
    ]
    columns: dict[str, Cell] = {
        "Candidate": "{candidate}",
        "Beside the clean run": lambda row: (
            f"{row['verdict']}, at block {row['block']}" if row["block"] else row["verdict"]
        ),
        "Successes": "{successes} of {blocks}",
        "Clean": "{clean} of {blocks}",
    }
    note = "These are the campaign's own verdicts. Not separated does not mean unaffected."
    return formatted(DEPENDS, data, columns, note, words=2)


def tables_of(found: Explanation) -> list[TextTable]:
    """Those that have something to say, in a report."""
    tables = [where(found), how(found), depends(found)]
    return [table for table in tables if table.rows]


def profile(spot: WeakSpot, colour: str) -> Spec:
    """The success rate along the value, with the weak spot in the candidate's colour."""
    rows = [
        {"part": part.label, "rate": part.count.successes / part.count.trials}
        | {"count": str(part.count), "weak": part.weak}
        for part in spot.profile
    ]
    shade = {"condition": {"test": "datum.weak", "value": colour}, "value": GREY}
    text = {"type": "text", "align": "left", "dx": 5, "fontSize": 13}
    return {
        "data": {"values": rows},
        "height": 70 + (20 + 16 * name_lines(part.label for part in spot.profile)) * len(rows),
        "encoding": {
            "y": {"field": "part", "type": "nominal", "sort": None, "title": None, "axis": NAMES},
            "x": number("rate", "Success rate", (0, 1), format=".0%"),
        },
        "layer": [
            {"mark": {"type": "bar", "height": 16}, "encoding": {"color": shade}},
            {"mark": text, "encoding": {"text": {"field": "count"}, "color": shade}},
        ],
    }
