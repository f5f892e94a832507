"""The frame round every page. Streamlit runs it at each visit."""

import streamlit as st

from dashboards.library import Library
from dashboards.links import PAGES, follow_address, follow_links, script_of
from dashboards.parts import ASSETS, STYLE, keep_current, show

icon = (ASSETS / "icon.svg").read_text(encoding="utf-8")
st.set_page_config(layout="wide", page_icon=icon)
st.logo(icon)
st.html(f"<style>{STYLE}</style>")
pages = [st.Page(script_of(path), title=title) for path, title in PAGES.items()]
page = st.navigation(pages, position="top")
follow_address(page.title)
follow_links()
library = st.session_state["library"] = Library()
keep_current(library)
if library.ids:
    page.run()
else:
    show("empty", root=library.store.root, discarded=library.store.discarded())
