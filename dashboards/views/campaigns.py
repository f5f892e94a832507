"""Every campaign of the store."""

import streamlit as st

from dashboards.library import Library
from dashboards.links import bound, choose, link
from dashboards.parts import hidden, keep_current, show, table
from eva.publish.results import Results
from eva.publish.sheets import Sheet
from eva.publish.wording import when

FILTERS = {"State": "Any state", "Rig": "Any rig", "Kind": "Any kind"}


def describe(results: Results) -> dict[str, str]:
    campaign, verdict = results.campaign, f"{results.headline}\n{results.success_leads}".strip()
    return {
        "Name": campaign.name,
        "Started": when(campaign.header["created"]),
        "Kind": campaign.kind,
        "Rig": results.rig,
        "Task": results.task,
        "State": results.state,
        "Progress": results.progress,
        "Verdict": "Hidden while it is blind." if hidden(results) else verdict,
    }


def versions() -> object:
    library = Library()
    return [(key, library.version(key)) for key in library.ids]


keep_current(versions)
whole, damaged = Library().survey()
rows = {results.campaign.id: describe(results) for results in whole}
search, *filters = st.columns([3, 1, 1, 1])
query = search.text_input(
    "Search",
    placeholder="a name, task, candidate or id",
    **bound("search", st.query_params.get("search", "")),
)
wanted = {}
for place, (column, anything) in zip(filters, FILTERS.items(), strict=True):
    with place:
        values = {value: value for value in sorted(row[column] for row in rows.values())}
        wanted[column] = choose(column, column.lower(), {"": anything} | values)

found = []
for results in whole:
    row, names = rows[results.campaign.id], [] if hidden(results) else results.names
    text = " ".join([results.campaign.id, *row.values(), *results.instructions, *names]).casefold()
    if all(word in text for word in str(query).casefold().split()) and all(
        value in ("", row[column]) for column, value in wanted.items()
    ):
        found.append(results.campaign.id)

note = f"{len(found)} of {len(rows)} match." if len(found) < len(rows) else ""
sheet = Sheet("Campaigns", [rows[key] for key in found], note, words=8)
table(sheet, links=[link("results", campaign=key) for key in found])
for problem in damaged.values():
    show("notice", text=problem)
