"""One trial: what ran, how well the loop kept time, who scored it, and where else it is kept."""

import json
from collections import Counter

import numpy as np
import streamlit as st

from dashboards import parts
from dashboards.library import Library
from dashboards.links import choose, steps
from dashboards.names import abridged
from dashboards.parts import show, titled_table
from dashboards.player import Take, choose_channel, play
from dashboards.recording import TrialStreams
from eva.design.locked import flatten
from eva.design.protocol_file import dump_protocol
from eva.publish.pointers import pointers
from eva.publish.report.charts import Spec, number
from eva.publish.report.formats import outcome, span, when
from eva.publish.report.provenance import judgement
from eva.publish.report.tables import TextTable, formatted
from eva.results.results import Results
from eva.store.ledger import Trial

MOST_POINTS = 600
FIGURES = {
    "latency_ms": ("Median latency (ms)", ".0f"),
    "max_latency_ms": ("Longest latency (ms)", ".0f"),
    "late_chunks": ("Late chunks", ".0f"),
    "starved_ticks": ("Starved ticks", ".0f"),
    "command_hz": ("Commands a second", ".1f"),
    "period_p99_ms": ("Period, 99th percentile (ms)", ".1f"),
    "seam_step_rad": ("Largest step at a seam ({unit})", ".3f"),
    "inner_step_rad": ("Largest step elsewhere ({unit})", ".3f"),
}


def facts(title: str, values: dict[str, object]) -> TextTable:
    rows = [{"Item": item, "Value": str(value)} for item, value in values.items() if value]
    return TextTable(title, rows, words=2)


def timing_charts(recording: TrialStreams, seconds: float, colour: str) -> list[Spec]:
    sent = recording.commands["time_s"].to_numpy()
    series = {
        "Chunk latency (ms)": [recording.chunks[c] for c in ("arrived_s", "latency_ms")],
        "Command period (ms)": [sent[1:], 1000 * np.diff(sent)],
    }
    specs = []
    for title, columns in series.items():
        if len(points := np.column_stack(columns)):
            # Of each stretch of a long trial, the slowest is what matters.
            stretches = np.array_split(points, min(len(points), MOST_POINTS))
            worst = [stretch[stretch[:, 1].argmax()].tolist() for stretch in stretches]
            top = 1.2 * points[:, 1].max() or 1
            encoding = {
                "x": number("s", "Seconds", (0, seconds)),
                "y": number("ms", title, (0, top)),
            }
            specs.append(
                {
                    "data": {"values": [{"s": s, "ms": ms} for s, ms in worst]},
                    "height": 240,
                    "mark": {"type": "circle", "color": colour, "opacity": 1, "tooltip": True},
                    "encoding": encoding,
                }
            )
    return specs


def quality(trial: Trial, recording: TrialStreams | None) -> TextTable:
    commands = recording.commands["clipped"].to_pylist() if recording else []
    limits = Counter(limit for clipped in commands for limit in clipped)
    values: dict[str, object] = {
        "Flags": ", ".join(trial.flags) or "none",
        "Cameras": " ".join(f"{name} {each.finding}." for name, each in trial.cameras.items()),
        "Started": f"{when(trial.started_at)}, with seed {trial.seed}",
        "Ending": f"{trial.ending} after {span(trial, trial.duration_s, '.2f')}",
        "Error": trial.error,
        "Commands that the guard clipped": ", ".join(f"{n} ({k})" for k, n in limits.items()),
        "Dropped frames": trial.metrics.get("dropped_frames"),
        "First help": trial.assisted_s is not None and f"at {trial.assisted_s:.2f} s",
        "Failure tag": trial.tag,
        "Note": trial.note,
    }
    return facts("Quality", values)


def history(trial: Trial) -> TextTable:
    rows = [{"When": when(event.at), "What": judgement(event)} for event in trial.history]
    note = f"As it stands: {outcome(trial)}."
    if not rows:
        note += " Nothing has changed since it ended."
    return TextTable("History of the score", rows, note, words=2)


def differences(results: Results, name: str) -> TextTable:
    """Every key in which the candidates are not all alike, with this one first."""
    candidates = results.design.candidates
    names = sorted(candidates, key=lambda other: other != name)
    configs = {other: dict(flatten(candidates[other].model_dump(mode="json"))) for other in names}
    rows = []
    for key in dict.fromkeys(key for config in configs.values() for key in config):
        cells = {
            other: json.dumps(config[key], ensure_ascii=False).strip('"') if key in config else "-"
            for other, config in configs.items()
        }
        if len(set(cells.values())) > 1 and not key.endswith("._target_"):
            rows.append({"Key": key, **cells})
    return TextTable("How the candidates differ", rows, words=1 + len(names))


def whereabouts(results: Results, trial: Trial) -> TextTable:
    found = pointers(results.campaign, trial.number)
    run, episode = found.mlflow_run, found.episode
    values: dict[str, object] = {
        "Folder": results.campaign.trial_path(trial.number),
        "MLflow run": f"{run} in {found.mlflow_uri}" if run else "none; eva sync makes it",
        "Dataset episode": "none" if episode is None else f"{episode} of {found.dataset}",
    }
    return facts("Where it is kept", values)


library = Library.current()
left, middle, right = st.columns([3, 4, 2], vertical_alignment="bottom")
with left:
    chosen = parts.choose_campaign(library)
results = parts.read(library, chosen)
parts.stop_if_hidden(results)
parts.stop_if_imported(results)
trials = {str(number): trial for number, trial in results.ledger.trials.items() if trial.ending}
if not trials:
    parts.give_up("No trial of this campaign has ended yet.")
with middle, st.container(horizontal=True, vertical_alignment="bottom", wrap=False):
    short = abridged(results.names)
    labels = {key: f"{key}: {short[t.candidate]}, {outcome(t)}" for key, t in trials.items()}
    key = choose("Trial", "trial", labels, resets=["t"])
    steps("trial", list(trials), key)
trial, colours = trials[key], library.colours(results)
take = Take(results, trial, colours[trial.candidate])
with right:
    channel = choose_channel([take])

show("about_trial", results=results, trial=trial, colours=colours)
bare = {"origin": "", "outcome": "", "marks": []}
play([take.tile(name) | bare | {"name": name} for name in take.cameras], [take.lane(channel)])
show("note", text=" ".join(results.origins))

show("heading", text="Latency and loop timing")
if take.recording:
    charts = timing_charts(take.recording, trial.duration_s, colours[trial.candidate])
    for place, spec in zip(st.columns(2, gap="large"), charts, strict=False):
        with place:
            parts.chart(spec)
columns = {
    label.format(unit=results.seam_unit): f"{{{name}:{spec}}}"
    for name, (label, spec) in FIGURES.items()
    if results.seam_unit or "{unit}" not in label
}
timing = {name: trial.metrics.get(name) for name in FIGURES}
parts.show_table(formatted("Timing", [timing], columns, words=0))
left, right = st.columns(2, gap="large")
with left:
    titled_table(quality(trial, take.recording))
with right:
    titled_table(history(trial))
titled_table(whereabouts(results, trial))
if (table := differences(results, trial.candidate)).rows:
    titled_table(table, colours)
with st.expander("The whole config"):
    design = results.design.dump()
    design["candidate"] = design.pop("candidates").get(trial.candidate)
    st.code(dump_protocol(dict(reversed(design.items()))), "yaml", height=500)
