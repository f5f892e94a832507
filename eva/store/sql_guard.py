"""Keeps SQL from writing inside a store. DuckDB itself can only forbid all files, or none."""

import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import duckdb

from eva.core.errors import InputError
from eva.store.campaign import HEADER

# Other settings could name a file to write, such as a profile or a log of queries.
LOCK_SETTINGS = """
    set allowed_configs = ['TimeZone', 'Calendar', 'threads', 'memory_limit'];
    set lock_configuration = true"""
_FILLERS = ("or", "replace", "database", "if", "not", "exists")


def check_writes(sql: str, root: Path) -> None:
    """Refuse a statement that would write into this store, or into any campaign's folder."""
    words = _words(sql)
    for target in _targets(words):
        name, following = [*words[target : target + 2], "", ""][:2]
        if not re.fullmatch(r"'([^']|'')*'", name) or following.startswith("'"):
            raise InputError("Name a file that SQL writes in plain single quotes: 'trials.csv'.")
        name = name[1:-1].replace("''", "'")
        for spelling in (name, re.sub(r"^\w+:(//(localhost)?)?", "", name)):
            path = Path(spelling).expanduser().resolve()
            in_a_campaign = any((folder / HEADER).is_file() for folder in (path, *path.parents))
            if in_a_campaign or path.is_relative_to(root) or root.is_relative_to(path):
                raise InputError(f"SQL cannot write {name}, since that would change the store.")


def _targets(words: list[str]) -> Iterator[int]:
    """The place of each file's name. A COPY can also stand inside a query, so all are looked at."""
    for place, (word, following) in enumerate(pairwise([*words, ""])):
        if (word, following) == ("import", "database") or "filename_pattern" in word:
            raise InputError("eva's SQL has no IMPORT DATABASE and no FILENAME_PATTERN.")
        if word == "copy" and (word, following) != ("copy", "from"):
            yield from _after_to(words, place)
        elif word == "attach" or (word, following) == ("export", "database"):
            rest = range(place + 1, len(words))
            yield next((index for index in rest if words[index] not in _FILLERS), len(words))


def _after_to(words: list[str], start: int) -> Iterator[int]:
    depth = 0
    for place in range(start, len(words)):
        if words[place] == "to" and depth == 0:
            yield place + 1
        depth += (words[place] == "(") - (words[place] == ")")
        if depth < 0 or words[place] == ";":
            return


def _words(sql: str) -> list[str]:
    """DuckDB's own tokens, less comments. All but strings are in lower case."""
    data, tokens = sql.encode(), duckdb.tokenize(sql)
    ends = [start for start, _ in tokens[1:]] + [len(data)]
    words = []
    for (start, kind), end in zip(tokens, ends, strict=False):
        word = data[start:end].decode(errors="replace").strip()
        if kind != duckdb.token_type.comment:
            words.append(word if kind == duckdb.token_type.string_const else word.lower())
    return words
