"""One campaign: the verdict, and all that stands behind it."""

import streamlit as st

from dashboards import parts
from dashboards.library import Library, outline
from dashboards.links import link, one_page
from dashboards.names import abridged
from dashboards.parts import draw, show
from eva.diagnosis.explanation import explanation_of
from eva.publish.report.charts import Colours
from eva.publish.report.formats import outcome, span, when
from eva.publish.report.outline import Section, explained
from eva.publish.report.tables import TextTable
from eva.publish.report.weak_spots import HOW
from eva.results.results import Results
from eva.results.tables import Rows
from eva.store.ledger import FROM_COUNT

BLOCKS = 50


def numbers(results: Results) -> Rows:
    """A row of the download for each trial, voids included."""
    return [
        {
            "block": trial.block,
            "condition": trial.condition,
            "instruction": trial.instruction,
            "candidate": trial.candidate,
            "trial": trial.number,
            "started": trial.started_at if results.campaign.is_dated(trial) else None,
            "status": trial.status,
            "ending": trial.ending,
            "success": None if trial.success is None else int(trial.success),
            "score": trial.score,
            "reached": trial.credited,
            "milestones": len(trial.milestones),
            "reward": trial.metrics.get("total_reward"),
            "duration_s": None if not results.kind.recorded else trial.duration_s,
            "flags": " ".join(trial.flags),
        }
        for trial in results.ended
    ]


def draw_trials(results: Results, colours: Colours) -> list[TextTable]:
    """A grid of blocks or, for a session that has none, a list. A screen has its own table."""
    if blocks := results.ledger.blocks:
        table = TextTable("Every block", [], data=numbers(results))
        show("part", table=table)
        blocks = blocks[results.plan.screen_blocks :] or blocks
        blocks = blocks[one_page(len(blocks), BLOCKS, "page")]
        ran = {name for block in blocks for name in block.candidates}
        names = [name for name in dict.fromkeys(results.ranking + results.names) if name in ran]
        short = abridged(results.names)
        show("grid", results=results, blocks=blocks, names=names, colours=colours, short=short)
        with st.container(horizontal=True, horizontal_alignment="right"):
            parts.download(table)
        return [table]
    if trials := [trial for trial in results.ended if FROM_COUNT not in trial.flags]:
        rows = [
            {
                "Trial": str(trial.number),
                "Started": when(trial.started_at) if results.campaign.is_dated(trial) else "-",
                "Candidate": trial.candidate,
                "Instruction": trial.instruction,
                "Outcome": outcome(trial),
                "Flags": ", ".join(trial.flags),
                "Length": span(trial, trial.duration_s, ".1f"),
            }
            for trial in trials
        ]
        links = [link("trial", campaign=results.campaign.id, trial=t.number) for t in trials]
        table = TextTable("Trials", rows, words=6, data=numbers(results)).without_blanks()
        draw(Section(table), colours, links)
        return [table]
    return []


library = Library.current()
head, picker = st.columns([2, 1])
with picker:
    key = parts.choose_campaign(library)
results = parts.read(library, key)
with head:
    show("title", results=results)
parts.stop_if_hidden(results)
colours = library.colours(results)
show("verdict", results=results, colours=colours)

contents = st.empty()
sections, details = outline(results, tuple(colours.items()))
for section in sections[:1]:
    draw(section, colours)
drawn = [section.table for section in sections]
drawn[1:1] = draw_trials(results, colours)
with contents:  # and again once the recordings have been read, which can be slow
    show("contents", tables=drawn + details)
for section in sections[1:]:
    draw(section, colours)
for section in explained(results, colours):
    # Each kind of failure opens its example, at its moment.
    kinds = explanation_of(results).how if section.table.title == HOW else []
    examples = [group.typical for group in kinds]
    links = [link("trial", campaign=results.campaign.id, trial=n, t=s) for n, s in examples]
    draw(section, colours, links)
    drawn.append(section.table)
with contents:
    show("contents", tables=drawn + details)
for table in details:
    parts.titled_table(table, colours)
