"""The store as the pages see it. A campaign is read again only when its log has changed."""

import json
from collections import Counter
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import streamlit as st

from dashboards.names import short_title
from eva.core.errors import EvaError, StoreError
from eva.publish.report import across
from eva.publish.report.colours import Palette
from eva.publish.report.formats import when
from eva.publish.report.outline import Section, details, findings
from eva.publish.report.tables import TextTable
from eva.results.across import Across
from eva.results.results import Results
from eva.store.campaign import HEADER, Campaign
from eva.store.store import Store

# Shared by all viewers. Nothing in it is ever refreshed, so their threads need no lock.
_READ: dict[tuple[Path, bool], tuple[tuple[int, int], Results]] = {}


class _Catalogue(NamedTuple):
    titles: dict[str, str]  # by id
    names: Counter[str]  # how many campaigns have each
    palette: Palette


class Library:
    """The campaigns that were there when the page was drawn, newest first."""

    def __init__(self) -> None:
        self.store = Store()
        self._campaigns = {campaign.id: campaign for campaign in self.store.campaigns()}
        self.ids = tuple(self._campaigns)
        self._renamed_ns = max(map(self._header_ns, self.ids), default=0)
        self._shown: dict[str, object] = {}  # the pulse of each campaign that the page has read

    @staticmethod
    def current() -> "Library":
        """The one that app.py opened for this page, and watches."""
        library: Library = st.session_state["library"]
        return library

    def outdated(self) -> bool:
        """Whether a campaign has come, gone or been renamed, or one on the page has news."""
        now = Library()
        if (now.ids, now._renamed_ns) != (self.ids, self._renamed_ns):
            return True
        return any(self._pulse(key) != pulse for key, pulse in self._shown.items())

    def results(self, key: str) -> Results:
        """Raises StoreError if the campaign is missing or damaged."""
        if key not in self._campaigns:
            raise StoreError(f"This store holds no campaign {json.dumps(key)}.")
        self._shown.setdefault(key, self._pulse(key))
        path, version = self._campaigns[key].path, self._version(key)
        # Asking lasts for this visit only, so a link never unblinds the person who gets it.
        revealed = key in st.session_state.get("revealed", ())
        if (path, revealed) not in _READ or _READ[path, revealed][0] != version:
            try:
                read = Results.revealed if revealed else Results
                _READ[path, revealed] = version, read(Campaign(path))
            except (EvaError, LookupError, TypeError, ValueError) as error:
                raise StoreError(f"Campaign {key} is damaged. {error}") from error
        return _READ[path, revealed][1]

    def survey(self) -> tuple[list[Results], list[str]]:
        """Every campaign that can be read, and what is wrong with each of the others."""
        whole, damaged = [], []
        for key in self.ids:
            try:
                whole.append(self.results(key))
            except StoreError as error:
                damaged.append(str(error))
        return whole, damaged

    def _pulse(self, key: str) -> object:
        """Changes when there is news. A runner that is killed logs nothing, but frees its claim."""
        return self._version(key), self._campaigns[key].running

    def _version(self, key: str) -> tuple[int, int]:
        try:
            stat = self._campaigns[key].log_path.stat()
        except OSError:
            return 0, 0
        return stat.st_size, max(stat.st_mtime_ns, self._header_ns(key))

    def _header_ns(self, key: str) -> int:
        with suppress(OSError):
            return (self._campaigns[key].path / HEADER).stat().st_mtime_ns
        return 0

    def _headers(self) -> _Catalogue:
        return _catalogue(self.store.root, self.ids, self._renamed_ns)

    @property
    def titles(self) -> dict[str, str]:
        return self._headers().titles

    def label(self, campaign: Campaign) -> str:
        """Its name and, if another campaign has that name too, the end of its id."""
        repeated = self._headers().names[campaign.name] > 1
        return f"{campaign.name} {campaign.id[-6:]}" if repeated else campaign.name

    def colours(self, results: Results) -> dict[str, str]:
        return self._headers().palette.of(results.names)


@st.cache_resource(max_entries=1, show_spinner=False)
def _catalogue(root: Path, ids: tuple[str, ...], renamed_ns: int) -> _Catalogue:
    """What the headers say. Only `eva rename` changes one."""
    campaigns = [Campaign(root / key) for key in ids]
    titles, names = {}, Counter[str]()
    for campaign in campaigns:
        try:
            started = when(campaign.header["created"])
        except StoreError:
            titles[campaign.id] = f"{campaign.id} (damaged)"
        else:
            titles[campaign.id] = f"{short_title(campaign)} · {started}"
            names[campaign.name] += 1
    return _Catalogue(titles, names, Palette(campaigns))


@lru_cache(maxsize=8)
def outline(
    results: Results, colours: tuple[tuple[str, str], ...]
) -> tuple[list[Section], list[TextTable]]:
    """The report's sections and its further tables."""
    return list(findings(results, dict(colours))), details(results)


@lru_cache(maxsize=4)
def across_outline(campaigns: tuple[Results, ...]) -> tuple[Across, list[Section], dict[str, str]]:
    """The same for several campaigns, with their candidates' colours."""
    colours = across.across_colours(found := Across(campaigns))
    return found, across.sections(found, colours), colours
