"""A campaign with nobody there: its limit on hours, the motors' rests, and word to its owner."""

import math

from eva.campaign.executors import Executor
from eva.core.clock import Clock
from eva.core.display import Display
from eva.core.errors import MotorFault, Paused, RigFault
from eva.core.task import Task
from eva.design.night import NightSettings, NotifySettings
from eva.rollout.plan import PlannedTrial
from eva.rollout.rollout import Rollout
from eva.store import events
from eva.store.campaign import Campaign
from eva.store.ledger import Trial

HOURS = 12  # the default limit in real time
NOTIFY_S = 10
WATCH_S = 1  # between two looks at resting motors


class Night:
    """Wraps an executor. `clock` keeps the time of day, even where the rig's is virtual."""

    def __init__(
        self,
        executor: Executor,
        rollout: Rollout,
        campaign: Campaign,
        settings: NightSettings,
        display: Display,
        clock: Clock,
    ) -> None:
        self._executor, self._rollout, self._campaign = executor, rollout, campaign
        self._settings, self._display, self._clock = settings, display, clock
        self._real_time = not rollout.clock.virtual
        self._hours = settings.hours or (HOURS if self._real_time else math.inf)
        self._began = self._rested = clock.now()
        self._last: PlannedTrial | None = None

    def finish(self) -> None:
        """A robot that was left to itself does not stay where its last trial ended."""
        if self._last and self._rollout.judge.automatic:
            self._park(self._last.task)

    def run(self, plan: PlannedTrial) -> Trial:
        if last := self._last:
            if plan.block != last.block:  # so that a block's candidates have equally warm motors
                self._rest(last.task)
            if self._clock.now() - self._began >= 3600 * self._hours:
                self._park(last.task)
                raise Paused(f"It has run for night.hours={self._hours:g}.")
        self._last = plan
        return self._executor.run(plan)

    def _rest(self, task: Task) -> None:
        minutes = self._settings.rest_minutes
        due = self._clock.now() - self._rested >= 60 * self._settings.work_minutes
        if due and minutes and self._real_time:
            self._park(task)
            self._display.say(
                f"The motors rest for {minutes:g} minutes. The robot then moves again."
            )
            self._campaign.log(events.Rested(minutes=minutes))
            end = self._clock.now() + 60 * minutes
            while self._clock.now() < end:
                self._clock.sleep_until(min(end, self._clock.now() + WATCH_S))
                self._check_motors()
            self._rested = self._clock.now()

    def _check_motors(self) -> None:
        """Any other fault may pass, and the next reset finds one that has not."""
        try:
            self._rollout.deployment.observe()
        except MotorFault as fault:
            raise Paused(str(fault)) from None
        except RigFault:
            pass

    def _park(self, task: Task) -> None:
        if self._real_time and (problem := self._rollout.park(task)):
            raise Paused(problem)


def notify(settings: NotifySettings, message: str, display: Display) -> None:
    """A message that cannot be sent changes nothing else."""
    if settings.url is None:
        return
    import urllib3

    as_json = settings.format == "json"
    try:
        status = urllib3.request(
            "POST",
            settings.url,
            json={"text": message} if as_json else None,
            body=None if as_json else message.encode(),
            timeout=NOTIFY_S,
            retries=urllib3.Retry(2, backoff_factor=1),
            redirect=False,
        ).status
    except (urllib3.exceptions.HTTPError, ValueError) as error:
        cause = getattr(error, "reason", None) or error  # its text would hold the whole address
        why = getattr(cause.__cause__, "strerror", None) or type(cause).__name__
        display.warn(f"notify.url was not reached: {why}.")
        return
    if status >= 300:
        display.warn(f"notify.url answered {status}.")
