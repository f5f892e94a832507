"""Hydra's override grammar, and the sweeps that it describes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice, product
from typing import Any

from hydra.core.config_loader import ConfigLoader
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, QuotedString
from hydra.errors import HydraException

from eva.core.errors import InputError

# Free text: commas, quotes and ${...} mean nothing in these.
TEXT_KEYS = ("instruction", "name", "store", "resume")
MAX_SWEEP = 10_000


@dataclass(frozen=True)
class Choice:
    """One key with one value."""

    key: str
    value: Any
    label: str  # the value as it was typed
    swept: bool = False
    literal: bool = False  # never interpolated


def expand(arguments: Sequence[str], multirun: bool, loader: ConfigLoader) -> list[list[Choice]]:
    """Every combination of the swept values. Of two overrides of one key, the last counts."""
    parser = OverridesParser.create(loader)
    axes = {axis[0].key: axis for axis in (_axis(text, multirun, parser) for text in arguments)}
    return _bounded(product(*axes.values()), "The sweep")


def _axis(text: str, multirun: bool, parser: OverridesParser) -> list[Choice]:
    key, equals, value = text.partition("=")
    key = key.lstrip("+")
    if not equals or not re.fullmatch(r"[\w./-]+", key):
        raise InputError(f"{text!r} is no override. Write key=value, and quote one with spaces.")
    if key in TEXT_KEYS:
        quoted = re.fullmatch(r"""(['"])((?:(?!\1).)*)\1""", value)  # as Hydra's users do
        return [Choice(key, quoted[2] if quoted else value, value, literal=True)]
    try:
        override = parser.parse_overrides([f"{key}={value}"])[0]
        values = _swept(override) if override.is_sweep_override() else [override.value()]
    except HydraException as error:
        if value.startswith(("[", "{", "'", '"')) or re.match(r"(range|glob|choice)\(", value):
            raise InputError(f"Cannot read {text}: {str(error).splitlines()[0]}.") from None
        # The grammar has no room for many addresses and paths, so those are taken as text.
        values = [*value.split(",")] if multirun else [value]
    if len(values) > 1 and not multirun:
        raise InputError(f"{text} is a sweep. Add -m to run one, or give a single value.")
    typed = value.split(",")
    labels = [label.strip(" '\"") for label in typed] if len(typed) == len(values) else []
    if "(" in value or not labels:
        labels = list(map(str, values))
    if not values or len(set(labels)) < len(labels):
        raise InputError(f"{text} must sweep over different values, and at least one.")
    return [
        Choice(key, item, label, swept=len(values) > 1)
        for item, label in zip(values, labels, strict=True)
    ]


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
