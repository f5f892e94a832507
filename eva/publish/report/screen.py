"""A selection's screen, as a table and as charts: how each candidate did, and who left when."""

from collections.abc import Mapping
from typing import Any

from eva.publish.report.charts import GREY, Spec, number
from eva.publish.report.colours import COLOURS
from eva.publish.report.tables import TALLY, Cell, TextTable, formatted
from eva.results.curves import is_number
from eva.results.results import Results
from eva.results.selection import NO_VERDICT

TITLE = "Screen"
_FATES = {"the pick": COLOURS[0], "still in": COLOURS[1], "left": GREY}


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
    return formatted(TITLE, data, columns, note, words=2)


def charts(results: Results) -> dict[str, Spec]:
    """Against the training step, or else against the candidates' places in the design."""
    data = [row for row in results.tables[TITLE] if row["trials"]]
    by_step = all(is_number(row["step"]) for row in data)
    rows = [
        row
        | {
            "x": row["step"] if by_step else results.names.index(row["candidate"]) + 1,
            "fate": _fate(row),
            "rate": None if row["successes"] is None else row["successes"] / row["trials"],
        }
        for row in data
    ]
    x = number("x", "Training step" if by_step else "Candidate", format="~r", tickMinStep=1)
    if any(row["rate"] is not None for row in rows):
        height = number("rate", "Success in the screen", (0, 1), format=".0%")
    else:
        height = number("mean_reward", "Mean reward in the screen")
    fates = {fate: colour for fate, colour in _FATES.items() if fate in map(_fate, data)}
    colour = {
        "field": "fate",
        "scale": {"domain": list(fates), "range": list(fates.values())},
        "legend": {"orient": "bottom", "title": None},
    }
    tips = [{"field": key} for key in ("candidate", "trials", "successes", "left_at")]
    lasted = number("trials", "Blocks that it stayed in", tickMinStep=1) | {"scale": {"zero": True}}
    size = {"field": "trials", "type": "quantitative", "scale": {"range": [25, 260]}}

    def chart(mark: Spec, **more: Spec) -> Spec:
        encoding = {"x": x, "color": colour, "tooltip": tips, **more}
        return {"data": {"values": rows}, "height": 300, "mark": mark, "encoding": encoding}

    return {
        "screen": chart({"type": "circle", "opacity": 0.8}, y=height, size=size | {"legend": None}),
        "screen_stay": chart({"type": "bar"}, y=lasted | {"stack": None}),
    }


def _fate(row: Mapping[str, Any]) -> str:
    return "the pick" if row["selected"] else "left" if row["left_at"] else "still in"
