"""A selection's screen, as a table and as charts: how each candidate did, and who left when."""

from collections.abc import Mapping
from typing import Any

from eva.publish.report.charts import GREY, MOST_GROUPS, NAMES, Colours, Spec, name_lines, number
from eva.publish.report.colours import COLOURS
from eva.publish.report.tables import TALLY, Cell, TextTable, formatted
from eva.results.curves import is_number
from eva.results.results import Results
from eva.results.selection import NO_VERDICT

TITLE = "Screen"


def table(results: Results) -> TextTable:
    data = results.tables[TITLE]

    def fate(row: Mapping[str, Any]) -> str:
        return f"left after block {row['left_at']}" if row["left_at"] else _fate(row)

    columns: dict[str, Cell] = {"Candidate": "{candidate}", "Fate": fate, "Trials": "{trials}"}
    columns |= {"Step": "{step}", "Success": TALLY, "Score": "{mean_score:.2f}"}
    columns["Reward"] = "{mean_reward:.4g}"
    if any(row["successes"] is not None for row in data):
        del columns["Trials"]
    if any(row["voids"] for row in data):
        columns["Voids"] = "{voids}"
    note = f"{NO_VERDICT} These figures flatter those who stayed, and wrong those who left early."
    if results.plan.endpoint == "progress_then_time":
        note += " Between equal success rates, progress and speed decided."
    return formatted(TITLE, data, columns, note, words=2)


def charts(results: Results, colours: Colours) -> dict[str, Spec]:
    """Against the training step, or else by name."""
    rows = [
        row
        | {
            "fate": _fate(row),
            "rate": None if row["successes"] is None else row["successes"] / row["trials"],
        }
        for row in results.tables[TITLE]
        if row["trials"]
    ]
    if all(is_number(row["step"]) for row in rows):
        along, across, height = "x", "y", 300
        place = number("step", "Training step", format="~r", tickMinStep=1)
    else:
        title = f"The {MOST_GROUPS} that lasted longest" if len(rows) > MOST_GROUPS else None
        rows = rows[:MOST_GROUPS]
        names = [name for name in results.names if any(row["candidate"] == name for row in rows)]
        along, across, height = "y", "x", 100 + (8 + 16 * name_lines(names)) * len(names)
        place = {"field": "candidate", "type": "nominal", "sort": names, "title": title}
        place["axis"] = NAMES
    if any(row["rate"] is not None for row in rows):
        value = number("rate", "Success in the screen", (0, 1), format=".0%")
    else:
        value = number("mean_reward", "Mean reward in the screen")
    own = colours.get(results.selected or "", GREY)
    fates = {"the pick": COLOURS[0] if own == GREY else own, "still in": COLOURS[1], "left": GREY}
    fates = {fate: colour for fate, colour in fates.items() if fate in map(_fate, rows)}
    colour = {
        "field": "fate",
        "scale": {"domain": list(fates), "range": list(fates.values())},
        "legend": {"orient": "bottom", "title": None},
    }
    tips = [{"field": key} for key in ("candidate", "trials", "successes", "left_at")]
    lasted = number("trials", "Blocks that it stayed in", tickMinStep=1) | {"scale": {"zero": True}}
    size = {"field": "trials", "type": "quantitative", "scale": {"range": [25, 260]}}

    def chart(mark: Spec, value: Spec, **more: Spec) -> Spec:
        encoding = {along: place, across: value, "color": colour, "tooltip": tips, **more}
        return {"data": {"values": rows}, "height": height, "mark": mark, "encoding": encoding}

    return {
        "screen": chart({"type": "circle", "opacity": 0.8}, value, size=size | {"legend": None}),
        "screen_stay": chart({"type": "bar"}, lasted | {"stack": None}),
    }


def _fate(row: Mapping[str, Any]) -> str:
    return "the pick" if row["selected"] else "left" if row["left_at"] else "still in"
