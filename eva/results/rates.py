"""The rate that a selection or a precision reports, with an interval that holds at its stop."""

from collections.abc import Sequence

from eva.results.figures import Figures
from eva.results.glance import percent_range
from eva.results.outcomes import Outcome
from eva.results.wording import alone, counted
from eva.stats.comparison import AnalysisPlan
from eva.stats.descriptive import Interval, exact_interval
from eva.stats.precision import is_precise


def promised_interval(plan: AnalysisPlan, attempts: Sequence[Outcome]) -> Interval | None:
    """None where the plan promises none. At its low end, a void after motion is a failure."""
    if not (plan.rounds or plan.precision):
        return None
    voided = {each.block for each in attempts if each.void and each.moved}
    trials = [each for each in attempts if each.scored]
    successes = sum(bool(each.success) for each in trials)
    sure = sum(bool(each.success) and each.block not in voided for each in trials)
    starts = len(voided | {each.block for each in trials})
    if plan.precision and is_precise(successes, len(trials), plan.precision):
        high = min(successes / len(trials) + plan.precision, 1.0)
        return max(sure / starts - plan.precision, 0.0), high
    return exact_interval(sure, starts)[0], exact_interval(successes, len(trials))[1]


def rate(figures: Figures) -> str:
    """A sentence."""
    if figures.success_rate is None:
        return alone(figures)
    span = percent_range(*figures.success_interval)
    return f"{alone(figures).removesuffix('.')}: {figures.success_rate:.0%} (95% range {span})."


def precision_reached(figures: Figures, precision: float, *, over: bool) -> str:
    """A paragraph on how well a rate is known."""
    points = f"{100 * precision:g} points either way"
    if not is_precise(figures.successes, len(figures.trials), precision):
        way = "Run it again with more blocks." if over else "The campaign is not over."
        return f"The rate is not yet known to {points}. {way}"
    if any(void.moved for void in figures.voids):
        return f"The rate is known to {points}, but voids count as failures at the range's low end."
    return f"The rate is known to {points}, by an interval that allows for stopping there."


def announce(plan: AnalysisPlan) -> str:
    """What a selection or a precision will do, to be said before the first trial."""
    if plan.precision:
        return (
            f"Trials run until the success rate is known to {100 * plan.precision:g} points "
            f"either way, and at most {plan.budget:,} do."
        )
    *screen, confirmation = plan.rounds
    beside = "" if plan.baseline is None else ", beside the baseline"
    return (
        f"{counted(sum(size * blocks for size, blocks in screen), 'trial')} screen "
        f"{screen[0].candidates} candidates in {counted(len(screen), 'round')}. The pick then runs "
        f"{counted(confirmation.blocks, 'fresh start')}{beside}."
    )
