"""Evaluation campaigns for robot policies. `docs/python.md` describes `evaluate` and `load`."""

# `eva.node` is imported under Python 3.8, so this file imports nothing until it is asked.
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from eva.api import compare, evaluate, load
    from eva.core.errors import InputError
    from eva.results.results import Results

__all__ = ["InputError", "Results", "compare", "evaluate", "load"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'eva' has no attribute {name!r}")
    from eva import api

    return getattr(api, name)


def __dir__() -> "list[str]":
    return __all__
