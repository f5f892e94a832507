"""What every flow asks of the operator, and the homing and recording that go with it."""

import getpass
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, repeat
from typing import Any

from eva.core.errors import Paused, RigFault
from eva.core.values import Ending, Floats, Image, Observation
from eva.design.job import Job
from eva.operator.consoles.channel import Channel
from eva.operator.consoles.view import NEXT, UNDO, Action, View
from eva.operator.first_motion import ADVICE, HEADLINE, FirstMotion
from eva.operator.reconnection import Reconnection
from eva.robots.description import Robot
from eva.rollout.plan import PlannedTrial
from eva.rollout.rollout import Rollout
from eva.runtime.loop import MotionEnd
from eva.scoring.signing import signing
from eva.store import events
from eva.store.campaign import Campaign

_MENU_KEYS = "1234567890dfghijklmopsuwyz"  # what no screen with a menu uses otherwise
SURPRISE_S = 1.5  # for this long, a screen that nobody asked for takes no press at all


@dataclass(frozen=True)
class Surprise:
    """Something that the operator did not ask for, and may not have noticed."""

    headline: str
    detail: str = ""


class Dialog:
    """Only the flow's thread touches the transport. Consoles see what it last observed."""

    def __init__(self, channel: Channel, rollout: Rollout, job: Job) -> None:
        self.channel = channel
        self.rollout = rollout
        self.options = job.options
        self.store = job.store
        self.operator = job.options.operator_name or getpass.getuser()
        self.observation: Observation | None = None
        self.fault = ""  # what is wrong with the rig now
        self.surprise: Surprise | None = None  # nothing moves until the operator has seen it
        self._reconnection = Reconnection(rollout.transport)
        self._first_motion = FirstMotion(rollout.design)
        self._only_homes = rollout.starts.effect.only_homes
        self._placed: Floats | None = None  # where the next run is meant to start

    @property
    def then_reset(self) -> str:
        """For the end of a label whose press also sets the reset off."""
        return ", and home" if self._only_homes else ", and run the reset"

    def sign_in(self, campaign: Campaign) -> None:
        with signing(campaign, self.options.operator_name) as by:
            campaign.log(events.Attended(by=by, teleop=self.options.teleop.model_dump()))

    def pictures(self) -> Mapping[str, Image]:
        return self.observation.images if self.observation else {}

    def joints(self) -> Floats:
        """As last measured."""
        assert self.observation
        return self.observation.joints

    def show(self, view: View) -> None:
        self.channel.show(self._dressed(view))

    def ask(self, draw: Callable[[], View], until: Callable[[], bool] = bool) -> Any:
        """As `Channel.ask`, with live pictures. A fault or a surprise withholds all that moves."""

        def look() -> View:
            self._observe()
            view = self._dressed(draw())
            if self.fault:
                return self._with_fault(view)
            if not any(action.moves for action in view.actions):
                return view
            if self.surprise:
                return self._with_surprise(view, self.surprise)
            assert self.observation
            if self._first_motion.is_open(self.observation) and not self.rollout.deployment.muted:
                return self._with_first_motion(view)
            return view

        try:
            answer = self.channel.ask(look, until)
        finally:
            self._reconnection.wait()
        self.surprise = None
        return answer

    def pick(self, title: str, headline: str, names: Iterable[str]) -> str:
        """One of the names, or nothing if the operator goes back."""
        actions = (Action("Back", UNDO, lambda: "", "main"), *menu(names, str))
        picked: str = self.ask(lambda: View("menu", title, headline, actions))
        return picked

    def note_ending(self, ending: Ending, headline: str, detail: str = "") -> None:
        """Call after a motion that the operator did not end with End."""
        if not (ending == "stopped" and self.channel.stopped_by_operator):
            lost = "The page in control went away." if self.channel.lost else ""
            self.surprise = Surprise(headline, detail or lost)

    def home(self, plan: PlannedTrial, title: str) -> str:
        """Home the robot or stage the scene. Return a notice if that did not finish."""

        def halt() -> Ending | None:
            self.observation = self.rollout.transport.observe()  # keeps the pictures live
            return self.channel.halt()

        doing = "Homing" if self._only_homes else "Resetting"
        self.show(View("homing", title, f"{doing}: keep clear", tone="moving"))
        with self.channel.moving():
            try:
                outcome = self.rollout.prepare(plan, halt)
            except RigFault as fault:
                outcome = MotionEnd(fault.ending, 0.0, str(fault))
        if outcome.ending != "finished":
            self.note_ending(outcome.ending, f"{doing} did not finish", outcome.error or "")
            return "The robot is not home."
        self.note_place()
        return ""

    def home_with_consent(
        self,
        plan: PlannedTrial,
        title: str,
        *,
        given: bool,
        notice: str = "",
        also: Callable[[], tuple[Action, ...]] = tuple,
    ) -> None:
        """Return once the robot is home. Consent covers one attempt. `also` gives more actions."""

        def draw() -> View:
            label = "Home the robot" if self._only_homes else "Run the reset"
            actions, headline = (*also(), go(label), QUIT), f"Stand clear, then {label.lower()}"
            return View("consent", title, headline, actions, notice=notice)

        if not given:
            self.ask(draw)
        while notice := self.home(plan, title):
            self.ask(draw)

    def note_place(self) -> None:
        """The next run is to start from where the robot now stands."""
        self._observe()
        self._placed = self.joints()

    def ask_to_start(self, plan: PlannedTrial, title: str, draw: Callable[[], View]) -> None:
        """Return once the operator starts, and the robot is still where it was placed."""

        def draw_checked() -> View:
            view = draw()
            return replace(view, notice=_lines(view.notice, self._displacement()))

        while True:
            self.ask(draw_checked)
            self._observe()
            if displacement := self._displacement():
                self.surprise = Surprise("Not started: the robot has moved", displacement)
                self.home_with_consent(plan, title, given=False)
            elif not self.fault:
                return

    def _displacement(self) -> str:
        robot = self.rollout.design.body
        if self.fault or self._placed is None or not isinstance(robot, Robot):
            return ""
        distances = robot.distances(self.joints(), self._placed)
        if distances.max() <= self.rollout.guard.settings.home_tolerance_rad:
            return ""
        joint = robot.names[distances.argmax()]
        return f"{joint} is {distances.max():.2f} rad from its start pose, and must be homed again."

    def _observe(self) -> None:
        try:
            self._reconnection.check()
            self.observation, self.fault = self.rollout.deployment.observe(), ""
        except RigFault as fault:
            self.fault = str(fault)
            self.surprise = Surprise("The rig had a fault, and works again")

    def _with_fault(self, view: View) -> View:
        actions = tuple(action for action in view.actions if not action.moves)
        headline = view.headline if actions == view.actions else "The rig has a fault"
        if not self._reconnection.under_way:
            actions += (Action("Reconnect to the rig", ("r",), self._reconnection.begin),)
        notice = _lines(view.notice, "" if self.fault in view.notice else self.fault)
        return replace(
            view, headline=headline, actions=actions, notice=notice, tone="alert", frozen=True
        )

    def _with_surprise(self, view: View, surprise: Surprise) -> View:
        """Only the left pedal goes on. One who has not noticed presses the middle or the right."""

        def seen() -> None:
            self.surprise = None

        others = (a for a in view.actions if not a.moves and a.role != "main")
        return replace(
            view,
            screen="surprise",
            headline=surprise.headline,
            actions=(Action("I have seen this", UNDO, seen, "main"), *others),
            tone="alert",
            notice=_lines(view.notice, surprise.detail),
            settle_s=SURPRISE_S,
        )

    def _with_first_motion(self, view: View) -> View:
        yes = Action("Yes, the pose is right", NEXT, self._first_motion.confirm, "main")
        facts = tuple(self._first_motion.facts(self.joints()))
        return View(
            "first motion",
            view.title,
            HEADLINE,
            (yes, QUIT),
            notice=ADVICE,
            facts=facts,
            pictures=self.pictures,
            settle_s=SURPRISE_S,
        )

    def _dressed(self, view: View) -> View:
        return view if view.pictures else replace(view, pictures=self.pictures)


def go(label: str, effect: Callable[[], Any] = lambda: True) -> Action:
    """The middle pedal's action, where that sets the robot in motion."""
    return Action(label, NEXT, effect, "main", moves=True)


def menu(
    names: Iterable[str], effect: Callable[[str], Any], chosen: str | None = None
) -> tuple[Action, ...]:
    """An action for each name. Past the last free key they are buttons only."""
    keys = chain(zip(_MENU_KEYS), repeat(()))
    return tuple(
        Action(name, key, partial(effect, name), "chosen" if name == chosen else "plain")
        for name, key in zip(names, keys, strict=False)
    )


def _lines(*texts: str) -> str:
    return "\n".join(dict.fromkeys(text for text in texts if text))


def _quit() -> None:
    raise Paused("The operator quit.")


QUIT = Action("Quit", ("q",), _quit, question="Quit? All that was recorded is saved")
