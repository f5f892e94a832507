"""Holds a start back while a camera is far from its reference, and guides the operator to it."""

import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from dataclasses import replace

import numpy as np
import PIL.Image
import PIL.ImageDraw

from eva.core.drift import Drift, findings
from eva.core.values import Image
from eva.operator.consoles.view import NEXT, Action, View
from eva.operator.dialog import QUIT, SURPRISE_S, Dialog
from eva.rollout.cameras import Look
from eva.rollout.plan import PlannedTrial
from eva.store.campaign import Campaign
from eva.store.snapshots import keep_reference, reference_folder

LOOK_EVERY_S = 0.3
_ARROW = np.array([0.1j, 0.6 + 0.1j, 0.6 + 0.28j, 1, 0.6 - 0.28j, 0.6 - 0.1j, -0.1j])


def ask_to_start(
    dialog: Dialog, campaign: Campaign, plan: PlannedTrial, title: str, draw: Callable[[], View]
) -> None:
    """As `Dialog.ask_to_start`, and with the cameras in place."""
    watch, earlier = dialog.rollout.cameras, _last_findings(campaign)

    def draw_with_findings() -> View:
        view = draw()
        flagged = (("Last trial", earlier),) if earlier else ()
        return replace(view, facts=view.facts + flagged)

    while True:
        dialog.ask_to_start(plan, title, draw_with_findings)
        if not watch.active:
            return
        assert dialog.observation
        look = watch.look(dialog.observation, campaign, plan.task.condition).result()
        if not look.stopping:
            watch.clear(look)
            return
        watch.keep(campaign)
        dialog.ask(Realignment(dialog, campaign, plan, title, look).draw)
        earlier = ""


def _last_findings(campaign: Campaign) -> str:
    """The last trial's faults, and each camera that it was the first to find unknown."""
    if not (last := campaign.ledger.last):
        return ""
    earlier = [trial for trial in campaign.ledger.trials.values() if trial is not last]
    told = {name for trial in earlier for name, drift in trial.cameras.items() if drift.unknown}
    return " ".join(
        f"{name} {drift.finding}."
        for name, drift in last.cameras.items()
        if drift.faults or (drift.unknown and name not in told)
    )


class Realignment:
    """One camera at a time, live, with its reference blended over it."""

    def __init__(
        self, dialog: Dialog, campaign: Campaign, plan: PlannedTrial, title: str, look: Look
    ) -> None:
        self._dialog, self._campaign, self._title = dialog, campaign, title
        self._watch, self._condition = dialog.rollout.cameras, plan.task.condition
        self._look, self._camera = look, next(iter(look.stopping))
        self._next: Future[Look] | None = None
        self._due = 0.0

    def draw(self) -> View:
        self._follow()
        name, look = self._camera, self._look
        drift, folder = look.drifts[name], reference_folder(self._campaign)
        reference = self._watch.reference(self._campaign)
        assert reference and folder
        steps = drift.remedies
        headline = f"{name}: {steps[0]}" if steps else f"{name} {drift.finding}"
        facts = [("Found", findings(look.drifts)), ("Then", ". ".join(steps[1:]))]
        if "moved" in drift.faults:
            facts.append(("Directions", "As seen from behind the camera"))
        return View(
            "cameras",
            self._title,
            headline,
            (*self._actions(), QUIT),
            tone="alert" if look.stopping else "still",
            notice="Not started: a camera differs from its reference." if look.stopping else "",
            facts=tuple(fact for fact in facts if fact[1]),
            reference=reference.file(folder, name),
            settle_s=SURPRISE_S,
            pictures=self._pictures,
        )

    def _actions(self) -> list[Action]:
        """No pedal passes a camera by: the operator has just pressed one to start."""
        if not self._look.stopping:
            return [Action("Back to the set-up", NEXT, lambda: True, "main")]
        question = "Go on with the cameras as they are? Each trial will be flagged"
        actions = [Action("Go on like this", ("g",), self._accept, question=question)]
        if not self._watch.follows_demonstrations(self._campaign):
            question = "Compare later trials with the cameras as they are now?"
            actions.append(
                Action("Make this the reference", ("m",), self._retake, question=question)
            )
        return actions

    def _accept(self) -> bool:
        self._watch.accept(self._look)
        return True

    def _retake(self) -> bool:
        keep_reference(self._campaign, self._look.snapshot, None)
        return True

    def _follow(self) -> None:
        """Never waits for a comparison, so that presses are still taken at once."""
        if self._next and self._next.done():
            self._look, self._next = self._next.result(), None
            self._camera = next(iter(self._look.stopping), self._camera)
        observation = self._dialog.observation
        if observation and not self._next and time.monotonic() >= self._due:
            self._due = time.monotonic() + LOOK_EVERY_S
            self._next = self._watch.look(observation, self._campaign, self._condition)

    def _pictures(self) -> Mapping[str, Image]:
        name = self._camera
        return {name: _with_arrow(self._dialog.pictures()[name], self._look.drifts[name])}


def _with_arrow(picture: Image, drift: Drift) -> Image:
    """It points the way to turn the camera."""
    shift = complex(drift.right_px or 0, drift.down_px or 0)
    if "moved" not in drift.faults or abs(shift) < 2:
        return picture
    image = PIL.Image.fromarray(picture)
    length = min(image.size) * min(0.4, 0.12 + 4 * abs(shift) / max(image.size))
    corners = complex(*image.size) / 2 + _ARROW * length * shift / abs(shift)
    outline = [(corner.real, corner.imag) for corner in corners]
    PIL.ImageDraw.Draw(image).polygon(outline, "yellow", "black", width=image.width // 200 + 1)
    return np.asarray(image)
