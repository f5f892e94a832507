"""What to do about a campaign, in one line that claims no more than its tests have shown."""

from collections.abc import Sequence

from eva.results.figures import Contest, Figures
from eva.results.wording import listed

NAMED = 4  # more candidates than this are counted


def decide(
    candidates: Sequence[Figures], contests: Sequence[Contest], baseline: str | None, *, fair: bool
) -> str | None:
    """None without a win or a trade. Candidates come best first.

    Nobody is advised unless the trials were a `fair` choice among rivals, nor one that never
    succeeded.
    """
    names = [each.name for each in candidates]
    usable = {each.name for each in candidates if fair and (each.successes or not each.has_success)}
    if not any(pair.winner for pair in contests):
        return _trade(contests)
    if baseline is None:
        return _among_all(names, contests, usable)
    return _against(baseline, names, contests, usable)


def undecided(names: Sequence[str], baseline: str | None) -> str:
    """A clause."""
    if baseline is None or len(names) == 2:
        return f"{_some(names, 'the {} candidates')} are not separated"
    rivals = [name for name in names if name != baseline]
    return f"{baseline} is not separated from {_some(rivals, 'its {} rivals', 'or')}"


def _among_all(names: Sequence[str], contests: Sequence[Contest], usable: set[str]) -> str:
    """Only a beaten candidate is shown not to be the best."""
    wins = {(pair.winner, pair.loser) for pair in contests if pair.winner}
    losers = {loser for _, loser in wins}
    beaten = [name for name in names if name in losers]
    unbeaten = [name for name in names if name not in losers]
    if not unbeaten:
        return "No winner: each candidate was beaten by another."
    sweepers = [name for name in unbeaten if all((name, loser) in wins for loser in beaten)]
    rest = [name for name in unbeaten if name not in sweepers]
    others = _some(beaten, "{} others" if rest else "the other {}")
    out = f"{_some(beaten, 'the other {}')} {'was' if len(beaten) == 1 else 'were'} beaten"
    # A trade, or a win that only voids withhold, is a reason to tell the unbeaten apart.
    unlike = any((p.trade or p.withheld) and not {p.a, p.b} & losers for p in contests)
    if len(rest) < len(sweepers) <= NAMED and not unlike:
        left = f" {listed(rest)} {'is' if len(rest) == 1 else 'are'} not ruled out."
        return _advice("Use", sweepers, others, usable) + (left if rest else "")
    if len(unbeaten) == 1 and unbeaten[0] in usable:
        return f"Use {unbeaten[0]}: {out}."
    if len(unbeaten) > NAMED:
        return f"No single winner: {len(unbeaten)} of {len(names)} candidates are unbeaten."
    if usable.issuperset(unbeaten) and not unlike:
        return f"The best is {listed(unbeaten, last='or')}: {out}."
    if len(unbeaten) == 1:
        return f"Only {unbeaten[0]} is unbeaten."
    return f"No single winner: {listed(unbeaten)} are unbeaten, of {len(names)} candidates."


def _against(
    baseline: str, names: Sequence[str], contests: Sequence[Contest], usable: set[str]
) -> str:
    """The rivals have not been tested against each other."""
    better = [n for n in names if any(p.winner == n != baseline for p in contests)]
    worse = [n for n in names if any(p.loser == n != baseline for p in contests)]
    if len(better) > NAMED or (better and len(contests) > 1 and not usable.issuperset(better)):
        verb = "beats" if len(better) == 1 else "beat"
        return f"{_some(better, '{} candidates')} {verb} {baseline}."
    if better and len(contests) > 1:
        each = "it" if len(better) == 1 else "each"
        return f"Prefer {listed(better, last='or')} to {baseline}: {each} beats the baseline."
    if better:
        return _advice("Use", better, baseline, usable)
    if len(worse) == len(contests):
        return _advice("Keep", [baseline], _some(worse, "all {} rivals"), usable)
    return f"Nothing is shown to beat {baseline}, which beats {_some(worse, '{} rivals')}."


def _advice(verb: str, winners: Sequence[str], losers: str, usable: set[str]) -> str:
    one = len(winners) == 1
    if usable.issuperset(winners):
        return f"{verb} {listed(winners, last='or')}: {'it' if one else 'each'} beats {losers}."
    return f"{listed(winners)} {'beats' if one else 'beat'} {losers}."


def _trade(contests: Sequence[Contest]) -> str | None:
    if not (trades := [pair for pair in contests if pair.trade]):
        return None
    if len(contests) > 1:
        return "No winner: a candidate that is quicker or gets further succeeded less often."
    first, second = trades[0].first, trades[0].second
    return f"A trade: {first} is quicker or gets further, but {second} succeeded more often."


def _some(names: Sequence[str], many: str, last: str = "and") -> str:
    return listed(names, last=last) if len(names) <= NAMED else many.format(len(names))
