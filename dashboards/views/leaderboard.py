"""Every candidate of several campaigns, ordered by the starts that they shared."""

import streamlit as st

from dashboards import parts
from dashboards.library import Library, across_outline
from dashboards.links import choose, choose_pinned
from eva.results.imported import UNNAMED
from eva.results.wording import counted

EVERY = "*"

library = Library.current()
compared = [results for results in library.survey()[0] if results.kind.compared]
if blind := sum(results.hidden for results in compared):
    parts.show("note", text=f"Left out while blind: {counted(blind, 'campaign')}.")
if not (shown := [results for results in compared if not results.hidden]):
    parts.give_up("No campaign has a result to show yet.")

left, right = st.columns([3, 1])
with left:
    tasks = {task: task for results in shown for task in results.instructions}
    tasks |= {EVERY: "Every task"} if len(tasks) > 1 else {}
    task = choose_pinned("Campaigns with the task", "campaigns_of", tasks, resets=["name"])
shown = [results for results in shown if task in (EVERY, *results.instructions)]
with right:
    names = {results.campaign.name: results.campaign.name for results in shown}
    name = choose("Named", "name", {"": "anything"} | names)
chosen = tuple(results for results in reversed(shown) if name in ("", results.campaign.name))

if task == UNNAMED and len(chosen) > 1:
    parts.show("notice", text="These imports name no task, so they may have nothing in common.")
across, sections, colours = across_outline(chosen)
parts.show("note", text=across.about)
parts.show("verdict", results=across, colours=colours)
for section in sections:
    parts.draw(section, colours)
