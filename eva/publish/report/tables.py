"""The numeric tables, as text that the terminal, the report and the dashboard all show."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

from eva.publish.report.formats import filled
from eva.results.findings import Findings
from eva.results.glance import percent_range
from eva.results.tables import Rows, in_order
from eva.results.wording import DRIFT, points, span

type Cell = str | Callable[[Mapping[str, Any]], str]  # a format string over a row, or a function

SMOOTHNESS = {"sparc": "SPARC", "ldlj": "Log dimensionless jerk"}
TALLY = "{successes} of {trials}"
_FIGURE = re.compile(r"(-?\d+(?:\.\d+)?(?:e[-+]\d+)?)(?:(?: of |/)(\d+))?")
EXPLORATORY = "Exploratory: no verdict rests on this table."


@dataclass(frozen=True)
class TextTable:
    """A table whose rows have the same keys. One with no rows is only its note."""

    title: str
    rows: list[dict[str, str]]
    note: str = ""
    words: int = 1  # how many columns, from the left, hold words and not figures
    command: str = ""  # for the reader to copy
    data: Rows | None = None  # the numbers behind `rows`, which downloads carry
    main: bool = False  # a paper takes it

    @property
    def slug(self) -> str:
        """For an address or a file's name."""
        return re.sub(r"\W+", "-", self.title.lower())

    @property
    def columns(self) -> list[str]:
        return list(self.rows[0]) if self.rows else []

    @property
    def numeric(self) -> list[str]:
        return self.columns[self.words :]

    def without_blanks(self) -> Self:
        kept = [c for c in self.columns if any(row[c] not in ("-", "") for row in self.rows)]
        if not kept or kept == self.columns:
            return self
        words = len(set(kept) & set(self.columns[: self.words]))
        return replace(self, rows=[{c: row[c] for c in kept} for row in self.rows], words=words)

    def order(self, column: str, *, falling: bool) -> list[int]:
        """The places of its rows, sorted by what they show. Blanks come last either way."""
        cells = {at: row[column] for at, row in enumerate(self.rows)}
        keys: dict[int, Any] = {at: _figure(cell) for at, cell in cells.items()}
        if column not in self.numeric or all(key is None for key in keys.values()):
            places = {text: at for at, text in enumerate(in_order({*cells.values()} - {"-", ""}))}
            keys = {at: places.get(cell) for at, cell in cells.items()}
        filled = sorted(
            (at for at in keys if keys[at] is not None), key=keys.__getitem__, reverse=falling
        )
        return filled + [at for at in keys if keys[at] is None]

    def csv(self) -> str:
        from eva.store.index import to_csv  # loads DuckDB

        rows: Rows = self.data or self.rows
        keys = list(dict.fromkeys(key for row in rows for key in row))
        return to_csv(keys, (dict.fromkeys(keys) | row for row in rows))


def _figure(cell: str) -> float | None:
    """The first number in a cell, or the share that it opens with, as in `3 of 4`."""
    if not (found := _FIGURE.search(cell.replace(",", ""))):
        return None
    return float(found[1]) / float(found[2] or 1) if found[2] != "0" else None


def formatted(
    title: str, data: Rows, columns: Mapping[str, Cell], note: str = "", words: int = 1
) -> TextTable:
    """A row of text for each row of numbers, less blank columns. With no rows there is no note."""
    rows = [
        {
            label: filled(cell, row) if isinstance(cell, str) else cell(row)
            for label, cell in columns.items()
        }
        for row in data
    ]
    return TextTable(title, rows, note if rows else "", words, data=data).without_blanks()


def pivoted(
    title: str, data: Rows, down: str, across: str, cell: Cell, note: str = ""
) -> TextTable:
    """A row for each value of one key, and a column for each value of another."""
    heading, cells = down.capitalize(), defaultdict[str, dict[str, str]](dict)
    for row in data:
        cells[row[down]][row[across]] = filled(cell, row) if isinstance(cell, str) else cell(row)
    blank = dict.fromkeys((row[across] for row in data), "-")
    rows = [{heading: label} | blank | found for label, found in cells.items()]
    return TextTable(title, rows, note if rows else "", data=data)


def success_range(row: Mapping[str, Any]) -> str:
    return percent_range(row["success_low"], row["success_high"]) if "success_low" in row else "-"


SUCCESS: dict[str, Cell] = {
    "Success": lambda row: filled(TALLY, row) if row["trials"] else "-",
    "Rate": "{success_rate:.0%}",
    "95% range": success_range,
}


def standings(results: Findings) -> TextTable:
    """A column that would say nothing of this campaign is left out."""
    data = results.tables["Candidates"]
    optional = {
        "mean_score": ("Score", ".2f", "Score is the mean share of the task that was done."),
        "mean_reward": (
            "Reward",
            ".4g",
            "Reward is the mean total of the trials that ran through.",
        ),
        "mean_time_s": ("Time (s)", ".1f", "Time is a mean, with its time limit for a failure."),
        "mean_steps": ("Steps", ".1f", "Steps are a mean, with its limit for a failure."),
        "starved_ticks": (
            "Starved ticks",
            ".1f",
            "Starved ticks are the steps in a trial at which the robot had to wait for the policy.",
        ),
        "seam_step_rad": (
            f"Seam ({results.seam_unit})",
            ".3f",
            "Seam is the largest jump between two chunks.",
        ),
        "letters": ("Group", "", "A shared letter means not separated."),
    }
    counts = SUCCESS if results.has_success else {"Trials": "{trials}"}
    columns, notes = {"Candidate": "{name}", **counts}, []
    if any(row.get("broke_off") for row in data):
        columns["Broke off"] = "{broke_off}"
        notes.append("A trial that the policy broke off has no reward, and loses its block.")
    if any(row["voids"] for row in data):
        columns["Voids"] = "{voids}"
        notes.append("Voids are attempts that were set aside, and are not in the other columns.")
    if all(row.get("mean_score") == row.get("success_rate") for row in data):
        del optional["mean_score"]
    if not any(row.get("starved_ticks") for row in data):
        del optional["starved_ticks"]
    if not results.seam_unit:
        del optional["seam_step_rad"]
    if len({row["letters"] for row in data}) < 2:
        del optional["letters"]
    for key, (label, spec, note) in optional.items():
        if any(row.get(key) is not None for row in data):
            columns[label] = f"{{{key}:{spec}}}"
            notes.append(note)
    return formatted("Candidates", data, columns, " ".join(notes))


def pairs(results: Findings) -> TextTable:
    return _paired(results) if results.plan.paired else _unpaired(results)


def _unpaired(results: Findings) -> TextTable:
    columns: dict[str, Cell] = {
        "Pair": "{of} v {over}",
        "Verdict": lambda row: row["winner"] or "not separated",
        "Success": lambda row: points(row["success_difference"]),
        "Interval": lambda row: span(row["band_low"], row["band_high"]),
        "Holm's p": "{p_value:.2g}",
    }
    note = (
        "Success is the first one's lead. The intervals hold for all pairs at once, at alpha "
        f"{results.plan.alpha:g}; the verdict comes from the p-value, which is the sharper test."
    )
    return formatted("Pairs", results.tables["Pairs"], columns, note, words=2)


def _paired(results: Findings) -> TextTable:
    def verdict(row: Mapping[str, Any]) -> str:
        if row["gate"] and not row["withheld_by_voids"]:
            return filled("{gate} at block {block}" if row["block"] else "{gate}", row)
        if row["winner"]:
            return f"{row['winner']} at block {row['block']}"
        if row["trade"]:
            return "a trade"
        return "withheld by voids" if row["withheld_by_voids"] else "not separated"

    def band(row: Mapping[str, Any]) -> str:
        if row["band_low"] > row["band_high"]:
            return DRIFT
        bar, cleared = -(results.plan.margin or 0), bool(row["block"] or row["trade"])
        return span(row["band_low"], row["band_high"], bar, cleared=cleared)

    columns: dict[str, Cell] = {
        "Pair": "{of} v {over}",
        "Verdict": verdict,
        "Band": band,
        "Success": lambda row: "-" if (gap := row["success_difference"]) is None else points(gap),
        "Blocks": "{blocks}",
        "Evidence": "{evidence:.2f}",
    }
    success = "Success is its lead on the blocks that both ran. "
    if results.plan.stop_early or not results.has_success:  # an early stop inflates it
        del columns["Success"]
        success = ""
    risk = results.risk * (1 if results.plan.margin is None else 2)  # a gate spends it on each end
    note = (
        "A block is one start, run once by each candidate. The band is the range in which the "
        "first one's true lead lies, from -100 (always behind) to 100 (always ahead). The chance "
        f"that any band misses is under {100 * risk:.3g}%. {success}"
        "Evidence grows from 0 to 1, where a verdict comes. It is not a probability."
    )
    return formatted("Pairs", results.tables["Pairs"], columns, note, words=2)


def funnel(results: Findings) -> TextTable:
    """A row for each milestone where tasks have their own. A lone one would repeat the rate."""
    data = results.tables["Milestones"]
    data = data if _has_stages(results) else []
    down, across = (
        ("milestone", "candidate") if data and data[0]["task"] else ("candidate", "milestone")
    )
    return pivoted("Milestones", data, down, across, TALLY)


def _has_stages(results: Findings) -> bool:
    return any(len(trial.milestones) > 1 for each in results.candidates for trial in each.trials)


def times(results: Findings) -> TextTable:
    columns = {
        "Candidate": "{name}",
        "Median (s)": "{median_time_s:.2f}",
        "Mean (s)": "{mean_time_s:.2f}",
        "Successes an hour": "{successes_per_hour:,.0f}",
    }
    note = (
        "A failure takes the whole time limit, and resets take none. "
        "There is no median unless half the trials succeeded."
    )
    timed = [row for row in results.tables["Candidates"] if {"mean_time_s", "mean_steps"} & {*row}]
    if any("mean_steps" in row for row in timed):
        steps = {"Median (steps)": "{median_steps:g}", "Mean (steps)": "{mean_steps:.1f}"}
        columns = {"Candidate": "{name}", **steps}
    return formatted("Time to success", timed, columns, note)


def smoothness(results: Findings) -> TextTable:
    data = [row | {"measure": SMOOTHNESS[row["measure"]]} for row in results.tables["Smoothness"]]
    note = (
        "Median and quartiles over the successful trials; higher is smoother. SPARC falls with "
        "each wobble in the tool's speed, and jerk with each sudden change of acceleration."
    )
    cell = "{median:.2f} ({low:.2f} to {high:.2f})"
    return pivoted("Smoothness", data, "candidate", "measure", cell, note)


def success_by_task(results: Findings) -> TextTable:
    def cell(row: Mapping[str, Any]) -> str:
        return f"{filled(TALLY, row)}: {row['rate']:.0%} ({percent_range(row['low'], row['high'])})"

    title, note = "Success by task", f"{EXPLORATORY} Each rate has its 95% range."
    return pivoted(title, results.tables[title], "task", "candidate", cell, note)


def success_by_condition(results: Findings) -> TextTable:
    title = "Success by condition"
    return pivoted(title, results.tables[title], "condition", "candidate", TALLY, EXPLORATORY)


def reward_by(results: Findings, key: str) -> TextTable:
    """By task, by condition or by a factor's level, where rewards are compared."""
    note = f"{EXPLORATORY} Each cell is a mean total, with the trials that ran through."
    title, cell = f"Reward by {key}", "{mean_reward:.4g} ({trials})"
    return pivoted(title, results.tables[title], key, "candidate", cell, note)


def curves(points: Rows) -> TextTable:
    columns: dict[str, Cell] = {"Tag": "{tag}={value}", "Candidate": "{candidate}"}
    if points and "mean_reward" in points[0]:
        columns |= {
            "Trials": "{trials}",
            "Broke off": "{broke_off}",
            "Reward": "{mean_reward:.4g}",
            "95% range": "{low:.4g} to {high:.4g}",
        }
        note = "Reward is the mean total of the trials that ran through."
        return formatted("Reward by tag", points, columns, note, words=2)
    columns |= {
        "Success": TALLY,
        "Rate": "{rate:.0%}",
        "95% range": lambda row: percent_range(row["low"], row["high"]),
    }
    return formatted("Success by tag", points, columns, words=2)


def factors(results: Findings) -> TextTable:
    columns: dict[str, Cell] = {
        "Candidate": "{candidate}",
        "Factor": "{factor}: {level} v {reference}",
        "Success": "{successes}/{trials} v {reference_successes}/{reference_trials}",
        "Effect": lambda row: points(row["effect"]),
        "Interval": lambda row: span(row["low"], row["high"], cleared=row["found"]),
        "Found": lambda row: "yes" if row["found"] else "no",
    }
    note = (
        f"{EXPLORATORY} An effect is found if its interval leaves out zero. "
        "The intervals hold all at once 95 times in 100."
    )
    return formatted("Factors", results.tables["Factors"], columns, note, words=2)


def failures(results: Findings) -> TextTable:
    columns = {
        "Candidate": "{candidate}",
        "Tag": "{tag}",
        "First milestone missed": "{missed}" if _has_stages(results) else "-",
        "Ending": "{ending}",
        "Trials": "{trials}",
    }
    return formatted("Failures", results.tables["Failures"], columns, words=4)


def voids(results: Findings) -> TextTable:
    if not (data := results.tables["Voids"]):
        return TextTable("Voids", [], "No trial is void.")
    columns = {
        "Candidate": "{candidate}",
        "Cause": "{cause}",
        "Voids": "{voids}",
        "After motion": "{after_motion}",
    }
    note = "A candidate has to win with its voids after motion counted as failures."
    return formatted("Voids", data, columns, note, words=2)
