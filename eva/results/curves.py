"""Success or reward against a tag, such as the training step, in one campaign or across several."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from eva.core.text import natural_key
from eva.results.figures import Figures
from eva.results.tables import Rows, tally
from eva.stats.descriptive import mean_interval

type Tagged = tuple[Figures, Mapping[str, Any], Mapping[str, str]]  # tags; the row's further keys


def curve(entries: Iterable[Tagged], tag: str) -> Rows:
    """A row for each candidate that has the tag and a scored trial, in the order of its values.

    `series` has the other tags that can tell one line from another, as two training runs do.
    The rows hold mean rewards if no candidate could succeed, and otherwise success rates.
    """
    tagged = [entry for entry in entries if tag in entry[1]]
    kept = [entry for entry in tagged if entry[0].has_success]
    kept = kept or [entry for entry in tagged if entry[0].rewards]
    others = [name for name in varying([tags for _, tags, _ in kept]) if name != tag]
    # A tag that has one value for each point, as an epoch has beside a step, makes no line.
    lines = [name for name in others if len({tags.get(name) for _, tags, _ in kept}) < len(kept)]
    rows = [
        {"tag": tag, "value": tags[tag], "candidate": figures.name, **more}
        | {"series": ", ".join(f"{name}={tags[name]}" for name in lines if name in tags)}
        | _height(figures)
        for figures, tags, more in kept
    ]
    if all(is_number(row["value"]) for row in rows):
        return sorted(rows, key=lambda row: row["value"])
    return sorted(rows, key=lambda row: natural_key(str(row["value"])))


def _height(figures: Figures) -> dict[str, Any]:
    if figures.has_success:
        return tally([bool(trial.success) for trial in figures.trials])
    low, high = mean_interval(figures.rewards) or (None, None)
    counts = {"trials": len(figures.trials), "broke_off": figures.broke_off}
    return counts | {"mean_reward": figures.mean_reward, "low": low, "high": high}


def varying(tags: Sequence[Mapping[str, Any]]) -> list[str]:
    """The tags that have more than one value."""
    names = dict.fromkeys(name for each in tags for name in each)
    return [name for name in names if len({each[name] for each in tags if name in each}) > 1]


def is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)
