"""What one candidate's trials, and one pair's test, come to."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from eva.core.values import Floats
from eva.stats.comparison import Comparison, Pair
from eva.stats.descriptive import (
    Interval,
    TimeToSuccess,
    mean_score_interval,
    time_to_success,
    wilson_interval,
)
from eva.store.ledger import Block, Trial


@dataclass(frozen=True)
class Figures:
    """One candidate. These describe it, and give no verdict. A figure with no data is None."""

    name: str
    trials: list[Trial]  # those that count and have a score, in running order
    voids: list[Trial]
    unscored: int
    letters: str | None  # candidates that share one were not separated
    left_at: int | None  # its last block, if it was dropped
    horizons: list[int]  # trials in all, as foreseen at each of `trials`

    @property
    def successes(self) -> int:
        return len(self._succeeded)

    @property
    def success_rate(self) -> float | None:
        return self.successes / len(self.trials) if self.trials else None

    @cached_property
    def success_interval(self) -> Interval:
        return wilson_interval(self.successes, len(self.trials))

    @property
    def mean_score(self) -> float | None:
        return float(np.mean(self._scores)) if self.trials else None

    @cached_property
    def score_interval(self) -> Interval:
        return mean_score_interval(self._scores, self.horizons)

    @cached_property
    def time(self) -> TimeToSuccess | None:
        limit_s = max((trial.time_limit_s for trial in self.trials), default=0.0)
        return time_to_success([trial.success_s for trial in self.trials], limit_s)

    @property
    def mean_time_s(self) -> float | None:
        """To success, with each failure counted as the time limit."""
        return self.time.restricted_mean_s if self.time else None

    @property
    def starved_ticks(self) -> float | None:
        """The mean for a trial."""
        return float(np.mean(values)) if (values := self.metric("starved_ticks")) else None

    @property
    def seam_step_rad(self) -> float | None:
        """The largest in any trial."""
        return max(self.metric("seam_step_rad"), default=None)

    def metric(self, key: str, *, successes_only: bool = False) -> list[float]:
        trials = self._succeeded if successes_only else self.trials
        return [value for trial in trials if (value := trial.metrics.get(key)) is not None]

    def on_task(self, instruction: str) -> Self:
        """The figures of the trials that had this instruction."""
        kept = [trial for trial in self.trials if trial.instruction == instruction]
        if len(kept) == len(self.trials):
            return self
        return replace(self, trials=kept, horizons=[len(kept)] * len(kept))

    def summary(self) -> dict[str, float]:
        """Every figure that has a value, by name."""
        values: dict[str, float | None] = {
            "trials": len(self.trials),
            "successes": self.successes,
            "voids": len(self.voids),
            "unscored": self.unscored,
        }
        if self.time:
            values |= {
                "success_rate": self.success_rate,
                "success_low": self.success_interval[0],
                "success_high": self.success_interval[1],
                "mean_score": self.mean_score,
                "score_low": self.score_interval[0],
                "score_high": self.score_interval[1],
                "mean_time_s": self.mean_time_s,
                "median_time_s": self.time.median_s,
                "successes_per_hour": self.time.successes_per_hour,
                "starved_ticks": self.starved_ticks,
                "seam_step_rad": self.seam_step_rad,
            }
        return {key: value for key, value in values.items() if value is not None}

    @cached_property
    def _succeeded(self) -> list[Trial]:
        return [trial for trial in self.trials if trial.success]

    @cached_property
    def _scores(self) -> list[float]:
        return [trial.score or 0.0 for trial in self.trials]


class Contest:
    """One pair's test. Every difference is the lead of `first` over `second`."""

    def __init__(
        self, pair: Pair, comparison: Comparison, blocks: list[Block], ranking: list[str]
    ) -> None:
        self.a, self.b = pair.a, pair.b  # in the design's order
        self.winner, self.loser = pair.winner, pair.loser
        self.first = pair.winner or min(pair.a, pair.b, key=ranking.index)
        self.second = pair.a if self.first == pair.b else pair.b
        self.block = pair.block  # of the verdict
        self.blocks = pair.blocks  # those that both ran
        self.evidence = pair.evidence
        self.family = pair.family
        self._pair, self._comparison, self._ran = pair, comparison, blocks

    @property
    def name(self) -> str:
        return f"{self.first} v {self.second}"

    @cached_property
    def bands(self) -> Floats:
        """(n, 2): the ends of the mean contrast after each of `blocks`."""
        bands = self._comparison.band(self._pair)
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
    def success_difference(self) -> float | None:
        """Of the success rates, on the blocks that both ran."""
        shared = [self._ran[block - 1].counted for block in self.blocks]
        leads = [bool(ran[self.first].success) - bool(ran[self.second].success) for ran in shared]
        return sum(leads) / len(leads) if leads else None
