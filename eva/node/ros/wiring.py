"""One plan from eva, as live subscriptions and publishers."""

from __future__ import annotations

import math
import statistics
from collections import deque
from itertools import islice
from typing import Any, Callable

from ..port import SILENCE_S, Command
from .hand import Hand
from .layer import Ros, Topic
from .readers import JointReader, PictureTopicReader
from .writers import TopicWriter

MAX_SPAN_S = 0.2  # the longest that one command is spread over

_FIRST_SPAN_S = 1 / 30
_MAX_LEADER_AGE_S = 0.3


class Wiring:
    """`survey` may run beside the other methods."""

    def __init__(
        self, ros: Ros, plan: dict[str, Any], forward: Callable[[str, dict[str, Any], float], None]
    ) -> None:
        self._groups: dict[str, int] = plan["groups"]
        self.width = sum(self._groups.values())
        self._problems = ["The bridge has not yet looked at ROS."]
        self._warnings: list[str] = []
        self.leader_problem: str | None = None
        self._states = [JointReader(ros, spec) for spec in plan["state"]]
        self._leaders = [JointReader(ros, spec) for spec in plan["leader"]]
        self._cameras = [PictureTopicReader(ros, spec, forward) for spec in plan["cameras"]]
        commands = plan["commands"]
        self._hands = [Hand(ros, spec, self.width) for spec in commands if "grasp" in spec]
        others = [TopicWriter(ros, spec, self.width) for spec in commands if "grasp" not in spec]
        self._writers: list[TopicWriter | Hand] = [*others, *self._hands]
        self.has_leader = bool(self._leaders)
        self._led = {leader.topic for leader in self._leaders}
        # A leader that publishes on a command topic moves the robot without us.
        self.leader_drives = any(writer.topic in self._led for writer in self._writers)
        self._last: Command | None = None
        self._intervals: deque[float] = deque([_FIRST_SPAN_S], maxlen=5)
        self._unled: list[float] | None = None

    @property
    def problems(self) -> list[str]:
        return self._problems + [fault for hand in self._hands if (fault := hand.fault)]

    @property
    def warnings(self) -> list[str]:
        """A failed goal is no fault in itself: many grippers abort when they meet the object."""
        return self._warnings + [failure for end in self._writers if (failure := end.failure)]

    def survey(self, graph: dict[str, Topic]) -> None:
        readers = [*self._states, *self._cameras]
        found = [reader.survey(graph) for reader in readers]
        found += [writer.survey(graph) for writer in self._writers]
        self.leader_problem = " ".join(filter(None, (end.survey(graph) for end in self._leaders)))
        allowed = {end.topic: 0 for end in self._writers if end.topic not in self._led}
        allowed.update((reader.topic, 1) for reader in readers)
        self._warnings = [
            f"{topic} has more than one publisher, and they may contradict each other."
            for topic, count in allowed.items()
            if topic in graph and len(graph[topic].publishers) > count
        ]
        self._problems = [problem for problem in found if problem]

    def state(self) -> tuple[dict[str, list[float]], float] | None:
        """Each group's joints and when the oldest was captured, once all have been heard."""
        times = [end.captured + end.grace_s for end in self._states if end.captured is not None]
        if len(times) < len(self._states):
            return None
        joints = iter(self._measured())
        return {name: list(islice(joints, n)) for name, n in self._groups.items()}, min(times)

    def leader(self, wanted: bool, now: float) -> list[float] | None:
        """The leader's pose while it is fresh. A joint that it lacks stays where it was."""
        if not (wanted and self._leaders and self.state()):
            self._unled = None
            return None
        if any(now - (end.captured or -math.inf) > _MAX_LEADER_AGE_S for end in self._leaders):
            return None
        self._unled = self._unled or (self._last.joints if self._last else self._measured())
        led = {column: value for end in self._leaders for column, value in end.values.items()}
        return [led.get(column, value) for column, value in enumerate(self._unled)]

    def command(self, command: Command) -> None:
        measured = self._measured()
        if not all(map(math.isfinite, measured)):
            return
        interval = command.sent - self._last.sent if self._last else math.inf
        resumed = not 0 <= interval <= SILENCE_S
        if not resumed:
            self._intervals.append(interval)
        span_s = min(statistics.median(self._intervals), MAX_SPAN_S)
        for writer in self._writers:
            writer.aim(command.joints, measured if resumed else None, span_s)
        self._last = command

    def step(self, now: float) -> float:
        """Send what is due, and say when more will be."""
        for writer in self._writers:
            if writer.due <= now:
                writer.step(now)
        return min(writer.due for writer in self._writers)

    def _measured(self) -> list[float]:
        values = {column: value for end in self._states for column, value in end.values.items()}
        return [values.get(column, math.nan) for column in range(self.width)]
