"""One task across campaigns and checkpoints."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

import streamlit as st

from dashboards import parts
from dashboards.library import Library
from dashboards.links import choose, choose_pinned, link
from eva.publish.report import charts
from eva.publish.report.charts import Colours, Spec, by_candidate, number
from eva.publish.report.colours import apart
from eva.publish.report.formats import when
from eva.publish.report.tables import SUCCESS, Cell, curves, formatted
from eva.results.curves import curve
from eva.results.entrants import weights_names
from eva.results.figures import Figures
from eva.results.imported import UNNAMED
from eva.results.results import Results
from eva.results.rig_changes import RigChange, rig_changes
from eva.results.setups import Setup, by_setup, labels
from eva.results.wording import counted
from eva.stats.descriptive import mean_interval
from eva.store.weights import described, weights_ids

CHARTED = 30
CHANGE_COLOUR = "#b3541e"
UNPAIRED = (
    "Unpaired: these campaigns ran at different times, on different scenes. A change may come "
    "from the rig or the room. For a verdict, run the candidates in one campaign."
)
MEDIAN = "The median time to success is shown only where half of the trials succeeded."
# These count a failure as the time limit, so a campaign with a short limit would look quick.
BY_TIME_LIMIT = ("mean_time_s", "mean_steps", "successes_per_hour")
COLUMNS: dict[str, Cell] = {
    "Campaign": "{name}",
    "Started": lambda row: when(row["started"]) if row["started"] else "-",
    "Candidate": "{candidate}",
    "Weights": lambda row: described(row["weights"], known_as) or str(row["checkpoint"]),
    **SUCCESS,
    "Score": "{mean_score:.2f}",
    "Reward": "{mean_reward:.4g}",
    "Median time (s)": "{median_time_s:.1f}",
    "Time limit (s)": "{time_limit_s:g}",
    "Median steps": "{median_steps:g}",
    "Step limit": "{step_limit:.0f}",
}


def by_rig(results: Results, task: str) -> dict[Setup, list[Figures]]:
    """Its figures on one task. An import that names no task shares a chart with no other."""
    found = by_setup(results, task)
    if task != UNNAMED:
        return found
    return {replace(setup, campaign=results.campaign.id): each for setup, each in found.items()}


def started(results: Results) -> str | None:
    """An import began when its sheet says, if that does."""
    if results.kind.recorded:
        return str(results.campaign.header["created"])
    return min(
        (each.started_at for each in results.ended if results.campaign.is_dated(each)), default=None
    )


def place_of(results: Results) -> str:
    began = started(results)
    return f"{when(began) if began else 'no date'} {results.campaign.id}"


def height(figures: Figures) -> dict[str, float | None]:
    if figures.has_success:
        (low, high), value = figures.success_interval, figures.success_rate
        return {"rate": value, "low": low, "high": high}
    ends = mean_interval(figures.rewards) or (None, None)
    return {"reward": figures.mean_reward, "low": ends[0], "high": ends[1]}


def timeline(
    campaigns: dict[Results, list[Figures]], colours: Colours, changes: list[RigChange]
) -> Spec:
    """Oldest first. A campaign's candidates stand side by side."""
    changed = {change.campaign.id: change.text for change in reversed(changes)}
    rows = [
        {
            "campaign": place_of(results),
            "change": changed.get(results.campaign.id),
            "name": results.campaign.name,
            "rig": results.rig,
            "candidate": figures.name,
            "offset": (place - (len(all_figures) - 1) / 2) / max(len(all_figures), 4),
            **height(figures),
            "trials": len(figures.trials),
        }
        for results, all_figures in reversed(campaigns.items())
        for place, figures in enumerate(sorted(all_figures, key=lambda each: each.name))
    ]
    if "rate" in rows[0]:
        rate = number("rate", "Success rate, with its 95% interval", (0, 1), format=".0%")
    else:
        rate = number("reward", "Mean reward, with its 95% interval", format=".4~g")
    axis = {"labelAngle": 0, "labelExpr": "slice(split(datum.label, ' '), 0, 2)"}
    tips: list[Any] = [{"field": field} for field in ("name", "rig", "candidate", "trials")]
    return {
        "data": {"values": rows},
        "height": 340,
        "encoding": {
            "x": {
                "field": "campaign",
                "title": "Campaign, by its start (UTC)",
                "scale": {"type": "band", "domain": list({row["campaign"]: 1 for row in rows})},
                "axis": axis | {"labelOverlap": "greedy"},
            },
            "xOffset": {"field": "offset", "type": "quantitative", "scale": {"domain": [-1, 1]}},
            "color": by_candidate(colours, legend=False),
            "tooltip": [*tips, {"field": rate["field"], "format": rate["axis"]["format"]}],
        },
        "layer": [
            *(change_marks() if changed else ()),
            {
                "mark": {"type": "rule", "strokeWidth": 3, "opacity": 0.6},
                "encoding": {"y": rate | {"field": "low"}, "y2": {"field": "high"}},
            },
            {"mark": {"type": "circle", "size": 110, "opacity": 1}, "encoding": {"y": rate}},
        ],
    }


def change_marks() -> list[Spec]:
    """A dashed line, with its label, at the left of each campaign in which the rig changed."""
    shared = {
        "transform": [{"filter": "datum.change"}, {"calculate": "-1", "as": "offset"}],
        "encoding": {"color": {"value": CHANGE_COLOUR}, "tooltip": {"field": "change"}},
    }
    label = {"type": "text", "text": "Rig changed", "align": "left", "dx": 4, "y": -8}
    return [shared | {"mark": mark} for mark in ({"type": "rule", "strokeDash": [4, 4]}, label)]


def describe(results: Results, figures: Figures) -> dict[str, Any]:
    candidate = results.design.candidates[figures.name]
    named = filter(None, map(candidate.policy.get, ("label", "address", "path", "function")))
    limit_s, rate_hz = max(trial.time_limit_s for trial in figures.trials), figures.nominal_hz
    return {
        "campaign": results.campaign.id,
        "name": library.label(results.campaign),
        "started": started(results),
        "weights": weights_ids(results.campaign).get(figures.name),
        "candidate": figures.name,
        "checkpoint": next(named, candidate.options["policy"]),
        **{key: value for key, value in figures.summary().items() if key not in BY_TIME_LIMIT},
        "time_limit_s": None if rate_hz else limit_s or None,
        "step_limit": rate_hz and limit_s * rate_hz,
    }


def show_changes(changes: list[RigChange]) -> None:
    """Newest first."""
    data = [
        {"campaign": each.campaign.id, "name": library.label(each.campaign)}
        | {"started": each.campaign.header["created"], "trial": each.trial, "change": each.text}
        for each in reversed(changes)
    ]
    columns = {key: COLUMNS[key] for key in ("Campaign", "Started")}
    columns |= {"From trial": "{trial}", "Change": "{change}"}
    note = f"Among the newest {CHARTED} campaigns." if len(campaigns) > CHARTED else ""
    if data:
        parts.titled_table(formatted("Where the rig changed", data, columns, note, words=4))


library = Library.current()
scheduled = [results for results in library.survey()[0] if results.kind.compared]
by_task = defaultdict(list)
for results in scheduled:
    if not results.hidden:
        for instruction in {t.task: 1 for f in results.candidates for t in f.trials}:
            by_task[instruction].append(results)
if blind := sum(results.hidden for results in scheduled):
    parts.show("note", text=f"Left out while blind: {counted(blind, 'campaign')}.")
if not by_task:
    parts.give_up("No campaign has a result to show yet.")

left, right, last = st.columns([2, 2, 1])
with left:
    task = choose_pinned("Task", "task", {task: task for task in by_task}, resets=["rig", "tag"])
with right:
    dated = sorted(by_task[task], key=lambda each: started(each) or "", reverse=True)
    placed = {results: by_rig(results, task) for results in dated}
    rigs = {
        label: rig for rig, label in labels(r for each in placed.values() for r in each).items()
    }
    rig = rigs[choose_pinned("Rig", "rig", {label: label for label in rigs}, resets=["tag"])]
campaigns = {results: found[rig] for results, found in placed.items() if rig in found}
known_as: dict[str, str] = weights_names([results.campaign for results in campaigns])
colours = apart({name: c for results in campaigns for name, c in library.colours(results).items()})

tagged = [entry for results in reversed(campaigns) for entry in results.tagged(task)]
plotted = (tags for figures, tags, _ in tagged if figures.has_success or figures.rewards)
tag_names = {name: name for tags in plotted for name in tags}
with last:
    tag = choose("Plot against", "tag", {"": "time"} | tag_names)

if len(campaigns) > 1:
    parts.show("notice", text=UNPAIRED)
changes = rig_changes([results.campaign for results in campaigns][:CHARTED][::-1])
caveats = list(dict.fromkeys(text for results in campaigns for text in results.origins))
if tag:
    points = curve(tagged, tag)
    parts.chart(charts.curve(points, colours))
    table = curves(points)
    named = {results.campaign.id: library.label(results.campaign) for results in campaigns}
    rows = [{"Campaign": named[p["campaign"]]} | r for p, r in zip(points, table.rows, strict=True)]
    note = " ".join(filter(None, [table.note, *caveats]))
    links = [link("results", campaign=point["campaign"]) for point in points]
    parts.show_table(replace(table, rows=rows, note=note, words=table.words + 1), colours, links)
    show_changes(changes)
    st.stop()
newest = dict(list(campaigns.items())[:CHARTED])
drawn = {results: [f for f in each if f.has_success] for results, each in newest.items()}
if not any(drawn.values()):
    drawn = {results: [f for f in each if f.rewards] for results, each in newest.items()}
if rated := {figures.name: colours[figures.name] for each in drawn.values() for figures in each}:
    parts.chart(timeline(drawn, rated, changes))
    parts.show("legend", colours=rated)  # the chart's own would crowd it out on a small screen
entries = [(results, figures) for results, each in campaigns.items() for figures in each]
notes = [f"The chart shows the newest {CHARTED} campaigns."] if len(campaigns) > CHARTED else []
data = [describe(*entry) for entry in entries]
if any((row["time_limit_s"] or row["step_limit"]) and "success_rate" in row for row in data):
    notes.append(MEDIAN)
notes += caveats
table = formatted("History", data, COLUMNS, " ".join(notes), words=4)
parts.show_table(table, colours, [link("results", campaign=r.campaign.id) for r, _ in entries])
show_changes(changes)
