"""The call that compares several campaigns, or a table of trials."""

import sys
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, overload

from eva.api.arguments import Folder, Several, check_flags, distinct
from eva.api.choosing import Tag, choose
from eva.api.reading import write_file
from eva.core.errors import InputError, StoreError
from eva.core.text import tell
from eva.results import imported
from eva.results.across import Across
from eva.results.findings import Findings
from eva.results.results import Results
from eva.store.store import Store

if TYPE_CHECKING:
    import pandas as pd


class Compared(Across):
    """What `eva.compare` finds in several campaigns."""

    def report(
        self,
        *,
        format: Literal["markdown", "json"] | None = "markdown",
        html: Folder = None,
        latex: Folder = None,
        figures: Folder = None,
    ) -> str:
        """Write the files that are named, and return the report as text in `format`, if any."""
        from eva.publish.report import across, paper

        if format not in (None, "markdown", "json"):
            raise InputError(f"A report has no format {format}. Choose from: markdown, json.")
        colours, laid_out = across.across_colours(self), html or latex or figures
        found = across.sections(self, colours) if laid_out or format == "markdown" else []
        if html:
            write_file(Path(html), across.to_html(self, found, colours).encode(), "--html")
        if latex:
            write_file(Path(latex), across.to_latex(self, found).encode(), "--latex")
        if figures:
            for name, data in paper.chart_files(found):
                write_file(Path(figures, name), data, "--figures", parents=True)
        if format is None:
            return ""
        return across.to_json(self) if format == "json" else across.to_markdown(self, found)


@overload
def compare(trials: "pd.DataFrame", **keys: Any) -> Findings: ...
@overload
def compare(trials: Several | None = None, **keys: Any) -> Compared: ...
def compare(trials: Any = None, **keys: Any) -> Findings | Compared:
    """Compare stored campaigns, or the candidates in a DataFrame. Nothing is stored.

    Campaigns are given by id, name, pattern or `Results`, and take `tag`, `store` and `unblind`.
    A table takes `baseline`, `margin`, `alpha`, `unpaired`, and names for its unusual columns.
    """
    if (pandas := sys.modules.get("pandas")) and isinstance(trials, pandas.DataFrame):
        return imported.compare(trials, **keys)
    is_file = isinstance(trials, str) and trials.lower().endswith((".csv", ".xlsx", ".json"))
    if is_file or isinstance(trials, dict) or not isinstance(trials, Iterable | Results | None):
        raise InputError(
            f"compare takes a pandas DataFrame or a list of campaigns, and not {trials!r:.40}."
        )
    for key in keys.keys() - {"tag", "store", "unblind"}:
        raise InputError(f"A comparison of campaigns takes tag, store and unblind, and not {key}.")
    return compare_campaigns(trials, **keys)


def compare_campaigns(
    campaigns: Several | None, *, tag: Tag = None, store: Folder = None, unblind: bool = False
) -> Compared:
    """One that is damaged is left out if others remain."""
    check_flags(unblind=unblind)
    source, keys = choose(campaigns, tag, store, listing := cache(Store.campaigns))
    known = {campaign.id: campaign for campaign in listing(source)}
    chosen = distinct(known.get(key) or source.find(key, tell) for key in keys)
    found = []
    for campaign in chosen:
        try:
            results = Results(campaign)
        except StoreError as error:
            if len(chosen) == 1:
                raise
            tell(f"Campaign {campaign.id} is left out. {error}")
        else:
            found.append(results.unblind("eva compare") if unblind else results)
    return Compared(found)
