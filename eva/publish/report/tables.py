"""The tables of results, as text that the terminal, the report and the dashboard all show."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from eva.results.figures import Figures
from eva.results.results import Results
from eva.results.wording import band_range, points, shown, success_range
from eva.store.ledger import Trial

SMOOTHNESS = {"sparc": "SPARC", "ldlj": "Log dimensionless jerk"}


@dataclass(frozen=True)
class TextTable:
    """A table whose rows have the same keys. One with no rows is only its note."""

    title: str
    rows: list[dict[str, str]]
    note: str = ""
    words: int = 1  # how many columns, from the left, hold words and not figures
    command: str = ""  # for the reader to copy

    @property
    def columns(self) -> list[str]:
        return list(self.rows[0]) if self.rows else []

    @property
    def numeric(self) -> list[str]:
        return self.columns[self.words :]

    def csv(self) -> str:
        from eva.store.index import to_csv  # loads DuckDB

        def cell(text: str) -> str | float:
            return float(text) if re.fullmatch(r"-\d+\.\d+", text) else "" if text == "-" else text

        return to_csv(self.columns, ({k: cell(v) for k, v in row.items()} for row in self.rows))


def standings(results: Results) -> TextTable:
    lettered = any(figures.letters for figures in results.candidates)
    rows = [
        {
            "Candidate": figures.name,
            "Success": _tally(figures.successes, len(figures.trials)),
            "Rate": shown(figures.success_rate, ".0%"),
            "95% range": success_range(figures),
            "Score": shown(figures.mean_score, ".2f"),
            "Time (s)": shown(figures.mean_time_s, ".1f"),
            "Starved ticks": shown(figures.starved_ticks, ".1f"),
            "Seam (rad)": shown(figures.seam_step_rad, ".3f"),
            **({"Group": figures.letters or ""} if lettered else {}),
        }
        for figures in results.candidates
    ]
    note = (
        "Score, time and starved ticks are means; a failure takes the whole time limit. "
        "Seam is the largest joint step between chunks."
    )
    return TextTable("Candidates", rows, note + " A shared letter means not separated." * lettered)


def pairs(results: Results) -> TextTable:
    rows = [
        {
            "Pair": pair.name,
            "Verdict": f"{pair.winner} at block {pair.block}" if pair.winner else "not separated",
            "Band": band_range(pair),
            "Success": points(pair.success_difference),
            "Blocks": str(len(pair.blocks)),
            "Evidence": f"{pair.evidence:.0%}",
        }
        for pair in results.contests
    ]
    protocol = results.design.protocol
    note = (
        f"The band holds the first candidate's lead on {protocol.endpoint}, from -1 to 1, at "
        f"alpha {protocol.alpha:g}. Success is its lead on the blocks that both ran. "
        "Evidence is progress towards a verdict, and no p-value."
    )
    return TextTable("Pairs", rows, note * bool(rows), words=3)


def funnel(results: Results) -> TextTable:
    counts = results.milestones
    rows = [
        {"Candidate": figures.name}
        | {label: _tally(*each.get(figures.name, (0, 0))) for label, each in counts.items()}
        for figures in results.candidates
        if figures.trials
    ]
    return TextTable("Milestones", rows)


def times(results: Results) -> TextTable:
    rows = [
        {
            "Candidate": figures.name,
            "Median (s)": shown(time.median_s, ".2f"),
            "Mean (s)": f"{time.restricted_mean_s:.2f}",
            "Successes an hour": f"{time.successes_per_hour:,.0f}",
        }
        for figures in results.candidates
        if (time := figures.time)
    ]
    note = (
        "A failure takes the whole time limit, and resets take none. "
        "There is no median unless half the trials succeeded."
    )
    return TextTable("Time to success", rows, note * bool(rows))


def quartiles(figures: Figures, measure: str) -> list[float]:
    """Of a smoothness measure. Only successes went equally far, so only they can be compared."""
    values = figures.metric(measure, successes_only=True)
    return np.percentile(values, [25, 50, 75]).tolist() if values else []


def smoothness(results: Results) -> TextTable:
    def cell(values: list[float]) -> str:
        return "{1:.2f} ({0:.2f} to {2:.2f})".format(*values) if values else "-"

    rows = [
        {"Candidate": figures.name}
        | {label: cell(quartiles(figures, key)) for key, label in SMOOTHNESS.items()}
        for figures in results.candidates
        if quartiles(figures, "sparc")
    ]
    note = "Median and quartiles of the successful trials' tool paths. Higher is smoother."
    return TextTable("Smoothness", rows, note * bool(rows))


def splits(results: Results) -> Iterator[TextTable]:
    """By task and by condition, where there is more than one."""
    yield _split(results, "Task", lambda trial: trial.instruction)
    yield _split(results, "Condition", lambda trial: trial.condition)


def failures(results: Results) -> TextTable:
    def cause(trial: Trial) -> tuple[str, str, str]:
        missed = next(iter(trial.milestones[trial.credited :]), "-")
        ending = "assisted" if trial.assisted_s is not None else str(trial.ending)
        return trial.tag or "-", missed, ending

    rows = [
        {
            "Candidate": figures.name,
            "Tag": tag,
            "First milestone missed": missed,
            "Ending": ending,
            "Trials": str(count),
        }
        for figures in results.candidates
        for (tag, missed, ending), count in Counter(
            cause(trial) for trial in figures.trials if not trial.success
        ).most_common()
    ]
    return TextTable("Failures", rows, words=4)


def _split(results: Results, column: str, key: Callable[[Trial], str]) -> TextTable:
    groups: dict[str, dict[str, list[Trial]]] = defaultdict(lambda: defaultdict(list))
    for figures in results.candidates:
        for trial in figures.trials:
            groups[key(trial)][figures.name].append(trial)
    rows = [
        {column: label} | {f.name: _successes(groups[label][f.name]) for f in results.candidates}
        for label in sorted(groups)
        if len(groups) > 1
    ]
    note = "Exploratory: no verdict rests on this table."
    return TextTable(f"Success by {column.lower()}", rows, note * bool(rows))


def _successes(trials: list[Trial]) -> str:
    return _tally(sum(bool(trial.success) for trial in trials), len(trials))


def _tally(count: int, total: int) -> str:
    return f"{count} of {total}" if total else "-"
