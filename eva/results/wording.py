"""A verdict in plain words."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from statistics import fmean

from eva.results.figures import Contest, Figures
from eva.results.outcomes import Outcome
from eva.results.tables import Rows
from eva.results.unpaired import UnpairedContest
from eva.stats.comparison import TIME_MARGIN, AnalysisPlan, Endpoint, Gate, time_contrast
from eva.stats.descriptive import wilson_interval
from eva.stats.planning import findable_gap

DRIFT = "inconsistent data; check for drift"
MOST_CLAUSES = 4
MOST_NAMES = 10
BREAKDOWNS = {"unsafe_action": "The guard refused", "policy_error": "A policy error ended"}
LEADS = {"success": "lead in success", "mean_score": "lead in score"}  # what a band holds
NET_WINS = "lead (the share of starts won, less the share lost)"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(names: Sequence[str], most: int | None = None, last: str = "and") -> str:
    if most and len(names) > most:
        names = [*names[:most], f"{len(names) - most:,} more"]
    return f" {last} ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def points(difference: float) -> str:
    return f"{(size := round(100 * difference)):+d} point{'' if abs(size) == 1 else 's'}"


def span(low: float, high: float, bar: float = 0, *, cleared: bool = False) -> str:
    """A range in points. Rounding never hides on which side of `bar` an end lies."""

    def end(value: float, side: str) -> str:
        past = bar - value if side == "over" else value - bar  # bands are rounded outwards, to 0.01
        if cleared and -5e-4 <= past < 0.01 - 5e-4:
            return f"{side} {100 * bar or 0:.3g}"
        digits = int(5e-4 <= abs(value - bar) < 0.01)
        return f"{100 * value:+.{digits}f}" if abs(value) >= 5e-4 else "0"

    return f"{end(low, 'over')} to {end(high, 'under')}"


def sooner(saved: float) -> str:
    return f"{abs(saved):.0%} {'sooner' if saved >= 0 else 'later'}"


def alone(figures: Figures) -> str:
    """What a candidate with no rival came to."""
    trials, reward = counted(len(figures.trials), "trial"), figures.mean_reward
    if figures.has_success:
        return f"{figures.name} succeeded in {figures.successes} of {trials}."
    if reward is None:
        return f"{figures.name} completed none of its {trials}."
    if figures.broke_off:
        trials = f"the {len(figures.trials) - figures.broke_off:,} of {trials} that ran through"
    return f"{figures.name} earned a mean total reward of {reward:.4g} in {trials}."


def wins(ranking: Sequence[str], contests: Sequence[Contest]) -> str:
    """Who beats whom, best first. Winners over the same rivals share a clause."""
    groups: dict[tuple[str, ...], list[str]] = {}
    for name in ranking:
        beaten = {contest.loser for contest in contests if contest.winner == name}
        if beaten:
            groups.setdefault(tuple(filter(beaten.__contains__, ranking)), []).append(name)
    clauses = [
        f"{listed(winners)} {'beats' if len(winners) == 1 else 'beat'} {listed(losers, MOST_NAMES)}"
        for losers, winners in groups.items()
    ]
    if len(clauses) > MOST_CLAUSES:
        clauses[MOST_CLAUSES:] = ["further verdicts follow"]
    return "; ".join(clauses)


def trades(contests: Sequence[Contest]) -> str:
    """Who would have won, had it succeeded as often."""
    cases = [
        f"{pair.first} is quicker or gets further than {pair.second} but succeeded less often"
        for pair in contests
        if pair.trade
    ]
    return f"{listed(cases, MOST_CLAUSES)}: that is a trade, and no win" if cases else ""


def costly(candidates: Sequence[Figures], contests: Sequence[Contest], endpoint: str) -> str:
    """Where an unbeaten winner did worse on something else that its user will care about."""
    losers, figures = {pair.loser for pair in contests}, {each.name: each for each in candidates}
    cases = []
    for pair in (pair for pair in contests if pair.winner and pair.winner not in losers):
        first, second = figures[pair.first], figures[pair.second]
        if pair.successes[0] < pair.successes[1]:
            cases.append(f"{first.name} succeeded less often than {second.name}")
        if endpoint == "total_reward":
            broke = [sum(both[side].reward is None for both in pair.shared) for side in (0, 1)]
            rewards = [(a.reward, b.reward) for a, b in pair.shared]
            if broke[0] > broke[1]:
                times = counted(broke[0], "time")
                cases.append(f"{first.name} broke off {times}, more often than {second.name}")
            if sum(a - b for a, b in rewards if a is not None and b is not None) < 0:
                cases.append(
                    f"{first.name} wins more starts than {second.name} but earns less in all"
                )
    return f"{listed(cases, MOST_CLAUSES)}." if cases else ""


def left_out(candidates: Sequence[Figures]) -> str:
    """The voids that a rate would otherwise hide: those after motion, or all of a candidate's."""
    counts = [
        f"{count:,} of {each.name}{'' if each.trials else ', which has no other'}"
        for each in candidates
        if (count := sum(void.moved or not each.trials for void in each.voids))
    ]
    return f"The rates leave out void trials: {listed(counts, MOST_NAMES)}." if counts else ""


def draws(ranking: Sequence[str], contests: Sequence[Contest], baseline: str | None) -> str | None:
    """Who is not separated, among those that could still be the best."""
    beaten = {contest.loser for contest in contests}
    unbeaten = [name for name in ranking if name not in beaten]
    pairs = [{pair.a, pair.b} for pair in contests if pair.winner is None and not pair.trade]
    if baseline is None and any(pair.issubset(unbeaten) for pair in pairs):
        return f"{listed(unbeaten)} are not separated"
    hub = baseline or next(iter(unbeaten), None)
    if rivals := [name for name in ranking if {name, hub} in pairs]:
        return f"{hub} is not separated from {listed(rivals)}"
    return None


def gates(
    contests: Sequence[Contest], plan: AnalysisPlan, idle: Sequence[str], most: int | None = None
) -> Iterator[str]:
    """A sentence for the candidates that failed, that passed, and that are undecided."""
    margin = f"{100 * (plan.margin or 0):.3g} points worse than {plan.baseline}"
    sentences: dict[Gate, str] = {
        "fail": "{names} {are} more than {margin}.",
        "pass": "{names} {are} at most {margin}.",
        "undecided": "It is not known whether {names} {are} at most {margin}.",
    }
    for gate, sentence in sentences.items():
        if names := [pair.b for pair in contests if pair.gate == gate and pair.b not in idle]:
            are = "is" if len(names) == 1 else "are"
            yield sentence.format(names=listed(names, most), are=are, margin=margin)
    if idle:
        yield f"{listed(idle, most)} cannot pass without a single success."


def reach(plan: AnalysisPlan) -> str:
    """What a budget can find, to be said before the first trial."""
    if plan.endpoint == "total_reward":
        return f"Up to {counted(plan.budget, 'block')} will run, and be scored by total reward."
    blocks = counted(plan.budget, "block")
    if len(plan.candidates) == 1:
        low, high = wilson_interval(plan.budget // 2, plan.budget)
        return f"{blocks} measure a success rate to within about {50 * (high - low):.0f} points."
    gap = findable_gap(plan)
    size = "over 90 points" if gap > 0.9 else f"about {100 * gap:.2g} points"
    if plan.margin is not None:
        return (
            f"With {blocks}, the gate decides 9 times in 10 if a candidate clears or misses the "
            f"margin by {size}. eva plan --margin gives the budget for your rates."
        )
    speed = ", or a steady gap in speed" if plan.endpoint == "progress_then_time" else ""
    return (
        f"{blocks} can find a gap in success of {size} 9 times in 10{speed}. "
        "eva plan gives the budget for a smaller one."
    )


def gaps(contests: Sequence[Contest], plan: AnalysisPlan) -> Iterator[str]:
    """Paragraphs on how far each winner led. One that succeeded less often is never left out.

    An early stop inflates the observed difference, so that is then left to `ranges`.
    """
    endpoint = plan.endpoint
    if unpaired := [pair for pair in contests if isinstance(pair, UnpairedContest)]:
        for lead in [pair for pair in unpaired if pair.decided][: 2 * MOST_CLAUSES]:
            first, second = (f"{won:,} of {size:,}" for won, size in lead.totals)
            gap = points(lead.success_difference)
            yield f"{lead.first} succeeded in {first}, and {lead.second} in {second} ({gap})."
        return
    decided = [pair for pair in contests if (pair.decided or pair.trade) and pair.shared]
    if endpoint == "total_reward":
        yield from map(_rewards, decided[:MOST_CLAUSES])
        return
    groups: dict[tuple[str, int, int], list[Contest]] = defaultdict(list)
    for place, pair in enumerate(decided):
        if place < 2 * MOST_CLAUSES or pair.successes[0] < pair.successes[1]:
            groups[pair.second, len(pair.shared), pair.successes[1]].append(pair)
    for (loser, starts, successes), pairs in groups.items():
        others = [_successes(pair, with_gap=not plan.stop_early) for pair in pairs]
        tally = listed([f"{loser} succeeded {counted(successes, 'time')}", *others])
        sentences = [f"From the same {counted(starts, 'start')}, {tally}."]
        if endpoint == "progress_then_time" and (timed := [p for p in pairs if p.times]):
            speeds = listed(list(map(_speed, timed)))
            sentences.append(f"Where both succeeded, {speeds} than {loser} on average.")
            sentences += [_races(pair) for pair in timed if _means_hide_it(pair)]
        elif endpoint != "success":
            progress = listed(list(map(_progress, pairs)))
            sentences.append(f"Getting part of the way counts too: {progress}.")
        yield " ".join(sentences)


def ranges(contests: Sequence[Contest], endpoint: Endpoint) -> str:
    """The winners' bands, which hold together with their verdicts. A gate's are less sure."""
    won = [pair for pair in contests if pair.winner and pair.block and not pair.gate]
    spans = [
        f"from {round(100 * pair.band[0]) or 'just above 0'} to {round(100 * pair.band[1])} "
        f"points for {pair.first} over {pair.second}"
        for pair in won[:MOST_CLAUSES]
        if not pair.inconsistent
    ]
    return f"The true {LEADS.get(endpoint, NET_WINS)} lies {listed(spans)}." if spans else ""


def rule(endpoint: Endpoint) -> str:
    """Said only where something other than success can win."""
    speed = (
        f"Finishing over {TIME_MARGIN:.0%} sooner counts as doing better, "
        "but nobody wins while behind on success."
    )
    return speed if endpoint == "progress_then_time" else ""


def dropped(candidates: Sequence[Figures], contests: Sequence[Contest], blocks: int) -> str:
    """Why some candidates ran fewer trials than others."""
    losers = {contest.loser for contest in contests}
    most = max(len(figures.trials) for figures in candidates)  # trials can run ahead of a stop
    early = [f for f in candidates if (f.left_at or blocks) < blocks and len(f.trials) < most]
    if not early:
        return ""
    names = listed([figures.name for figures in early], MOST_NAMES)
    they = "it" if len(early) == 1 else "each"
    why = "had lost" if all(f.name in losers for f in early) else "had nothing left to settle"
    return f"{names} ran fewer trials because eva stopped running {they} once it {why}."


def voids(candidates: Sequence[Figures], contests: Sequence[Contest]) -> str:
    """What voids did to the pairs that have no verdict."""
    moved = {figures.name: sum(void.moved for void in figures.voids) for figures in candidates}
    undecided = {name for pair in contests if not pair.decided for name in (pair.a, pair.b)}
    counts = [f"{count} for {name}" for name, count in moved.items() if count and name in undecided]
    if not counts:
        return ""
    rule = f"Voids count as failures against their own candidate ({listed(counts, MOST_NAMES)})."
    cases = [
        f"{name} would {_claim(pair, name)} only with its voids left out"
        for pair in contests
        if (name := pair.withheld)
    ]
    return f"Voids withhold a verdict: {listed(cases, MOST_CLAUSES)}. {rule}" if cases else rule


def lacking(candidates: Sequence[Figures], starts: int) -> str:
    """Of paired trials from elsewhere: who has no trial from some of the starts."""
    short = [f for f in candidates if len(f.trials) < starts]
    counts = [f"{f.name} lacks {starts - len(f.trials):,}" for f in short]
    rule = "Each is taken as a void, and counts as a failure against its own candidate."
    return f"Of the {starts:,} starts, {listed(counts, MOST_NAMES)}. {rule}" if short else ""


def never_succeeded(candidates: Sequence[Figures], contests: Sequence[Contest]) -> list[str]:
    """The candidates of a gate that cannot pass, however close they are to its baseline."""
    undecided = {pair.b for pair in contests if pair.gate == "undecided"}
    return [f.name for f in candidates if f.name in undecided and f.trials and not f.successes]


def factor_findings(rows: Rows) -> str:
    """The effects whose intervals leave out zero."""
    found = [
        f"{row['candidate']} with {row['factor']} {row['level']} against {row['reference']} "
        f"({points(row['effect'])})"
        for row in rows
        if row["found"]
    ]
    return f"Exploratory: success differed for {listed(found, MOST_CLAUSES)}." if found else ""


def breakdown(outcomes: Sequence[Outcome], whose: str = "") -> str:
    """What ended these trials, if the guard or an error ended every one."""
    endings = {outcome.ending for outcome in outcomes if not outcome.void}
    if len(endings) != 1 or (cause := BREAKDOWNS.get(endings.pop())) is None:
        return ""
    message = next((o.error for o in outcomes if o.error and not o.void), "it gave no reason")
    return f"{cause} every trial{whose}: {message.rstrip('.')}."


def _claim(pair: Contest, name: str) -> str:
    if name == pair.a:
        return f"beat {pair.b}"
    return "pass" if pair.gate else f"beat {pair.a}"


def _successes(pair: Contest, *, with_gap: bool) -> str:
    if not (lead := pair.success_difference):
        return f"{pair.first} as often"
    gap = f" ({points(lead)})" if with_gap else ""
    return f"{pair.first} {counted(pair.successes[0], 'time')}{gap}"


def _speed(pair: Contest) -> str:
    return f"{pair.first} finished {sooner(pair.time_saved)}"


def _means_hide_it(pair: Contest) -> bool:
    return pair.successes[0] <= pair.successes[1] and pair.time_saved <= TIME_MARGIN


def _races(pair: Contest) -> str:
    """The verdict is on who is quicker from a start, which the mean need not show."""
    contrasts = [time_contrast(*times) for times in pair.times]
    earlier, later = contrasts.count(-1), contrasts.count(1)
    return (
        f"{pair.first} was over {TIME_MARGIN:.0%} sooner from {counted(earlier, 'start')}, "
        f"and {pair.second} from {later or 'none'}."
    )


def _rewards(pair: Contest) -> str:
    """The verdict is on who earns more from a start, which the means need not follow."""
    both = [(a.reward, b.reward) for a, b in pair.shared if None not in (a.reward, b.reward)]
    starts = counted(len(pair.shared), "start")
    ahead = pair.earned_more[0]
    text = f"{pair.first} earned more than {pair.second} from {ahead:,} of the same {starts}"
    if both:
        first, second = (fmean(rewards[side] or 0 for rewards in both) for side in (0, 1))
        some = (
            f" in the {len(both):,} that both ran through" if len(both) < len(pair.shared) else ""
        )
        text += f" (a mean of {first:.4g} against {second:.4g}{some})"
    if pair.successes[0] < pair.successes[1]:
        text += f", but succeeded less often ({pair.successes[0]} against {pair.successes[1]})"
    return f"{text}."


def _progress(pair: Contest) -> str:
    first, second = pair.mean_scores
    return f"{pair.first} got {first:.0%} of the way on average against {second:.0%}"
