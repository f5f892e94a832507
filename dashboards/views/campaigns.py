"""Every campaign of the store."""

from functools import partial

import streamlit as st

from dashboards.library import Library
from dashboards.links import bound, choose, go, link
from dashboards.parts import show, show_table
from eva.publish.report.formats import when
from eva.publish.report.tables import TextTable
from eva.results.results import Results

FILTERS = {"State": "Any state", "Rig": "Any rig", "Kind": "Any kind"}


def common_tags(results: Results) -> str:
    """Those that every candidate has, which tell the campaigns of one training run apart."""
    every = [candidate.tags.items() for candidate in results.design.candidates.values()]
    common = [tag for first in every[:1] for tag in first if all(tag in own for own in every)]
    return ", ".join(f"{name}={value}" for name, value in common)


def describe(results: Results) -> dict[str, str]:
    campaign, verdict = results.campaign, "Hidden while it is blind."
    if not results.hidden:
        verdict = f"{results.decision}\n{' '.join(results.reservations)}".strip()
    return {
        "Name": library.label(campaign),
        "Started": when(campaign.header["created"]),
        "Kind": campaign.kind,
        "Rig": results.rig,
        "Task": f"{results.task}\n{common_tags(results)}".strip(),
        "State": results.state,
        "Progress": results.progress,
        "Verdict": verdict,
    }


def matches(results: Results, row: dict[str, str], query: str) -> bool:
    names = [] if results.hidden else results.names
    text = " ".join([results.campaign.id, *row.values(), *results.instructions, *names])
    return all(word in text.casefold() for word in query.casefold().split())


def numbers(results: Results, row: dict[str, str]) -> dict[str, object]:
    """A row of the download."""
    campaign = results.campaign
    return {
        "campaign": campaign.id,
        "name": campaign.name,
        "started": campaign.header["created"],
        "kind": campaign.kind,
        "rig": results.rig,
        "task": results.task,
        "state": row["State"],
        "trials": results.trial_count,
        "blocks": results.block_count,
        "budget": results.plan.budget if results.kind.compared else None,
        "verdict": row["Verdict"],
    }


library = Library.current()
whole, damaged = library.survey()
rows = {results: describe(results) for results in whole}
search, *filters = st.columns([3, 1, 1, 1])
query = st.query_params.get("search", "")
changes = bound("search", query, partial(go, "search"))
search.text_input("Search", query, placeholder="a name, task, candidate or id", **changes)
wanted = {}
for place, (column, anything) in zip(filters, FILTERS.items(), strict=True):
    with place:
        values = {value: value for value in sorted(row[column] for row in rows.values())}
        wanted[column] = choose(column, column.lower(), {"": anything} | values)

found = [
    results
    for results, row in rows.items()
    if matches(results, row, query)
    and all(value in ("", row[column]) for column, value in wanted.items())
]
notes = [f"{len(found)} of {len(rows)} match."] if len(found) < len(rows) else []
notes += dict.fromkeys(text for r in found if not r.hidden for text in r.policy_caveats)
data = [numbers(results, rows[results]) for results in found]
table = TextTable(
    "Campaigns", [rows[results] for results in found], " ".join(notes), words=8, data=data
)
show_table(table, links=[link("results", campaign=results.campaign.id) for results in found])
for problem in damaged:
    show("notice", text=problem)
