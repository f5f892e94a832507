"""The charts of the report and the dashboard, as Vega-Lite. Users' text is only ever data."""

import math
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import cycle
from typing import Any

import numpy as np

from eva.core.text import printable
from eva.publish.report.colours import COLOURS
from eva.publish.report.tables import SMOOTHNESS
from eva.results.curves import is_number
from eva.results.figures import Contest
from eva.results.results import Results
from eva.results.tables import Rows

type Spec = dict[str, Any]
type Colours = Mapping[str, str]

GREY = "#8c8c8c"
LEGEND_WIDTH = 60  # characters
LINE = 22  # characters of a name, which is wrapped and never cut: names often differ at the end
WIDE = r"[\u1100-\u115f\u2e80-\uffff]"  # Japanese letters and the like, of which a line holds half
_LINE = f"(test(regexp('{WIDE}'), datum.label) ? {LINE // 2} : {LINE})"
_BREAK = "(.{1,N})(?: |$)|(.{N})"  # at a space, if the line has one
_LINES = f"regexp(replace('{_BREAK}', regexp('N', 'g'), {_LINE}), 'gu')"
WRAPPED = f"split(trim(replace(datum.label, {_LINES}, '$1$2\\n')), '\\n')"
NAMES = {  # of an axis at the left, each centred on its row
    "labelExpr": WRAPPED,
    "labelLimit": 0,
    "labelOffset": {"expr": f"-8 * (length({WRAPPED}) - 1)"},
}
MOST_GROUPS = 40  # of one chart
MOST_POINTS = 100  # of one line
DASHES = ([1, 0], [8, 3], [3, 3], [8, 3, 2, 3])  # lines differ by more than their colour
FITTED: Spec = {
    "autosize": {"type": "fit", "contains": "padding"},
    "padding": dict.fromkeys(("left", "right", "top", "bottom"), 6),
    "config": {
        "view": {"stroke": None},
        "axis": {"domain": False, "ticks": False, "gridColor": GREY, "gridOpacity": 0.25}
        | {"labelFontSize": 13, "labelPadding": 8, "labelFlush": False}
        | {"titleFontSize": 13, "titlePadding": 8, "titleFontWeight": "normal"},
        "legend": {
            "labelFontSize": 13,
            "labelLimit": 420,
            "symbolOpacity": 1,
            "columnPadding": 20,
            "offset": 12,
            "padding": 0,
        },
    },
}


def sized(spec: Spec, width: int) -> Spec:
    """For vl-convert, which a character that XML forbids would make abort the process."""

    def drawable(value: Any, key: str = "") -> Any:
        if isinstance(value, dict):
            return {key: drawable(item, key) for key, item in value.items()}
        if isinstance(value, list):
            return [drawable(item) for item in value]
        if key == "columns":  # of a legend
            return max(1, min(value, value * width // 480))
        return printable(value) if isinstance(value, str) else value

    return {**drawable(spec | FITTED), "width": width}


def number(field: str, title: str | None, domain: Sequence[float] = (), **axis: Any) -> Spec:
    """A quantitative channel."""
    scale = {"domain": list(domain), "nice": False} if domain else {"zero": False, "padding": 12}
    return {
        "field": field,
        "type": "quantitative",
        "title": title,
        "scale": scale,
        "axis": {"tickCount": 5, **axis},
    }


def by_candidate(colours: Colours, *, legend: bool = True) -> Spec:
    style = {"orient": "bottom", "title": None, "columns": _columns(colours), "labelExpr": WRAPPED}
    return {
        "field": "candidate",
        "scale": {"domain": list(colours), "range": list(colours.values())},
        "legend": style if legend else None,
    }


def tooltip(spec: str, *numbers: str) -> list[Spec]:
    return [{"field": "candidate"}, *({"field": field, "format": spec} for field in numbers)]


def success(results: Results, colours: Colours) -> Spec:
    spans = _spans(results, ("success_low", "success_rate", "success_high"))
    axis = number("value", "Success rate, with its 95% interval", (0, 1), format=".0%")
    return intervals(spans, axis, colours)


def score(results: Results, colours: Colours) -> Spec:
    spans = _spans(results, ("score_low", "mean_score", "score_high"))
    axis = number("value", "Mean score, with its 95% band", (0, 1), format=".2~f")
    return intervals(spans, axis, colours)


def smoothness(results: Results, colours: Colours) -> dict[str, Spec]:
    charts = {}
    for key, label in SMOOTHNESS.items():
        if spans := {f.name: found for f in results.candidates if (found := f.quartiles(key))}:
            axis = number("value", None, format=".2~f")
            axis["title"] = [label, "median and quartiles"]  # in one line it is wider than a phone
            charts[key] = intervals(spans, axis, colours)
    return charts


def band(pair: Contest, colours: Colours, blocks: tuple[int, int], bar: float = 0) -> Spec:
    """The first candidate's lead, block by block. The verdict comes as the band leaves `bar`."""
    means = pair.means
    rows = [{"block": pair.blocks[0] - 1, "low": -1.0, "high": 1.0}] + [
        {
            "block": pair.blocks[i],
            "low": pair.bands[i, 0],
            "high": pair.bands[i, 1],
            "lead": means[i],
        }
        for i in _thinned(len(means))
    ]
    favoured = pair.first if pair.gate == "pass" else pair.winner
    colour = colours[favoured] if favoured else GREY
    ticks = {"values": [-1, -0.5, 0, 0.5, 1], "labelExpr": "format(100 * datum.value, 'd')"}
    lead = number("lead", "Lead, in points", (-1, 1), **ticks)
    x = number("block", "Block", blocks, tickMinStep=1, format="d", grid=False)
    layers = [
        {
            "mark": {"type": "area", "color": colour, "opacity": 0.3},
            "encoding": {"x": x, "y": lead | {"field": "low"}, "y2": {"field": "high"}},
        },
        {
            "transform": [{"filter": {"field": "lead", "valid": True}}],
            "mark": {"type": "line", "color": colour, "tooltip": True},
            "encoding": {"x": x, "y": lead},
        },
        _rule("y", lead, bar),
    ]
    if pair.gate:
        label = {"type": "text", "align": "left", "x": 4, "dy": 10, "fontSize": 13}
        label |= {"color": "#757575", "fontWeight": "bold"}
        text = f"margin: {100 * bar or 0:.3g} points"
        layers.append(_rule("y", lead, bar) | {"mark": label | {"text": text}})
    if pair.block:
        layers.append(_rule("x", x, pair.block, strokeDash=[4, 3]))
    return {"data": {"values": rows}, "height": 190, "layer": layers}


def grouped(rows: Rows, key: str, axis: Spec, colours: Colours) -> Spec:
    """Each candidate's value, and its range if it has one, for each task or each milestone."""
    labels = list(dict.fromkeys(row[key] for row in rows))[:MOST_GROUPS]
    title = f"The first {MOST_GROUPS}" if rows[-1][key] not in labels else None
    rows = [{"low": None, "high": None} | row for row in rows if row[key] in labels]
    row_height = max(14 * len(colours), 16 * name_lines(labels)) + 16
    spec = _ranges(rows, axis, colours, size=60)
    spec["encoding"] |= {
        "y": {"field": key, "type": "nominal", "sort": labels, "title": title, "axis": NAMES}
        | {"scale": {"paddingInner": 0.4, "paddingOuter": 0.2}},
        "yOffset": {"field": "candidate", "sort": list(colours)},
        "color": by_candidate(colours),
    }
    return spec | {"height": 75 + legend_height(colours) + row_height * len(labels)}


def time_to_success(results: Results, colours: Colours) -> Spec:
    end_s = max(t.time_limit_s for figures in results.candidates for t in figures.trials)
    rate_hz = next((each.nominal_hz for each in results.candidates if each.nominal_hz), None)
    unit, scale = ("steps", rate_hz) if rate_hz else ("seconds", 1)
    rows = []
    for figures in results.candidates:
        if time := figures.time:
            steps = [(0, 0), *((time.times_s[i], time.share[i]) for i in _thinned(len(time.share)))]
            steps.append((end_s, steps[-1][1]))
            rows += [{"candidate": figures.name, unit: x * scale, "done": y} for x, y in steps]
    colour = by_candidate(colours)
    dashes = {"domain": list(colours), "range": list(DASHES)}
    return {
        "data": {"values": rows},
        "height": 260 + legend_height(colours),
        "mark": {"type": "line", "interpolate": "step-after", "strokeWidth": 2.5},
        "encoding": {
            "x": number(unit, unit.title(), (0, end_s * scale)),
            "y": number("done", "Trials that had succeeded", (0, 1), format=".0%"),
            "color": colour,
            "strokeDash": colour | {"scale": dashes},
            "tooltip": tooltip(".2f", unit, "done"),
        },
    }


def curve(rows: Rows, colours: Colours) -> Spec:
    """Success or reward against one tag, from the rows that `eva.results.curves` gives."""
    tag, numeric = rows[0]["tag"], all(is_number(row["value"]) for row in rows)
    whole = all(isinstance(row["value"], int) for row in rows)
    x = (
        number("value", tag, format="~r", tickMinStep=int(whole))
        if numeric
        else {"field": "value", "sort": None, "title": tag}
    )
    if "rate" in rows[0]:
        y = number("rate", "Success rate, with its 95% interval", (0, 1), format=".0%")
        digits = ".0%"
    else:
        y = number("mean_reward", "Mean reward, with its 95% interval")
        digits = ".4~g"
    names = list(dict.fromkeys(row["series"] for row in rows))
    spare = cycle(
        [colour for colour in COLOURS if colour not in map(colours.get, names)] or COLOURS
    )
    scale = {"domain": names, "range": [colours.get(name) or next(spare) for name in names]}
    series: Spec = {"field": "series", "scale": scale, "legend": None}
    if len(names) > 1:
        series["legend"] = by_candidate(dict.fromkeys(names, ""))["legend"]
    layers: list[Spec] = [
        {
            "mark": {"type": "rule", "strokeWidth": 3, "opacity": 0.5},
            "encoding": {"y": y | {"field": "low"}, "y2": {"field": "high"}},
        },
        {"mark": {"type": "circle", "size": 110, "opacity": 1}, "encoding": {"y": y}},
    ]
    if numeric:
        layers.append(
            {
                "mark": "line",
                "encoding": {"y": y | {"aggregate": "mean"}},
                "transform": [{"filter": "datum.joined"}],
            }
        )
    tips = [*tooltip(digits, y["field"], "low", "high"), {"field": "value"}]
    for layer in layers[:2]:
        layer["encoding"]["tooltip"] = tips
    return {
        "data": {"values": rows},
        "height": 320 + (legend_height(names) if len(names) > 1 else 0),
        "encoding": {"x": x, "color": series},
        "layer": layers,
    }


def _spans(results: Results, keys: Sequence[str]) -> dict[str, list[float]]:
    rows = (row for row in results.tables["Candidates"] if keys[0] in row)
    return {row["name"]: [row[key] for key in keys] for row in rows}


def intervals(spans: Mapping[str, Sequence[float | None]], axis: Spec, colours: Colours) -> Spec:
    rows = [
        {"candidate": name, "low": low, "value": value, "high": high}
        for name, (low, value, high) in spans.items()
    ]
    spec = _ranges(rows, axis, colours, size=130)
    spec["encoding"]["y"] = {"field": "candidate", "sort": None, "title": None, "axis": NAMES}
    return spec | {"height": 75 + (12 + 16 * name_lines(spans)) * len(rows)}


def name_lines(names: Iterable[str]) -> int:
    """How many lines the longest takes."""
    breaks = ((_BREAK.replace("N", str(LINE // _breadth(name))), name) for name in names)
    return max((len(re.findall(pattern, name)) for pattern, name in breaks), default=1)


def legend_height(names: Collection[str]) -> int:
    """A chart's height includes its legend, which would otherwise crowd the plot out."""
    return 20 + (4 + 16 * name_lines(names)) * math.ceil(len(names) / max(_columns(names) // 2, 1))


def _columns(names: Iterable[str]) -> int:
    return min(4, max(1, LEGEND_WIDTH // max(len(name) * _breadth(name) or 1 for name in names)))


def _breadth(name: str) -> int:
    return 2 if re.search(WIDE, name) else 1


def _ranges(rows: Rows, axis: Spec, colours: Colours, size: int) -> Spec:
    return {
        "data": {"values": rows},
        "encoding": {
            "color": by_candidate(colours, legend=False),
            "tooltip": tooltip(axis["axis"]["format"], axis["field"], "low", "high"),
        },
        "layer": [
            {
                "mark": {"type": "rule", "strokeWidth": 3, "opacity": 0.6},
                "encoding": {"x": axis | {"field": "low"}, "x2": {"field": "high"}},
            },
            {"mark": {"type": "circle", "size": size, "opacity": 1}, "encoding": {"x": axis}},
        ],
    }


def _rule(channel: str, axis: Spec, at: float, **style: Any) -> Spec:
    return {
        "data": {"values": [{axis["field"]: at}]},
        "mark": {"type": "rule", "color": GREY, "strokeWidth": 1.5, **style},
        "encoding": {channel: axis},
    }


def _thinned(length: int) -> list[int]:
    """Evenly spread indices, with the first and the last."""
    indices: list[int] = np.linspace(0, length - 1, min(length, MOST_POINTS), dtype=int).tolist()
    return indices
