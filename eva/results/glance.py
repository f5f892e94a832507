"""The answer at a glance. The terminal, the report, the dashboard and a notebook all show this."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from html import escape
from typing import NamedTuple

from eva.results import wording
from eva.results.figures import Contest, Figures
from eva.results.unpaired import UnpairedContest
from eva.stats.comparison import AnalysisPlan
from eva.stats.descriptive import mean_interval

EVERY_PAIR = 6  # with more, only those are shown that place each candidate
_OBSERVED = {"mean_score": "Scores", "progress": "Scores", "total_reward": "Starts won"}
_UNITS = {"success": "points of success", "mean_score": "points of score"}


class RangeBar(NamedTuple):
    """One candidate in the picture. Its three places run from 0 to 1 along the axis."""

    name: str
    low: float
    value: float
    high: float
    figures: dict[str, str]  # by heading


@dataclass(frozen=True)
class Glance:
    """In the order in which it is shown. `method` and `caveats` fold away."""

    decision: str
    doubts: Sequence[str] = ()  # what could change the decision, or why there is none
    axis: Sequence[str] = ("0%", "100%")
    bars: Sequence[RangeBar] = ()
    comparisons: Sequence[dict[str, str]] = ()  # by heading
    key: str = ""  # to the comparisons
    method: Sequence[str] = ()
    caveats: Sequence[str] = ()

    def html(self, colours: Mapping[str, str]) -> str:
        """It needs glance.css, and no script."""
        from eva.results.pages import TEMPLATES

        return TEMPLATES.get_template("glance.html").render(glance=self, colours=colours)

    def for_notebook(self, about: str) -> str:
        from eva.results.pages import TEMPLATES

        about = f"<p>{escape(about)}</p>" if about else ""
        style = TEMPLATES.get_template("glance.css").render()
        return f"<style>{style}</style>{about}{self.html({})}"


def percent_range(low: float, high: float) -> str:
    return f"{100 * low:.0f}-{high:.0%}"


def picture(candidates: Sequence[Figures], plan: AnalysisPlan) -> tuple[list[str], list[RangeBar]]:
    """The ends of the axis, and each candidate's rate, or the score or reward that was compared."""
    rated = [each for each in candidates if each.has_success]
    rewarded = [each for each in candidates if each.rewards]
    if rewarded and (plan.endpoint == "total_reward" or not rated):
        axis, bars = _rewards(rewarded)
    elif plan.endpoint == "mean_score" and not plan.precision:
        axis, bars = ["0", "1"], list(map(_score, rated))
    else:
        timed = plan.endpoint == "progress_then_time" and any(each.time for each in rated)
        axis, bars = ["0%", "100%"], [_rate(each, timed) for each in rated]
    return axis, sorted(bars, key=lambda bar: -bar.value)


def _tally(figures: Figures) -> str:
    return f"{figures.successes:,} of {len(figures.trials):,}"


def _rate(figures: Figures, timed: bool) -> RangeBar:
    (low, high), rate = figures.success_interval, figures.success_rate or 0
    cells = {"Rate": f"{rate:.0%}", "95% range": percent_range(low, high)}
    cells["Success"] = _tally(figures)
    if timed:
        time, rate_hz = figures.time and figures.time.median_s, figures.nominal_hz
        shown = "-" if not time else f"{time * rate_hz:.0f} steps" if rate_hz else f"{time:.1f} s"
        cells["Median time"] = shown
    return RangeBar(figures.name, low, rate, high, cells)


def _score(figures: Figures) -> RangeBar:
    (low, high), score = figures.score_interval, figures.mean_score or 0
    cells = {"Score": f"{score:.2f}", "95% range": f"{low:.2f}-{high:.2f}"}
    return RangeBar(figures.name, low, score, high, cells | {"Success": _tally(figures)})


def _rewards(candidates: Sequence[Figures]) -> tuple[list[str], list[RangeBar]]:
    means = [each.mean_reward or 0 for each in candidates]
    ranges = [mean_interval(each.rewards) for each in candidates]
    values = [*means, *(end for ends in ranges for end in ends or ())]
    least, most = min(values), max(values)
    bars = []
    for each, mean, ends in zip(candidates, means, ranges, strict=True):
        low, high = ends or (mean, mean)
        cells = {
            "Mean reward": f"{mean:.4g}",
            "95% range": f"{low:.4g} to {high:.4g}" if ends else "-",
            "Trials": f"{len(each.rewards):,}",
        }
        at = [(x - least) / (most - least) if most > least else 0.5 for x in (low, mean, high)]
        bars.append(RangeBar(each.name, at[0], at[1], at[2], cells))
    return [f"{least:.4g}", f"{most:.4g}"], bars


def comparisons(
    contests: Sequence[Contest], plan: AnalysisPlan, risk: float, bars: Sequence[RangeBar]
) -> tuple[list[dict[str, str]], str]:
    """Who, by how much and how surely, with verdicts first; and the key to those rows."""
    met = [pair for pair in contests if pair.blocks or not plan.paired]
    shown = _telling(met) if plan.baseline is None else met
    if not shown:
        return [], ""
    places = {bar.name: place for place, bar in enumerate(bars)}
    shown.sort(key=lambda pair: (not (pair.decided or pair.trade), places.get(pair.second, 0)))
    rows = [
        {
            "Comparison": _who(pair),
            _OBSERVED.get(plan.endpoint, "Successes"): _observed(pair, plan),
            "True lead": _lead(pair, plan),
            "How surely": _surety(pair, risk),
        }
        for pair in shown
    ]
    unit = _UNITS.get(plan.endpoint, "starts won less lost, per 100")
    key = [f"The lead is the first one's, in {unit}."]
    if plan.margin is not None:  # a gate spends its risk on each end
        key.append(f"Each end of a range holds {100 * (1 - risk):.4g} times in 100.")
    if plan.endpoint == "progress_then_time" and any(pair.times for pair in shown):
        key.append("Sooner and later are medians.")
    if any(row["How surely"] == "not separated" for row in rows):
        key.append("Not separated does not mean equal.")
    if left_out := len(met) - len(shown):
        key.append(f"The table Pairs has {left_out} more.")
    return rows, " ".join(key)


def _lead(pair: Contest, plan: AnalysisPlan) -> str:
    if pair.inconsistent:
        return "drift"
    if isinstance(pair, UnpairedContest) and (pair.other_mix or not pair.same_tasks):
        return "-"
    return wording.span(*pair.band, -(plan.margin or 0), cleared=pair.decided or pair.trade)


def _telling(contests: Sequence[Contest]) -> list[Contest]:
    """For each candidate, the best that beat it or else the best that it met."""
    if len(contests) <= EVERY_PAIR:
        return list(contests)
    chosen: dict[str, Contest] = {}
    for pair in sorted(contests, key=lambda pair: not pair.winner):
        chosen.setdefault(pair.second, pair)
    return [pair for pair in contests if chosen[pair.second] is pair]


def _who(pair: Contest) -> str:
    verbs = {"pass": "passes against", "fail": "fails against"}
    verb = verbs.get(pair.gate or "", "beats" if pair.winner else "v")
    return f"{pair.first} {verb} {pair.second}"


def _observed(pair: Contest, plan: AnalysisPlan) -> str:
    if isinstance(pair, UnpairedContest):
        return " v ".join(f"{won:,} of {size:,}" for won, size in pair.totals)
    if not pair.shared:
        return "-"
    starts = len(pair.shared)
    if plan.endpoint in ("mean_score", "progress"):
        return " v ".join(f"{score:.2f}" for score in pair.mean_scores) + f" in {starts:,}"
    first, second = pair.earned_more if plan.endpoint == "total_reward" else pair.successes
    text = f"{first:,} v {second:,} of {starts:,}"
    saved = pair.usually_saved if plan.endpoint == "progress_then_time" else 0
    return f"{text}, {wording.sooner(saved)}" if abs(saved) >= 0.005 else text


def _surety(pair: Contest, risk: float) -> str:
    if pair.decided:
        return f"{100 * (1 - risk):.4g}% confidence"
    if pair.trade:
        return "a trade"
    if isinstance(pair, UnpairedContest) and not pair.same_tasks:
        return "other tasks"
    return "withheld by voids" if pair.withheld else pair.gate or "not separated"
