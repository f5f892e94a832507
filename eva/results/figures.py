"""What one candidate's trials, and one pair's test, come to."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import fmean, median
from typing import Self

import numpy as np

from eva.core.values import NOMINAL_RATE, Floats
from eva.results.outcomes import Outcome
from eva.stats.comparison import Pair
from eva.stats.descriptive import (
    Interval,
    TimeToSuccess,
    mean_score_interval,
    time_to_success,
    wilson_interval,
)


@dataclass(frozen=True)
class Figures:
    """One candidate. These describe it, and give no verdict. A figure with no data is None."""

    name: str
    trials: list[Outcome]  # those that count and have a score, in running order
    voids: list[Outcome]
    unscored: int
    letters: str | None  # candidates that share one were not separated
    left_at: int | None  # its last block, if it was dropped
    promised: Interval | None = None  # of its success rate, where the design has a better one

    @cached_property
    def has_success(self) -> bool:
        """Whether it has a trial that could succeed."""
        return any(not trial.reward_only for trial in self.trials)

    @property
    def rewards(self) -> list[float]:
        """Of the trials that did not break off."""
        return [trial.reward for trial in self.trials if trial.reward is not None]

    @property
    def mean_reward(self) -> float | None:
        return float(np.mean(self.rewards)) if self.rewards else None

    @property
    def broke_off(self) -> int | None:
        """Where only rewards are compared, the trials that earned none and lost their blocks."""
        rewarded = [trial for trial in self.trials if trial.reward_only]
        return sum(trial.reward is None for trial in rewarded) if rewarded else None

    @property
    def successes(self) -> int:
        return len(self._succeeded)

    @property
    def success_rate(self) -> float | None:
        return self.successes / len(self.trials) if self.has_success else None

    @cached_property
    def success_interval(self) -> Interval:
        return self.promised or wilson_interval(self.successes, len(self.trials))

    @property
    def mean_score(self) -> float | None:
        return float(np.mean(self._scores)) if self.has_success else None

    @cached_property
    def score_interval(self) -> Interval:
        horizons = [  # trials in all, as foreseen at each
            done + max(trial.budget - trial.block, 0)
            if trial.budget and trial.block
            else len(self.trials)
            for done, trial in enumerate(self.trials, 1)
        ]
        return mean_score_interval(self._scores, horizons)

    @cached_property
    def time(self) -> TimeToSuccess | None:
        limits_s = [trial.time_limit_s for trial in self.trials]
        return time_to_success([t.time_s for t in self.trials], limits_s) if any(limits_s) else None

    @property
    def mean_time_s(self) -> float | None:
        """To success, with each failure counted as its own time limit."""
        return self.time.restricted_mean_s if self.time else None

    @property
    def starved_ticks(self) -> float | None:
        """The mean for a trial."""
        return float(np.mean(values)) if (values := self.metric("starved_ticks")) else None

    @property
    def seam_step_rad(self) -> float | None:
        """The largest in any trial."""
        return max(self.metric("seam_step_rad"), default=None)

    def metric(self, key: str) -> list[float]:
        return [value for trial in self.trials if (value := trial.metrics.get(key)) is not None]

    def quartiles(self, key: str) -> list[float]:
        """Of a metric, over the successes."""
        values = replace(self, trials=self._succeeded).metric(key)
        return np.percentile(values, [25, 50, 75]).tolist() if values else []

    def on_task(self, task: str) -> Self:
        """The figures of the trials of one task."""
        kept = [trial for trial in self.trials if trial.task == task]
        if len(kept) == len(self.trials):
            return self
        return replace(self, trials=[replace(t, budget=None) for t in kept], promised=None)

    def summary(self) -> dict[str, float]:
        """Every figure that has a value, by name."""
        values: dict[str, float | None] = {
            "trials": len(self.trials),
            "successes": self.successes if self.has_success or not self.trials else None,
            "mean_reward": self.mean_reward,
            "broke_off": self.broke_off,
            "starved_ticks": self.starved_ticks,
            "voids": len(self.voids),
            "unscored": self.unscored,
        }
        if self.has_success:
            values |= {
                "success_rate": self.success_rate,
                "success_low": self.success_interval[0],
                "success_high": self.success_interval[1],
                "mean_score": self.mean_score,
                "score_low": self.score_interval[0],
                "score_high": self.score_interval[1],
                **self._times(),
                "seam_step_rad": self.seam_step_rad,
            }
        return {key: value for key, value in values.items() if value is not None}

    @property
    def nominal_hz(self) -> float | None:
        """What turns its times into steps, where an environment's step time is not known."""
        return next(iter(self.metric(NOMINAL_RATE)), None)

    def _times(self) -> dict[str, float | None]:
        if (time := self.time) is None:
            return {}
        if rate_hz := self.nominal_hz:
            median = time.median_s and round(time.median_s * rate_hz, 1)
            return {"mean_steps": time.restricted_mean_s * rate_hz, "median_steps": median}
        return {
            "mean_time_s": time.restricted_mean_s,
            "median_time_s": time.median_s,
            "successes_per_hour": time.successes_per_hour,
        }

    @cached_property
    def _succeeded(self) -> list[Outcome]:
        return [trial for trial in self.trials if trial.success]

    @cached_property
    def _scores(self) -> list[float]:
        return [trial.score or 0.0 for trial in self.trials]


class Contest:
    """One pair's test. Every difference is the lead of `first` over `second`."""

    def __init__(
        self, pair: Pair, blocks: Mapping[int, Mapping[str, Outcome]], ranking: list[str]
    ) -> None:
        self.a, self.b = pair.a, pair.b  # in the design's order
        self.winner, self.loser = pair.winner, pair.loser
        self.gate = pair.gate  # of `b`, since `a` is the baseline
        self.first = pair.b if pair.gate else pair.ahead or min(pair.a, pair.b, key=ranking.index)
        self.second = pair.a if self.first == pair.b else pair.b
        self.block = pair.block if pair.favoured else None  # of the verdict
        self.decided = pair.favoured is not None
        self.withdrawn = bool(pair.block and not pair.ahead)  # later blocks reversed a verdict
        self.trade = pair.trade  # `first` is ahead, but has succeeded less often
        self.withheld = pair.withheld
        self.blocks = pair.blocks  # those that both attempted
        self.evidence: float | None = pair.evidence
        self.p_value: float | None = None  # only a fixed-size test has one
        self.family = pair.family
        self._pair, self._blocks = pair, blocks

    @property
    def name(self) -> str:
        return f"{self.first} v {self.second}"

    @cached_property
    def bands(self) -> Floats:
        """(n, 2): the ends of the mean contrast after each of `blocks`."""
        bands = self._pair.band()
        return bands if self.first == self.b else 0.0 - bands[:, ::-1]

    @property
    def band(self) -> Interval:
        low, high = self.bands[-1] if self.blocks else (-1, 1)
        return float(low), float(high)

    @property
    def inconsistent(self) -> bool:
        return self.band[0] > self.band[1]

    @property
    def means(self) -> Floats:
        """(n,): the mean contrast after each of `blocks`."""
        sums: Floats = np.cumsum(self._pair.contrasts) * (1 if self.first == self.b else -1)
        return sums / np.arange(1, len(self.blocks) + 1)

    @cached_property
    def shared(self) -> list[tuple[Outcome, Outcome]]:
        """The trials of `first` and `second` in each block where both have one that counts."""
        blocks = (self._blocks.get(number, {}) for number in self.blocks)
        both = (ran for ran in blocks if self.a in ran and self.b in ran)
        return [(ran[self.first], ran[self.second]) for ran in both]

    @cached_property
    def successes(self) -> list[int]:
        """Of `first` and of `second`, in `shared`."""
        return [sum(bool(both[side].success) for both in self.shared) for side in (0, 1)]

    @property
    def mean_scores(self) -> list[float]:
        return [fmean(both[side].score or 0 for both in self.shared) for side in (0, 1)]

    @property
    def earned_more(self) -> list[int]:
        """How often each did. A trial that broke off has earned least."""
        rewards = [
            [-np.inf if t.reward is None else t.reward for t in both] for both in self.shared
        ]
        return [sum(both[side] > both[1 - side] for both in rewards) for side in (0, 1)]

    @cached_property
    def times(self) -> list[tuple[float, float]]:
        """From each start where both succeeded."""
        return [(a.time_s, b.time_s) for a, b in self.shared if a.time_s and b.time_s]

    @property
    def time_saved(self) -> float:
        """By `first`, as a share of the mean time that `second` took."""
        return (
            1 - sum(a for a, _ in self.times) / sum(b for _, b in self.times) if self.times else 0
        )

    @property
    def usually_saved(self) -> float:
        """The median over those starts, which one slow trial cannot turn round."""
        return 1 - median(a / b for a, b in self.times) if self.times else 0

    @property
    def success_difference(self) -> float | None:
        if not self.shared or self.shared[0][0].reward_only:
            return None
        return (self.successes[0] - self.successes[1]) / len(self.shared)
