"""What a selection's screen came to. It chose what ran, so none of its figures is a result."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property

from eva.results import rates
from eva.results.analysis import Analysis
from eva.results.figures import Figures
from eva.results.outcomes import Outcome
from eva.results.screening import Screen
from eva.results.tables import Rows
from eva.results.wording import counted, listed
from eva.stats.selection import SHORTLIST
from eva.store.ledger import Trial

NO_VERDICT = "A screen is no verdict: another candidate may be as good as the pick, or better."


class ScreenFindings:
    """Those that lasted longest come first."""

    def __init__(self, analysis: Analysis, screen: Screen, ended: Sequence[Trial]) -> None:
        self.selected = screen.selected
        self._analysis, self._screen = analysis, screen
        self._trials = [trial for trial in ended if screen.holds(trial)]

    @cached_property
    def screened(self) -> list[Figures]:
        """Each candidate's trials in the screen, with a judge's score where a person gave none."""
        kept: dict[str, list[Outcome]] = defaultdict(list)
        for trial in self._trials:
            kept[trial.candidate].append(
                self._analysis.outcome(self._screen.steering(trial) or trial)
            )
        return [
            Figures(
                name=name,
                trials=[each for each in kept[name] if each.scored],
                voids=[each for each in kept[name] if each.void],
                unscored=sum(not (each.scored or each.void) for each in kept[name]),
                letters=None,
                left_at=left_at,
            )
            for name, left_at in self._screen.standings().items()
        ]

    @property
    def rows(self) -> Rows:
        candidates = self._analysis.design.candidates
        return [
            {
                "candidate": each.name,
                "step": candidates[each.name].tags.get("step"),
                "selected": each.name == self.selected,
                "left_at": each.left_at,
                "trials": len(each.trials),
                "successes": each.successes if each.has_success else None,
                "mean_score": each.mean_score,
                "mean_reward": each.mean_reward,
                "voids": len(each.voids),
            }
            for each in self.screened
        ]

    def headline(self, confirmed: Sequence[Figures]) -> str:
        field = counted(self._analysis.plan.rounds[0].candidates, "candidate")
        if self.selected is None:
            return f"There is no pick yet: the screen of {field} is not over."
        own = (rates.rate(each) for each in confirmed if each.name == self.selected and each.trials)
        return f"The pick of {field} is {self.selected}. {next(own, '')}".strip()

    @property
    def paragraph(self) -> str:
        trials = counted(sum(len(each.trials) for each in self.screened), "trial")
        runners_up = listed([each.name for each in self.screened[1:SHORTLIST]])
        return (
            f"The screen took {trials}. The pick's figures come only from the fresh starts that "
            f"followed it. {NO_VERDICT} Next came {runners_up}."
        )

    def caveats(self) -> Iterator[str]:
        if self.selected and (leader := self._screen.leader) != self.selected:
            yield (
                f"As its scores now stand, the screen ends with {leader} ahead. The pick stands, "
                "since its confirmation had begun."
            )
        if any(t.status != "scored" and t.status != "void" and t.judged for t in self._trials):
            yield "The screen went by a judge's scores, which are model-labelled and not audited."
