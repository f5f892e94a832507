"""Whether a query is a look at a blind campaign."""

from collections import Counter
from collections.abc import Iterable
from functools import cache
from pathlib import Path

import duckdb

from eva.results.results import Results
from eva.store import index
from eva.store.campaign import Campaign
from eva.store.store import Store


def looked_at(sql: str, blind: Iterable[Results]) -> list[Results]:
    """Those that would change its answer if their trials were nobody's, or all one candidate's.

    A statement that writes a file cannot be tried twice, and looks at all of them.
    """
    try:
        if any(each.type != duckdb.StatementType.SELECT for each in duckdb.extract_statements(sql)):
            return list(blind)
    except duckdb.Error:
        return []  # it will show nothing but its error

    def answer(root: Path, renamed: tuple[Campaign, str | None] | None = None) -> Counter[str]:
        table = index.query(Store(root), sql, warn=lambda _: None, renamed=renamed)
        return Counter(map(repr, table.to_pylist()))

    true = cache(answer)

    def depends(campaign: Campaign, names: list[str]) -> bool:
        root = campaign.root
        return any(answer(root, (campaign, name)) != true(root) for name in (None, *names))

    return [results for results in blind if depends(results.campaign, results.names)]
