"""One person's sitting: which trials wait for them, and where their answers go."""

from collections.abc import Sequence

from eva.campaign import scores
from eva.core.errors import InputError
from eva.results.raters import audit_sample, second_opinion
from eva.store.campaign import Campaign
from eva.store.ledger import Trial
from eva.store.raters import signing


class Rater:
    """Others may be at work on the same campaign, and whatever they gave first stands.

    With `share`, this is a second rater of that share. With `everything`, it is also asked about
    the trials that no verdict needs.
    """

    def __init__(
        self,
        campaign: Campaign,
        by: str | None,
        share: float | None = None,
        everything: bool = False,
    ) -> None:
        self.campaign, self._by, self.second = campaign, by, share is not None
        self.rated: list[int] = []  # in this sitting, in order
        self._sample = [] if share is None else audit_sample(campaign, share)
        if self._sample and campaign.kind == "imported":
            raise InputError("Imported trials have no video to rate a second time.")
        if any(campaign.is_pruned(trial.number) for trial in self._sample):
            raise InputError(f"{campaign.id} was pruned, so it has no video to rate a second time.")
        self._everything = everything

    def waiting(self) -> list[Trial]:
        """As of now: an audit that gives the verdict makes the later ones needless."""
        self.campaign.refresh()
        if self.second:
            return list(filter(self._is_open, self._sample))
        return scores.waiting(self.campaign, everything=self._everything)

    def score(
        self,
        trial: Trial,
        reached: int,
        marks_s: Sequence[float] = (),
        tag: str | None = None,
        note: str | None = None,
    ) -> bool:
        """Return whether it was taken. A rater may correct what they gave in this sitting."""
        with self.campaign.updating("scores"), signing(self.campaign, self._by) as name:
            if not self._may_rate(trial, name):
                return False
            if not self.second:
                reason = "corrected by its rater" if trial.number in self.rated else None
                extras = {"reason": reason, "tag": tag, "note": note}
                scores.score_trial(self.campaign, trial, reached, name, marks_s=marks_s, **extras)
            elif 0 <= reached <= len(trial.milestones):
                scores.audit_trial(self.campaign, trial, reached, name)
            else:
                raise InputError(f"Trial {trial.number} has {len(trial.milestones)} milestones.")
        return self._note(trial)

    def void(self, trial: Trial, cause: str, note: str | None = None) -> bool:
        with self.campaign.updating("scores"), signing(self.campaign, self._by) as name:
            if self.second or not self._may_rate(trial, name):
                return False
            scores.void_trial(self.campaign, trial, cause, name, note=note)
        return self._note(trial)

    def _note(self, trial: Trial) -> bool:
        if trial.number not in self.rated:
            self.rated.append(trial.number)
        return True

    def _may_rate(self, trial: Trial, name: str) -> bool:
        own = trial.number in self.rated and trial.history[-1].by == name
        return own or self._is_open(trial)

    def _is_open(self, trial: Trial) -> bool:
        if self.second:
            return trial.status == "scored" and second_opinion(trial) is None
        return trial.status in ("unscored", "judged")
