"""What several pages show.

Streamlit's own text elements read Markdown, in which a picture is a request to any host. So users'
text reaches a page only through the templates, which escape it, or as a select box's option.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import batched
from pathlib import Path
from typing import Any, NoReturn

import streamlit as st
from jinja2 import ChoiceLoader, FileSystemLoader

from dashboards.library import Library
from dashboards.links import bound, choose_pinned, go, link, one_page
from eva.core.errors import InputError, StoreError
from eva.publish.report.charts import Colours, Spec, sized
from eva.publish.report.formats import outcome
from eva.publish.report.outline import PHONE_WIDTH, TEMPLATES, Section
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
    order, sorted_by = list(range(len(table.rows))), st.query_params.get(f"{table.slug}-sort", "")
    if sorted_by[1:] in table.columns:
        order = table.order(sorted_by[1:], falling=sorted_by[0] == "-")
    with st.container(gap=None):
        body = st.container()
        with st.container(horizontal=True, horizontal_alignment="right"):
            order = order[one_page(len(order), ROWS, f"{table.slug}-page")]
            if table.rows:
                download(table)
    with body:
        show(
            "table",
            table=replace(table, rows=[table.rows[place] for place in order]),
            colours=colours or {},
            links=[links[place] for place in order] if links else (),
            sorted_by=sorted_by
            if len(table.rows) > 1 and (table.numeric or table.words > 2)
            else None,
        )


def download(table: TextTable) -> None:
    st.download_button(
        "CSV",
        table.csv,
        f"{table.slug}.csv",
        "text/csv",
        key=f"csv.{table.slug}",
        on_click="ignore",
        type="tertiary",
        icon=":material/download:",
    )


def titled_table(table: TextTable, colours: Colours | None = None) -> None:
    draw(Section(table), colours or {})


def chart(spec: Spec) -> None:
    """Its legend is laid out to fit a phone, and the chart then takes the width that there is."""
    st.vega_lite_chart(spec=sized(spec, PHONE_WIDTH), width="stretch")


def draw(section: Section, colours: Colours, links: Sequence[str] = ()) -> None:
    show("part", table=section.table)
    for row in batched(section.shown, section.across):
        for place, each in zip(st.columns(section.across, gap="medium"), row, strict=False):
            with place:
                if each.caption:
                    show("caption", text=each.caption)
                chart(each.spec)
    show_table(section.table, colours, links)


def choose_campaign(library: Library) -> str | None:
    """The one in the address, else the one last looked at, else the newest.

    It is None if the address names one that is not there: another must not pass for it.
    """
    titles = library.titles
    if (asked := st.query_params.get("campaign")) and asked not in titles:
        changes = bound("campaign", None, partial(go, "campaign", resets=OF_A_CAMPAIGN))
        st.selectbox("Campaign", titles, None, titles.__getitem__, **changes)
        return None
    return choose_pinned("Campaign", "campaign", titles, OF_A_CAMPAIGN)


def read(library: Library, key: str | None) -> Results:
    """What `choose_campaign` chose."""
    try:
        if key is None:
            key = library.store.find(st.query_params["campaign"]).id  # or says where it went
            go("campaign", key)  # the address gave its name
            st.rerun()
        return library.results(key)
    except (InputError, StoreError) as error:
        give_up(str(error))


def stop_if_hidden(results: Results) -> None:
    def reveal() -> None:
        try:
            results.unblind("the dashboard")
        except StoreError as error:
            show("notice", text=f"It stays blind, because the unblinding cannot be logged. {error}")
        else:
            st.session_state.setdefault("revealed", set()).add(results.campaign.id)

    if results.hidden:
        show("blind", results=results)
        st.button("Show names and standings", on_click=reveal)
        st.stop()


def stop_if_imported(results: Results) -> None:
    if not results.kind.recorded:
        give_up("These trials were imported, so they have no videos or recordings.")


def keep_current(library: Library) -> None:
    """Draw the page again whenever what it has read from the library changes."""

    @st.fragment(run_every=POLL_S)
    def watch() -> None:
        if library.outdated():
            st.rerun()

    with st.container(key="watch"):
        watch()
