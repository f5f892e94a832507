"""Evaluation campaigns for robot policies. `docs/reference/python.md` describes these names."""

# `eva.node` is imported under Python 3.8, so this file imports nothing until it is asked.
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from eva.api.comparing import compare
    from eva.api.filming import film
    from eva.api.housekeeping import discard, list_campaigns, prune, remove, rename, restore
    from eva.api.planning import plan
    from eva.api.publishing import export, push, sync
    from eva.api.reading import advise, explain, import_files, load, report, sql
    from eva.api.running import collect, debug, doctor, evaluate, rest, sweep
    from eva.api.scoring import check_judge, rate, score, train_judge
    from eva.api.serving import dashboard, serve
    from eva.api.setup import init, install_env, list_envs
    from eva.core.errors import InputError
    from eva.results.results import Results

_MODULES = {
    "api.running": "evaluate sweep doctor debug collect rest",
    "api.reading": "load report sql advise explain import_files",
    "api.planning": "plan",
    "api.scoring": "score rate train_judge check_judge",
    "api.publishing": "export push sync",
    "api.filming": "film",
    "api.housekeeping": "list_campaigns rename discard restore remove prune",
    "api.setup": "init install_env list_envs",
    "api.serving": "dashboard serve",
    "core.errors": "InputError",
    "api.comparing": "compare",
    "results.results": "Results",
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names.split()}

__all__ = [
    "InputError",
    "Results",
    "advise",
    "check_judge",
    "collect",
    "compare",
    "dashboard",
    "debug",
    "discard",
    "doctor",
    "evaluate",
    "explain",
    "export",
    "film",
    "import_files",
    "init",
    "install_env",
    "list_campaigns",
    "list_envs",
    "load",
    "plan",
    "prune",
    "push",
    "rate",
    "remove",
    "rename",
    "report",
    "rest",
    "restore",
    "score",
    "serve",
    "sql",
    "sweep",
    "sync",
    "train_judge",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'eva' has no attribute {name!r}")
    return getattr(import_module(f"eva.{_HOMES[name]}"), name)


def __dir__() -> "list[str]":
    return __all__
