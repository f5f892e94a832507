"""How figures and verdicts are put into words."""

from collections.abc import Sequence
from datetime import datetime

from eva.results.figures import Contest, Figures
from eva.stats.comparison import TIME_MARGIN, Endpoint
from eva.store.ledger import Trial

DRIFT = "inconsistent data; check for drift"
MEANINGS: dict[Endpoint, str] = {
    "success": "to succeed more often",
    "progress": "to get further more often than the reverse",
    "progress_then_time": (
        f"to get further, or to finish over {TIME_MARGIN:.0%} sooner, more often than the reverse"
    ),
    "mean_score": "to reach more milestones on average",
}
MOST_CLAUSES = 4


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def shown(value: float | None, spec: str) -> str:
    return "-" if value is None else f"{value:{spec}}"


def points(difference: float | None) -> str:
    return "-" if difference is None else f"{round(100 * difference):+d} points"


def success_range(figures: Figures) -> str:
    low, high = figures.success_interval
    return f"{100 * low:.0f}-{high:.0%}" if figures.trials else "-"


def band_range(contest: Contest) -> str:
    return DRIFT if contest.inconsistent else "{:+.2f} to {:+.2f}".format(*contest.band)


def when(timestamp: str) -> str:
    """One of the store's timestamps, to the minute."""
    return f"{datetime.fromisoformat(timestamp):%Y-%m-%d %H:%M} UTC"


def outcome(trial: Trial) -> str:
    """How a trial went, in a few words."""
    if trial.ending is None:
        return "not ended"
    if trial.status == "void":
        return f"void: {trial.void_cause or trial.ending}"
    if trial.success:
        return f"success in {trial.success_s:.1f} s"
    ending = "assisted" if trial.assisted_s is not None else trial.ending
    score = f"{trial.credited} of {counted(len(trial.milestones), 'milestone')}"
    return ("unscored" if trial.credited is None else score) + f", {ending}" * (
        ending != "finished"
    )


def wins(ranking: Sequence[str], contests: Sequence[Contest]) -> str:
    """Who beats whom, best first. Winners over the same rivals share a clause."""
    groups: dict[tuple[str, ...], list[str]] = {}
    for name in ranking:
        beaten = {contest.loser for contest in contests if contest.winner == name}
        if beaten:
            groups.setdefault(tuple(filter(beaten.__contains__, ranking)), []).append(name)
    clauses = [
        f"{listed(winners)} {'beats' if len(winners) == 1 else 'beat'} {listed(losers)}"
        for losers, winners in groups.items()
    ]
    more = ["further verdicts follow"] * (len(clauses) > MOST_CLAUSES)
    return "; ".join(clauses[:MOST_CLAUSES] + more)


def draws(ranking: Sequence[str], contests: Sequence[Contest], baseline: str | None) -> str | None:
    """Who is not separated, among those that could still be the best."""
    beaten = {contest.loser for contest in contests}
    unbeaten = [name for name in ranking if name not in beaten]
    if baseline is None and len(unbeaten) > 1:
        return f"{listed(unbeaten)} are not separated"
    hub = baseline or next(iter(unbeaten), None)
    pairs = [{contest.a, contest.b} for contest in contests if contest.winner is None]
    if rivals := [name for name in ranking if {name, hub} in pairs]:
        return f"{hub} is not separated from {listed(rivals)}"
    return None


def success_leads(contests: Sequence[Contest]) -> str:
    """Each winner's lead in success. However many there are, a negative one is never left out."""
    decided = [(pair, pair.success_difference or 0.0) for pair in contests if pair.winner]
    return ", ".join(
        f"{pair.name} {points(lead)}"
        for place, (pair, lead) in enumerate(decided)
        if place < 2 * MOST_CLAUSES or lead < 0
    )
