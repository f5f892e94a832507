"""Hydra's override grammar, and the sweeps that it describes."""

import os
import re
import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress, islice, product
from numbers import Number
from pathlib import Path
from typing import Any

from hydra.core.config_loader import ConfigLoader
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, Quote, QuotedString
from hydra.errors import HydraException

from eva.core.errors import InputError
from eva.core.text import natural_key, redact_command

# Free text: commas, quotes and ${...} mean nothing in these.
TEXT_KEYS = ("instruction", "name", "store", "resume", "baseline", "shortlist")
COMPARED_KEYS = ("policy", "strategy", "control")  # sweeping these makes candidates
CANDIDATE_KEYS = (*COMPARED_KEYS, "tags")
NAME_KEYS = ("policy.label", "policy.path", "operator_name")  # in which 1.10 is not 1.1
_NO_TEXT = ("true", "false", "null", "nan", "inf")
MAX_SWEEP = 10_000
_ONE_CANDIDATE = re.compile(rf"candidates\.(.+?)\.((?:{'|'.join(CANDIDATE_KEYS)})(?:\..+)?)", re.S)
_INSTEAD_OF_HYDRA = {
    "launcher": "Use workers=N for this computer's cores, or executor=slurm with slurm.*.",
    "sweeper": "-m runs the whole grid, and split_by=KEY makes a campaign for each value.",
    "job.name": "Use name=TEXT.",
    "dir": "Use store=DIR.",
}


@dataclass(frozen=True)
class Choice:
    """One key with one value."""

    key: str
    value: Any
    label: str  # the value as it was typed
    swept: bool = False
    literal: bool = False  # never interpolated
    group: bool = False  # it picks an option of a config group
    removed: bool = False  # `~key`
    candidate: str | None = None  # the one that it is for, with `candidates.NAME.key=`

    @property
    def typed(self) -> str:
        """Its key, as on the command line."""
        return f"candidates.{self.candidate}.{self.key}" if self.candidate else self.key


def expand(
    arguments: Sequence[str], multirun: bool, loader: ConfigLoader, is_group: Callable[[str], bool]
) -> list[list[Choice]]:
    """Every combination of the swept values. Of two overrides of one key, the last counts."""
    parser, axes = OverridesParser.create(loader), {}
    for text in arguments:
        candidate, key = key_of(text)
        axis = _axis(text, key, multirun, parser)
        group = is_group(key) and not axis[0].removed
        axes[candidate, key] = [replace(each, candidate=candidate, group=group) for each in axis]
    return _bounded(product(*axes.values()), "The sweep")


def key_of(text: str) -> tuple[str | None, str]:
    """The candidate that an override names, if any, and its key."""
    key = text.partition("=")[0].lstrip("+~")
    return (match[1], match[2]) if (match := _ONE_CANDIDATE.fullmatch(key)) else (None, key)


def as_overrides(values: Mapping[str, Any], prefix: str = "") -> Iterator[str]:
    """Python's keywords, as they would be typed."""
    for name, value in values.items():
        key = f"{prefix}{name}"
        if isinstance(value, Mapping) and value and all(map(_is_word, value)):
            inner = dict(value)
            if ".args." not in f"{key}." and (option := inner.pop("option", None)):
                yield f"{key}={option}"
            yield from as_overrides(inner, f"{key}.")
        elif key not in TEXT_KEYS:
            yield f"{key}={_typed(value, key)}"
        elif isinstance(value, bool) or not isinstance(value, str | os.PathLike | Number | None):
            raise InputError(f"{key} is a {type(value).__name__}. Give one text.")
        elif value is not None:
            yield f"{key}={value}"


def _is_word(name: object) -> bool:
    return isinstance(name, str) and bool(re.fullmatch(r"[\w-]+", name))


def _typed(value: Any, key: str) -> str:
    match value:
        case None:
            return "null"
        case bool():
            return str(value).lower()
        case Number():
            return str(value)
        case str() | os.PathLike():
            text = re.sub(r"(\\*)\${", r"\1\1\\${", os.fspath(value))
            return QuotedString(text, Quote.single).with_quotes()
        case Mapping():
            members = (f"{_member(name, key)}:{_typed(item, key)}" for name, item in value.items())
            return f"{{{','.join(members)}}}"
        case list() | tuple():
            return f"[{','.join(_typed(item, key) for item in value)}]"
        case _ if hasattr(value, "tolist"):  # numpy's arrays and flags, and tensors
            return _typed(value.tolist(), key)
    raise InputError(f"{key} is a {type(value).__name__}. Give a number, text, a list or a dict.")


def _member(name: object, key: str) -> str:
    """Hydra's grammar has no quotes for a dict's keys."""
    plain = isinstance(name, str) and re.fullmatch(r"[A-Za-z_]([\w./ -]*\w)?", name, re.A)
    if type(name) is int or (plain and str(name).lower() not in _NO_TEXT):
        return str(name)
    raise InputError(f"{key} cannot have the key {name!r}. Begin it with a letter, as in cam.left.")


def _axis(text: str, key: str, multirun: bool, parser: OverridesParser) -> list[Choice]:
    _, equals, value = text.partition("=")
    removed = text.startswith("~")
    if not (equals or removed) or not re.fullmatch(r"[\w./-]+", key):
        raise InputError(f"{text!r} is no override. Write key=value, and quote one with spaces.")
    if re.match(r"hydra\b", key):
        hints = (hint for word, hint in _INSTEAD_OF_HYDRA.items() if word in key)
        raise InputError(
            f"eva runs its sweeps itself, so {key} has no effect. {next(hints, 'Remove it.')}"
        )
    if removed and key in ("robot", "policy", "strategy", "transport"):
        raise InputError(f"A campaign needs a {key}. Leave ~{key} out, or write {key}=NAME.")
    if removed and key == "guard":
        raise InputError("The guard cannot be removed. Set its limits with guard.KEY=VALUE.")
    if removed:
        return [Choice(key, None, "", removed=True)]
    if key in ("store", "resume") and not value.strip("'\" "):
        raise InputError(f"{key} is empty. Give it a value, or leave it out.")
    if key in TEXT_KEYS:
        quoted = re.fullmatch(r"""(['"])((?:(?!\1).)*)\1""", value)  # as Hydra's users do
        return [Choice(key, quoted[2] if quoted else value, value, literal=True)]
    paths = _matching(text, value.strip("'\"")) if re.match("['\"]?glob:", value) else {}
    values = list(paths.values()) or _values(key, value, multirun, parser)
    if len(values) > 1 and not multirun:
        raise InputError(f"{text} is a sweep. Add -m to run one, or give a single value.")
    typed = value.split(",")
    labels = [label.strip(" '\"") for label in typed] if len(typed) == len(values) else []
    if paths or "(" in value or not labels:
        labels = list(map(str, paths or values))
    if not values or len(set(labels)) < len(labels):
        raise InputError(f"{text} must sweep over different values, and at least one.")
    if key in NAME_KEYS:
        values = [_as_name(item, label) for item, label in zip(values, labels, strict=True)]
    return [
        Choice(key, item, label, swept=len(values) > 1)
        for item, label in zip(values, labels, strict=True)
    ]


def _as_name(value: Any, typed: str) -> Any:
    """A number stays one only where nothing of what was typed is lost."""
    return typed if type(value) in (int, float) and not (value and str(value) == typed) else value


def _matching(text: str, value: str) -> dict[str, str]:
    """The paths of `glob:PATTERN` in numeric order, each under the part in which it differs.

    A link to another of them, such as LeRobot's `last`, is left out.
    """
    pattern = Path(value.removeprefix("glob:") or "*").expanduser()
    root = Path(pattern.anchor)
    found = _bounded(root.glob(str(pattern.relative_to(root)).replace("**", "*")), text)
    links_first = sorted(found, key=lambda path: -sum(map(Path.is_symlink, (path, *path.parents))))
    unique = {path.resolve(): path for path in links_first}
    paths = sorted(unique.values(), key=lambda path: natural_key(str(path)))
    if not paths:
        raise InputError(f"{text} matches no file or folder. Check the pattern.")
    differing = [len(set(parts)) > 1 for parts in zip(*(path.parts for path in paths), strict=True)]
    return {"/".join(compress(path.parts, differing)) or path.name: str(path) for path in paths}


def _values(key: str, value: str, multirun: bool, parser: OverridesParser) -> list[Any]:
    try:
        override = parser.parse_overrides([f"{key}={value}"])[0]
        return _swept(override) if override.is_sweep_override() else [override.value()]
    except HydraException as error:
        if value.startswith(("[", "{", "'", '"')) or re.match(r"(range|glob|choice)\(", value):
            typed = shlex.quote(f"{key}={value}")
            if (shown := redact_command(typed)) != typed:  # Hydra's words would quote it
                raise InputError(f"Cannot read {shown}. Check its quotes and brackets.") from None
            raise InputError(f"Cannot read {key}={value}: {str(error).splitlines()[0]}.") from None
        # The grammar has no room for many addresses and paths, so those are taken as text.
        return [*value.split(",")] if multirun else [value]


def _swept(override: Override) -> list[Any]:
    values = _bounded(override.sweep_iterator(), override.input_line)
    return [value.text if isinstance(value, QuotedString) else value for value in values]


def _bounded(items: Any, subject: str | None) -> list[Any]:
    found = [
        list(item) if isinstance(item, tuple) else item for item in islice(items, MAX_SWEEP + 1)
    ]
    if len(found) > MAX_SWEEP:
        raise InputError(f"{subject} has over {MAX_SWEEP} values. Narrow it.")
    return found
