"""The address holds the whole view, so any view can be sent to a colleague.

With each click, and each time that it asks for news, a browser sends its address and its widgets'
values. Until the last answer has reached it those are out of date, and must not undo a click.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import count
from typing import Any
from urllib.parse import urlencode

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx

PAGES = {
    "campaigns": "Campaigns",
    "results": "Results",
    "side_by_side": "Side by side",
    "trial": "Trial",
    "history": "History",
    "leaderboard": "Leaderboard",
}
NEARBY = 150
_widgets = count()
# A plain click on a link to one of our pages stays in this session, and so needs no reload.
# Streamlit follows the address as it does after Back. `st.switch_page` would add two entries to
# the browser's history. A click on a table's heading puts its order in the address.
_CATCH_CLICKS = """
export default function ({ data: pages }) {
  const open = (address) => {
    history.pushState({}, "", address);
    dispatchEvent(new PopStateEvent("popstate"));
  };
  const follow = (event) => {
    const href = event.composedPath().find((node) => node.tagName === "A")?.getAttribute("href");
    const { table, sort } = event.target.closest("[data-sort]")?.dataset ?? {};
    const plain = !(event.ctrlKey || event.metaKey || event.shiftKey);
    if (sort) {
      const address = new URL(location);
      address.searchParams.set(`${table}-sort`, sort);
      address.searchParams.delete(`${table}-page`);
      open(address);
    } else if (plain && href?.startsWith("#")) {
      event.preventDefault();
      document.getElementById(href.slice(1))?.scrollIntoView();
    } else if (plain && pages.some((page) => href?.startsWith(`${page}?`))) {
      event.preventDefault();
      open(href);
      document.querySelector("[data-testid=stMain]").scrollTo(0, 0);
    }
  };
  document.addEventListener("click", follow);
  return () => document.removeEventListener("click", follow);
}
"""
# Streamlit would add an entry to the browser's history, and the Back button would get stuck on it.
_PIN = """
export default function ({ data: { param, value } }) {
  const address = new URL(location);
  address.searchParams.set(param, value);
  history.replaceState(history.state, "", address);
}
"""


def script_of(page: str) -> str:
    return f"views/{page}.py"


def link(page: str, **view: object) -> str:
    return f"{page}?{urlencode(view)}"


def follow_links() -> None:
    st.components.v2.component("links", js=_CATCH_CLICKS)(key="links", data=list(PAGES))


def pin(param: str, value: str) -> None:
    """Put what is shown in the address: the default may be another when a link is opened."""
    if st.query_params.get(param) != value:
        data = {"param": param, "value": value, "view": st.query_params.to_dict()}
        st.components.v2.component("pin", js=_PIN)(key=f"pin-{param}", data=data)


def _views() -> list[dict[str, str]]:
    """The addresses that the browser may still send, which end with the one that holds."""
    views: list[dict[str, str]] = st.session_state.setdefault("views", [])
    if (sent := st.query_params.to_dict()) not in views:
        views[:] = [sent]
    return views


def follow_address(page: str) -> None:
    """An address that `go` has replaced counts only if the person went back to it."""
    context = get_script_run_ctx()
    if (context and context.is_history_navigation) or page != st.session_state.get("open"):
        st.session_state.update(open=page, views=[])
    if (view := _views()[-1]) != st.query_params.to_dict():
        st.query_params.from_dict(view)


def go(param: str, value: object, resets: Sequence[str] = (), **more: object) -> None:
    """Change one part of the view, and forget the parts that hang on it, such as tables' pages."""
    views = _views()
    pages = [] if param.endswith("page") else [key for key in views[-1] if key.endswith("-page")]
    view = {**views[-1], **dict.fromkeys([*resets, *pages]), param: value, **more}
    views.append({key: str(part) for key, part in view.items() if part})
    st.query_params.from_dict(views[-1])


def bound(
    name: str, value: Any, changed: Callable[[Any], None], labels: Mapping[str, str] | None = None
) -> dict[str, Any]:
    """The arguments for a widget whose default is `value`. It passes a person's choice on.

    A widget that shows anything else is replaced by a new one. If it were given the value, its old
    one could come back from the browser, and would look like a choice.
    """
    key, drawn = st.session_state.get(f"bound.{name}", (name, {}))
    labels = labels or {}
    chosen = value if isinstance(value, list) else [value]
    reworded = any(drawn.get(option) != labels.get(option) for option in chosen)
    if reworded or key not in st.session_state or st.session_state[key] != value:
        key = f"{name}.{next(_widgets)}"
    st.session_state[f"bound.{name}"] = key, labels

    def report() -> None:
        if st.session_state[f"bound.{name}"][0] == key:  # or it has been replaced
            changed(st.session_state[key])

    return {"key": key, "on_change": report}


def choose(
    label: str,
    param: str,
    options: Mapping[str, str],
    default: str | None = None,
    resets: Sequence[str] = (),
) -> str:
    """A choice among the keys of `options`, each shown as its value."""
    value = st.query_params.get(param, default)
    if value is None or value not in options:
        if param in st.query_params:
            st.toast(f"The link's {param} was not found, so another is shown.", duration="long")
        value = default if default and default in options else next(iter(options))
    # A browser is slow to list thousands. These reach any option in two picks.
    here, stride = list(options).index(value), max(NEARBY, len(options) // NEARBY)
    offered = [key for i, key in enumerate(options) if abs(i - here) <= stride or i % stride == 0]
    changes = bound(param, value, partial(go, param, resets=resets), options)
    st.selectbox(label, offered, offered.index(value), options.__getitem__, **changes)
    return value


def choose_pinned(
    label: str, param: str, options: Mapping[str, str], resets: Sequence[str] = ()
) -> str:
    """For options that a new campaign adds to. It stays on the one last shown, else the first."""
    value = choose(label, param, options, st.session_state.get(param), resets)
    st.session_state[param] = value
    pin(param, value)
    return value


def steps(param: str, keys: Sequence[str], current: str) -> None:
    """Buttons to the key before and the key after."""

    def move(step: int) -> None:
        newest = _views()[-1].get(param, current)  # the last click may not have been drawn yet
        place = keys.index(newest if newest in keys else current) + step
        if 0 <= place < len(keys):
            go(param, keys[place], ["t"])

    for label, step, icon in (("Previous", -1, "left"), ("Next", 1, "right")):
        place = keys.index(current) + step
        st.button(
            f":material/chevron_{icon}:",
            key=label,
            help=f"{label} {param}",
            disabled=not 0 <= place < len(keys),
            on_click=move,
            args=(step,),
        )


def one_page(length: int, size: int, param: str) -> slice:
    """The part of a long list that is on show."""
    pages, page = -(-length // size), st.query_params.get(param, "")
    number = int(page) if page in map(str, range(1, pages + 1)) else 1
    if pages > 1:
        st.pagination(
            pages, default=number, width="stretch", **bound(param, number, partial(go, param))
        )
    return slice((number - 1) * size, number * size)
