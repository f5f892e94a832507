"""Whether a query is a look at a blind campaign."""

from collections import Counter

import duckdb

from eva.results.results import Results
from eva.store import index
from eva.store.campaign import Campaign
from eva.store.store import Store


def names_candidates(sql: str, results: Results) -> bool:
    """Whether its answer would change if this campaign's trials were nobody's, or all one's.

    A statement that writes a file cannot be tried twice, and always counts.
    """
    try:
        if any(each.type != duckdb.StatementType.SELECT for each in duckdb.extract_statements(sql)):
            return True
    except duckdb.Error:
        return False  # it will show nothing but its error
    campaign = results.campaign

    def answer(renamed: tuple[Campaign, str | None] | None) -> Counter[str]:
        table = index.query(Store(campaign.root), sql, warn=lambda _: None, renamed=renamed)
        return Counter(map(repr, table.to_pylist()))

    true = answer(None)
    return any(answer((campaign, name)) != true for name in (None, *results.names))
