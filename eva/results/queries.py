"""Whether a query is a look at a blind campaign."""

from collections import Counter

import duckdb

from eva.results.results import Results
from eva.store import index
from eva.store.store import Store


def names_candidates(sql: str, results: Results) -> bool:
    """Whether its answer would change if this campaign's trials named no candidate.

    A statement that writes a file cannot be tried twice, and always counts.
    """
    try:
        if any(each.type != duckdb.StatementType.SELECT for each in duckdb.extract_statements(sql)):
            return True
    except duckdb.Error:
        return False  # it will show nothing but its error
    store = Store(results.campaign.root)
    named, unnamed = (
        index.query(store, sql, warn=lambda _: None, unnamed=hidden)
        for hidden in (None, results.campaign)
    )
    return Counter(map(repr, named.to_pylist())) != Counter(map(repr, unnamed.to_pylist()))
