"""What every flow asks of the operator, and the homing and recording that go with it."""

import getpass
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain, repeat
from typing import Any

from eva.campaign.execution import Paused
from eva.campaign.schedule import PlannedTrial
from eva.campaign.trial import TrialRunner
from eva.core.errors import RigFault
from eva.core.values import Ending, Floats, Image, Observation
from eva.design.job import Job
from eva.operator.consoles.channel import Channel
from eva.operator.consoles.view import NEXT, UNDO, Action, View
from eva.runtime.loop import Outcome
from eva.store import events
from eva.store.campaign import Campaign

_MENU_KEYS = "1234567890dfghijklmoprsuwxyz"  # what no screen with a menu uses otherwise


class Dialog:
    """Only the flow's thread touches the transport. Consoles see what it last observed."""

    def __init__(self, channel: Channel, runner: TrialRunner, job: Job) -> None:
        self.channel = channel
        self.runner = runner
        self.options = job.options
        self.store = job.store
        self.operator = job.options.operator_name or getpass.getuser()
        self.observation: Observation | None = None
        self.fault = ""  # what is wrong with the rig now

    def sign_in(self, campaign: Campaign) -> None:
        campaign.log(events.Attended(by=self.operator, teleop=self.options.teleop.model_dump()))

    def pictures(self) -> Mapping[str, Image]:
        return self.observation.images if self.observation else {}

    def joints(self) -> Floats:
        """As last measured."""
        assert self.observation
        return self.observation.joints

    def show(self, view: View) -> None:
        self.channel.show(self._dressed(view))

    def ask(self, draw: Callable[[], View]) -> Any:
        """As `Channel.ask`, with live pictures, and with any fault of the rig on show."""

        def look() -> View:
            try:
                self.observation, self.fault = self.runner.deployment.observe(), ""
            except RigFault as fault:
                self.fault = str(fault)
            view = self._dressed(draw())
            return replace(view, notice=self.fault, tone="alert") if self.fault else view

        return self.channel.ask(look)

    def pick(self, title: str, headline: str, names: Iterable[str]) -> str:
        """One of the names, or nothing if the operator goes back."""
        actions = (Action("Back", UNDO, lambda: "", "main"), *menu(names, str))
        picked: str = self.ask(lambda: View("menu", title, headline, actions))
        return picked

    def if_sound(self, label: str, effect: Callable[[], Any]) -> tuple[Action, ...]:
        """The main action, which leads to motion, unless the rig has a fault."""
        return () if self.fault else (Action(label, NEXT, effect, "main"),)

    def home(self, plan: PlannedTrial, title: str) -> str:
        """Home the robot or stage the scene. Return what went wrong, if anything did."""

        def halt() -> Ending | None:
            self.observation = self.runner.transport.observe()  # keeps the pictures live
            return self.channel.halt()

        self.show(View("homing", title, "Homing: keep clear", tone="moving"))
        with self.channel.moving():
            try:
                outcome = self.runner.prepare(plan, halt)
            except RigFault as fault:
                outcome = Outcome(fault.ending, 0.0, str(fault))
        return "" if outcome.ending == "finished" else outcome.error or "Homing was stopped."

    def home_with_consent(
        self, plan: PlannedTrial, title: str, *, given: bool, notice: str = ""
    ) -> None:
        """Return once the robot is home. Consent covers one attempt."""

        def draw() -> View:
            reconnect = [Action("Reconnect to the rig", ("r",), self._reconnect)] * bool(self.fault)
            actions = (*self.if_sound("Home the robot", lambda: True), *reconnect, QUIT)
            headline = "Stand clear, then home the robot"
            return View("consent", title, headline, actions, notice=notice)

        if not given:
            self.ask(draw)
        while notice := self.home(plan, title):
            self.ask(draw)

    def _reconnect(self) -> None:
        """This also starts a ROS bridge or a camera again."""
        self.runner.transport.close()
        with suppress(RigFault):  # the screen goes on showing that the link is down
            self.runner.transport.open()

    def _dressed(self, view: View) -> View:
        return view if view.pictures else replace(view, pictures=self.pictures)


def menu(
    names: Iterable[str], effect: Callable[[str], Any], chosen: str | None = None
) -> tuple[Action, ...]:
    """An action for each name. Past the last free key they are buttons only."""
    keys = chain(zip(_MENU_KEYS), repeat(()))
    return tuple(
        Action(name, key, partial(effect, name), "chosen" if name == chosen else "plain")
        for name, key in zip(names, keys, strict=False)
    )


def _quit() -> None:
    raise Paused("The operator quit.")


QUIT = Action("Quit", ("q",), _quit)
