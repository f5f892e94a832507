"""What several pages show.

Streamlit's own text elements read Markdown, in which a picture is a request to any host. So users'
text reaches a page only through the templates, which escape it, or as a select box's option.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NoReturn

import streamlit as st
from jinja2 import ChoiceLoader, FileSystemLoader

from dashboards.library import Library
from dashboards.links import choose, link, one_page, pin
from eva.core.errors import StoreError
from eva.publish.report.charts import FITTED, Colours, Spec
from eva.publish.report.formats import outcome
from eva.publish.report.outline import TEMPLATES
from eva.publish.report.tables import TextTable
from eva.results.results import Results

ASSETS = Path(__file__).with_name("assets")
POLL_S = 5
ROWS = 30
OF_A_CAMPAIGN = ("block", "trial", "page", "joint", "camera", "t")

assert TEMPLATES.loader
_templates = TEMPLATES.overlay(loader=ChoiceLoader([FileSystemLoader(ASSETS), TEMPLATES.loader]))
_macros = _templates.get_template("page.html").make_module({"link": link, "outcome": outcome})
STYLE = _templates.get_template("page.css").render()


def show(macro: str, **values: Any) -> None:
    """One of the macros of page.html."""
    st.html(f'<div class="eva">{getattr(_macros, macro)(**values)}</div>')


def give_up(reason: str) -> NoReturn:
    show("notice", text=reason)
    st.stop()


def show_table(table: TextTable, colours: Colours | None = None, links: Sequence[str] = ()) -> None:
    """A page of its rows, and all of them as CSV. Each link is opened by its row's first cell."""
    name = table.title.lower().replace(" ", "-")
    with st.container(gap=None):
        body = st.container()
        with st.container(horizontal=True, horizontal_alignment="right"):
            part = one_page(len(table.rows), ROWS, f"{name}-page")
            if table.rows:
                st.download_button(
                    "CSV",
                    table.csv,
                    f"{name}.csv",
                    "text/csv",
                    key=f"csv.{name}",
                    on_click="ignore",
                    type="tertiary",
                    icon=":material/download:",
                )
    with body:
        page = replace(table, rows=table.rows[part])
        show("table", table=page, colours=colours or {}, links=links[part])


def titled_table(table: TextTable, colours: Colours | None = None) -> None:
    show("heading", text=table.title)
    show_table(table, colours)


def chart(spec: Spec) -> None:
    st.vega_lite_chart(spec=spec | FITTED)


def choose_campaign(library: Library) -> str:
    """The one in the address, else the one last looked at, else the newest."""
    last = st.session_state.get("campaign")
    key = choose("Campaign", "campaign", library.titles, last, OF_A_CAMPAIGN)
    st.session_state["campaign"] = key
    pin("campaign", key)
    return key


def read(library: Library, key: str) -> Results:
    try:
        return library.results(key)
    except StoreError as error:
        give_up(str(error))


def hidden(results: Results) -> bool:
    """Asking lasts for this visit only, so a link never unblinds the person who gets it."""
    return results.blind and results.campaign.id not in st.session_state.get("revealed", ())


def stop_if_hidden(results: Results) -> None:
    def reveal() -> None:
        try:
            results.unblind("the dashboard")
        except StoreError as error:
            show("notice", text=f"It stays blind, because the unblinding cannot be logged. {error}")
        else:
            st.session_state.setdefault("revealed", set()).add(results.campaign.id)

    if hidden(results):
        show("blind", results=results)
        st.button("Show names and standings", on_click=reveal)
        st.stop()


def stop_if_imported(results: Results) -> None:
    if results.imported:
        give_up("These trials were imported, so they have no videos or recordings.")


def keep_current(version: Callable[[], object]) -> None:
    """Draw the page again whenever `version` gives something new."""
    drawn = version()

    @st.fragment(run_every=POLL_S)
    def watch() -> None:
        if version() != drawn:
            st.rerun()

    with st.container(key="watch"):
        watch()
