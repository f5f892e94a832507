"""After the robot has stopped: the operator confirms a score, or voids the trial."""

from functools import partial

from eva.campaign.scores import score_trial, void_trial
from eva.core.values import FAILURES, Ending
from eva.operator.consoles.view import END, NEXT, UNDO, Action, View
from eva.operator.dialog import QUIT, Dialog, menu
from eva.operator.judge import CONSOLE_LOST, steps
from eva.store.campaign import Campaign
from eva.store.ledger import Trial

# Neutral on purpose: a policy's own error could name its candidate.
ENDINGS: dict[Ending | None, str] = {
    "finished": "Finished",
    "timed_out": "Time is up",
    "stopped": "Stopped",
    "unsafe_action": "The guard refused an action",
    "policy_error": "The policy failed",
    "policy_lost": "The policy did not answer",
    "rig_fault": "The rig had a fault",
    "interrupted": "Interrupted",
}
SURPRISE_S = 1.5  # after an ending that the operator did not ask for, a late mark must not confirm


class Scorecard:
    """Nothing is logged until the operator confirms. A trial that has a score is amended."""

    def __init__(self, dialog: Dialog, campaign: Campaign, trial: Trial, title: str) -> None:
        self._dialog = dialog
        self._campaign = campaign
        self._trial = trial
        self._title = title
        self._protocol = dialog.runner.design.protocol
        self._reached = len(trial.marks_s) if trial.reached is None else trial.reached
        self._tag, self._note = trial.tag, trial.note or ""

    def settle(self, *, then_home: bool) -> None:
        """`then_home` warns that confirming will move the robot."""
        self._dialog.ask(partial(self._draw, then_home))

    @property
    def _failed(self) -> bool:
        return self._trial.ending in FAILURES or self._reached < len(self._trial.milestones)

    def _draw(self, then_home: bool) -> View:
        trial, total = self._trial, len(self._trial.milestones)
        amending = trial.status == "scored"
        label = f"Confirm {self._reached} of {total}" + ", and home" * then_home
        actions = (
            *[Action("One fewer", UNDO, partial(self._adjust, -1), "main")] * (self._reached > 0),
            Action(label, NEXT, self._confirm, "main"),
            *[Action("One more", END, partial(self._adjust, 1), "main")] * (self._reached < total),
            *menu(self._protocol.failure_tags * self._failed, self._toggle_tag, self._tag),
            Action("Note", ("n",), self._set_note, text=self._note),
            # The next block may have begun, and then a void could no longer be re-run.
            *[Action("Void", ("v",), self._void)] * (not amending),
            QUIT,
        )
        ask = "Why?" if trial.ending == "stopped" and not amending else "Is this the score?"
        return View(
            "score",
            self._title,
            f"{ENDINGS[trial.ending]}. {ask}",
            actions,
            notice=self._notice(),
            facts=(("Note", self._note),) * bool(self._note),
            steps=steps(self._protocol.tasks()[trial.condition], self._reached, trial.marks_s),
            settle_s=View.settle_s if amending or trial.ending == "finished" else SURPRISE_S,
        )

    def _notice(self) -> str:
        trial = self._trial
        if CONSOLE_LOST in trial.flags:
            return "The console went away. This counts as a failure unless you void it."
        if trial.ending == "stopped":
            return "A stop counts as a failure. Void it only if the policy was not the cause."
        if trial.ending in FAILURES:
            return "This counts as a failure. The cause is in the log."
        return "" if trial.assisted_s is None else "Only what came before the takeover counts."

    def _adjust(self, by: int) -> None:
        self._reached += by

    def _toggle_tag(self, tag: str) -> None:
        self._tag = None if tag == self._tag else tag

    def _set_note(self, note: str) -> None:
        self._note = note

    def _confirm(self) -> bool:
        score_trial(
            self._campaign,
            self._trial,
            self._reached,
            self._dialog.operator,
            reason="corrected at the console" if self._trial.status == "scored" else None,
            tag=self._tag if self._failed and self._tag else "",
            note=self._note,
        )
        return True

    def _void(self) -> bool | None:
        lost = ["console lost"] if CONSOLE_LOST in self._trial.flags else []
        causes = dict.fromkeys([*self._protocol.void_causes, *lost])
        cause = self._dialog.pick(self._title, "Why is it void? It will run again", causes)
        if not cause:
            return None
        by = self._dialog.operator
        void_trial(self._campaign, self._trial, cause, by, note=self._note, also=lost)
        return True


def is_calm(trial: Trial) -> bool:
    """Whether confirming its score may also send the robot home."""
    return trial.ending in ("finished", "timed_out")


def void_notice(trial: Trial | None) -> str:
    if trial is None or trial.status != "void":
        return ""
    cause = trial.void_cause or ENDINGS[trial.ending]
    detail = trial.error if trial.ending == "rig_fault" else ""
    return f"Trial {trial.number} is void, and will run again. {cause}. {detail}".strip()
