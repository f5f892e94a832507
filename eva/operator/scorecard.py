"""After the robot has stopped: the operator confirms a score, or voids the trial."""

from functools import partial

from eva.core.values import FAILURES
from eva.diagnosis.readings import offered_tags
from eva.operator.consoles.view import END, NEXT, UNDO, Action, View
from eva.operator.dialog import QUIT, SURPRISE_S, Dialog, menu
from eva.operator.supervised_run import CONSOLE_LOST, ENDINGS, steps
from eva.scoring.scores import note_trial, score_trial, void_trial
from eva.store.campaign import Campaign
from eva.store.ledger import Trial


class Scorecard:
    """A note is logged at once, and a score when it is confirmed. An earlier one is amended."""

    def __init__(self, dialog: Dialog, campaign: Campaign, trial: Trial, title: str) -> None:
        self._dialog = dialog
        self._campaign = campaign
        self._trial = trial
        self._title = title
        self._protocol = dialog.rollout.design.protocol
        self._proposed = _judges_proposal(campaign, trial) if trial.reached is None else None
        unconfirmed = self._proposed or len(trial.marks_s)
        self._reached = unconfirmed if trial.reached is None else trial.reached
        self._tag, self._tags = trial.tag, offered_tags(campaign, trial)

    def settle(self, *, may_home: bool = False) -> bool:
        """Return whether the operator, in confirming, also agreed to homing."""
        homes: bool = self._dialog.ask(partial(self._draw, may_home))
        return homes

    @property
    def _failed(self) -> bool:
        return self._trial.ending in FAILURES or self._reached < len(self._trial.milestones)

    def _draw(self, may_home: bool) -> View:
        trial, amending = self._trial, self._trial.status == "scored"
        actions = self._pedals(homes=may_home and not self._dialog.surprise)
        if self._failed:
            actions += menu(self._tags, self._toggle_tag, self._tag)
        actions.append(note_action(self._dialog, self._campaign, trial))
        if amending:  # the next block may have begun, and then a void could no longer be re-run
            actions.append(Action("Back", ("x",), lambda: False))
        else:
            actions.append(Action("Void", ("v",), self._void))
        ask = "Why?" if trial.ending == "stopped" and not amending else "Is this the score?"
        return View(
            "score",
            self._title,
            f"{ENDINGS[trial.ending]}. {ask}",
            (*actions, QUIT),
            notice=self._notice(),
            facts=(("Note", trial.note),) if trial.note else (),
            steps=steps(self._protocol.tasks()[trial.condition], self._reached, trial.marks_s),
            settle_s=View.settle_s if amending or trial.ending == "finished" else SURPRISE_S,
        )

    def _pedals(self, *, homes: bool) -> list[Action]:
        total = len(self._trial.milestones)
        label = f"Confirm {self._reached} of {total}" + (self._dialog.then_reset if homes else "")
        pedals = [Action(label, NEXT, partial(self._confirm, homes), "main", moves=homes)]
        if self._reached > 0:
            pedals.insert(0, Action("One fewer", UNDO, partial(self._adjust, -1), "main"))
        if self._reached < total:
            pedals.append(Action("One more", END, partial(self._adjust, 1), "main"))
        return pedals

    def _notice(self) -> str:
        trial = self._trial
        if CONSOLE_LOST in trial.flags:
            return "The console went away. This counts as a failure unless you void it."
        if trial.ending == "stopped":
            return "A stop counts as a failure. Void it only if the policy was not the cause."
        if trial.ending in FAILURES:
            return f"This counts as a failure. {trial.rig_error or 'The cause is in the log.'}"
        if self._proposed is not None and trial.assisted_s is None:
            return f"The judge proposes {self._proposed} of {len(trial.milestones)}."
        return "" if trial.assisted_s is None else "Only what came before the takeover counts."

    def _adjust(self, by: int) -> None:
        self._reached += by

    def _toggle_tag(self, tag: str) -> None:
        self._tag = None if tag == self._tag else tag

    def _confirm(self, homes: bool) -> bool:
        trial, tag = self._trial, self._tag if self._failed else None
        if trial.status != "scored" or (self._reached, tag) != (trial.reached, trial.tag):
            reason = "corrected at the console" if trial.status == "scored" else None
            by = self._dialog.operator
            score_trial(self._campaign, trial, self._reached, by, reason=reason, tag=tag or "")
        return homes

    def _void(self) -> bool | None:
        lost = ["console lost"] if CONSOLE_LOST in self._trial.flags else []
        causes = dict.fromkeys([*self._protocol.void_causes, *lost])
        cause = self._dialog.pick(self._title, "Why is it void? It will run again", causes)
        if not cause:
            return None
        void_trial(self._campaign, self._trial, cause, self._dialog.operator, also=lost)
        return False


def _judges_proposal(campaign: Campaign, trial: Trial) -> int | None:
    """Its answer, where the operator has marked nothing. An auditor is never shown it."""
    if trial.marks_s or not trial.judged or not trial.block:
        return None
    return None if campaign.ledger.blocks[trial.block - 1].audited else trial.judged.reached


def note_action(dialog: Dialog, campaign: Campaign, trial: Trial) -> Action:
    save = partial(note_trial, campaign, trial, by=dialog.operator)
    return Action("Note", ("n",), save, text=trial.note or "")


def void_notice(trial: Trial | None) -> str:
    if trial is None or trial.status != "void":
        return ""
    cause = trial.void_cause or ENDINGS[trial.ending]
    return f"Trial {trial.number} is void, and will run again. {cause[0].upper()}{cause[1:]}."


def describe_last(campaign: Campaign) -> tuple[tuple[str, str], ...]:
    """What became of the newest trial, as facts for a screen."""
    if (trial := campaign.ledger.last) is None:
        return ()
    if trial.ending is None:
        fate = "Cut short, and so void"
    elif trial.status == "void":
        fate = f"Void: {trial.void_cause or ENDINGS[trial.ending].lower()}"
    elif trial.status == "unscored":
        fate = "Saved, with no score yet"
    else:
        saved = "Saved as a failure" if trial.failed_anyway else "Saved"
        fate = f"{saved}, with {trial.reached} of {len(trial.milestones)} milestones"
    return ((f"{'Episode' if campaign.kind.demonstrated else 'Trial'} {trial.number}", fate),)
