"""Success or reward against a tag, such as the training step, in one campaign or across several."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from eva.core.text import natural_key
from eva.results.figures import Figures
from eva.results.tables import Rows, tally
from eva.stats.descriptive import mean_interval

type Tagged = tuple[Figures, Mapping[str, Any], Mapping[str, str]]  # tags; the row's further keys


def curve(entries: Iterable[Tagged], tag: str) -> Rows:
    """A row for each candidate that has the tag and a scored trial, in the order of its values.

    `series` names a row's line. `joined` is false where that line would pass between candidates.
    The rows hold mean rewards if no candidate could succeed, and otherwise success rates.
    """
    tagged = [entry for entry in entries if tag in entry[1]]
    kept = [entry for entry in tagged if entry[0].has_success]
    kept = kept or [entry for entry in tagged if entry[0].rewards]
    rows = [
        {"tag": tag, "value": tags[tag], "candidate": figures.name, **more, "series": series}
        | _height(figures)
        for (figures, tags, more), series in zip(kept, _series(kept, tag), strict=True)
    ]
    points = Counter(
        (s, v) for s, v, _ in {(r["series"], r["value"], r["candidate"]) for r in rows}
    )
    mixed = {series for (series, _), candidates in points.items() if candidates > 1}
    rows = [row | {"joined": row["series"] not in mixed} for row in rows]
    if all(is_number(row["value"]) for row in rows):
        return sorted(rows, key=lambda row: row["value"])
    return sorted(rows, key=lambda row: natural_key(str(row["value"])))


def _series(entries: Sequence[Tagged], tag: str) -> Iterator[str]:
    """What tells each entry's line from the others.

    That is its name, if it was followed along the tag beside others, as a baseline is. It is also
    any other tag, or strategy, that points share. An epoch beside a step is not shared.
    """
    names = {figures.name for figures, _, _ in entries}
    values = Counter(
        name for name, _ in {(figures.name, tags[tag]) for figures, tags, _ in entries}
    )
    labels = [{**tags, "strategy": more["strategy"]} for _, tags, more in entries]
    others = [key for key in varying(labels) if key != tag]
    shared = [key for key in others if len({each.get(key) for each in labels}) < len(labels)]
    for (figures, _, _), own in zip(entries, labels, strict=True):
        followed = len(names) > 1 and values[figures.name] > 1
        keys = [key for key in shared if key in own and not (followed and key == "strategy")]
        yield ", ".join([figures.name] * followed + [f"{key}={own[key]}" for key in keys])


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
