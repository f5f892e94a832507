"""One person's sitting: which trials wait for them, and where their answers go."""

from collections.abc import Container, Sequence
from contextlib import ExitStack

from eva.core.errors import InputError
from eva.scoring import scores
from eva.scoring.second_rating import sample_to_rate, second_opinion
from eva.scoring.signing import signing
from eva.store.campaign import Campaign
from eva.store.disk import writing
from eva.store.ledger import Trial
from eva.store.locks import locked


class Rater:
    """Others may be at work on the same campaign. Each is given trials of their own.

    `by` is a name, or None for the login. With `share`, this is a second rater of that share.
    With `everything`, it is also asked about the trials that no verdict needs.
    """

    def __init__(
        self,
        campaign: Campaign,
        by: str | None,
        share: float | None = None,
        everything: bool = False,
    ) -> None:
        self.campaign, self.by, self.second = campaign, by, share is not None
        self.rated: list[int] = []  # in this sitting, in order
        self._share, self._everything = share, everything
        self._sample = [] if share is None else sample_to_rate(campaign, share)
        if self._sample and not campaign.kind.recorded:
            raise InputError("Imported trials have no video to rate a second time.")
        if any(campaign.is_pruned(trial.number) for trial in self._sample):
            raise InputError(f"{campaign.id} was pruned, so it has no video to rate a second time.")
        self._held = ExitStack()
        self._last_lines: dict[int, int] = {}  # how long each trial's history was, once rated

    def colleague(self, by: str | None) -> "Rater":
        """Another person at the same job."""
        return Rater(self.campaign, by, self._share, self._everything)

    def waiting(self) -> list[Trial]:
        """As of now: an audit that gives the verdict makes the later ones needless."""
        self.campaign.refresh()
        if self.second:
            return list(filter(self._is_open, self._sample))
        return scores.waiting(self.campaign, everything=self._everything)

    def take(self, skipped: Container[int] = ()) -> Trial | None:
        """A waiting trial that nobody else has. It is this rater's until the next, or `leave`."""
        self.leave()
        folder = self.campaign.views / "rating"
        with writing(folder):
            folder.mkdir(parents=True, exist_ok=True)
            for trial in self.waiting():
                if trial.number in skipped or scores.is_with_operator(self.campaign, trial):
                    continue
                lock = locked(folder / str(trial.number), create=True, wait=False)
                if self._held.enter_context(lock) and self._is_still_open(trial):
                    return trial
                self.leave()
        return None

    def leave(self) -> None:
        """Let others have the trial that was taken."""
        self._held.close()

    def score(
        self,
        trial: Trial,
        reached: int,
        marks_s: Sequence[float] = (),
        tag: str | None = None,
        note: str | None = None,
        *,
        correcting: bool = False,
    ) -> bool:
        """Return whether it was taken. A rater may correct what they gave in this sitting."""
        with scores.exclusively(self.campaign), signing(self.campaign, self.by) as name:
            if not self._may_rate(trial, correcting):
                return False
            if self.second:
                scores.rate_again(self.campaign, trial, reached, name)
            else:
                reason = "corrected by its rater" if correcting else None
                extras = {"reason": reason, "tag": tag, "note": note}
                scores.score_trial(self.campaign, trial, reached, name, marks_s=marks_s, **extras)
            return self._note(trial)

    def void(
        self, trial: Trial, cause: str, note: str | None = None, *, correcting: bool = False
    ) -> bool:
        with scores.exclusively(self.campaign), signing(self.campaign, self.by) as name:
            if self.second or not self._may_rate(trial, correcting):
                return False
            scores.void_trial(self.campaign, trial, cause, name, note=note)
            return self._note(trial)

    def _note(self, trial: Trial) -> bool:
        self._last_lines[trial.number] = len(trial.history)
        if trial.number not in self.rated:
            self.rated.append(trial.number)
        return True

    def _may_rate(self, trial: Trial, correcting: bool) -> bool:
        """What somebody else gave meanwhile stands."""
        if correcting:
            return self._last_lines.get(trial.number) == len(trial.history)
        return self._is_open(trial) and not scores.is_with_operator(self.campaign, trial)

    def _is_still_open(self, trial: Trial) -> bool:
        """Its last holder may have scored it since the list was read."""
        self.campaign.refresh()
        return self._is_open(trial)

    def _is_open(self, trial: Trial) -> bool:
        if self.second:
            return trial.status == "scored" and second_opinion(trial) is None
        return trial.status in ("unscored", "judged")
