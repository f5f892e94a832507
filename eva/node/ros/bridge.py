"""A robot node whose robot is ROS."""

from __future__ import annotations

import math
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import msgpack

from ..port import Port
from .layer import Ros
from .wiring import MAX_SPAN_S, Wiring

PLAN_VERSION = 2

_REPORT_PERIOD_S = 0.01  # of the state; a picture goes out the moment that it comes
_SURVEY_PERIOD_S = 0.5
_EAGER_SURVEY_PERIOD_S = 0.1  # while something is wrong


class Bridge:
    """Commands run on the calling thread, and calls that may wait for ROS on another."""

    def __init__(self, ros: Ros, port: Port, stopping: threading.Event) -> None:
        self._ros, self._port, self._stopping = ros, port, stopping
        self._plan_id: str | None = None
        self._wiring: Wiring | None = None
        self._trouble = [f"This is a ROS bridge with no topic map. Use transport={ros.name}."]
        self._packer = msgpack.Packer()  # kept, so that its buffer need not grow for each picture
        self._lock = threading.Lock()
        self._report_due = 0.0

    def run(self) -> None:
        """Serve until `stopping` is set, or raise RosError when ROS has gone."""
        with ThreadPoolExecutor(1, "survey") as pool:
            surveying = pool.submit(self._keep_surveying)
            try:
                while not surveying.done():
                    self._cycle()
            finally:
                self._stopping.set()
        if error := surveying.exception():
            self._trouble = [str(error)]
        # Long enough for the last command to be carried out, and for eva to hear of the trouble.
        end = time.monotonic() + MAX_SPAN_S
        while time.monotonic() < end:
            self._cycle()
        surveying.result()

    def _cycle(self) -> None:
        if (now := time.monotonic()) >= self._report_due:
            self._report()
        with self._lock:
            wiring = self._wiring
            due = min(self._report_due, wiring.step(now) if wiring else math.inf)
        command = self._port.receive(wiring.width if wiring else 0, due - time.monotonic())
        if wiring and command:
            wiring.command(command)

    def _keep_surveying(self) -> None:
        period_s = 0.0
        while not self._stopping.wait(period_s):
            plan = self._port.setup
            if isinstance(plan, dict) and plan.get("id") != self._plan_id:
                self._adopt(plan)
            graph, wiring = self._ros.graph(), self._wiring
            if wiring:
                wiring.survey(graph)
            sound = wiring and not wiring.problems
            period_s = _SURVEY_PERIOD_S if sound else _EAGER_SURVEY_PERIOD_S

    def _adopt(self, plan: dict[str, Any]) -> None:
        with self._lock:
            self._wiring = None
        self._ros.clear()
        wiring, trouble = None, []
        if plan.get("version") == PLAN_VERSION:
            wiring = Wiring(self._ros, plan, self._forward)
        else:
            trouble = ["The bridge is from another version of eva. Copy eva/node to it again."]
        with self._lock:
            self._plan_id, self._wiring, self._trouble = plan.get("id"), wiring, trouble

    def _forward(self, camera: str, picture: dict[str, Any], captured: float) -> None:
        self._report({camera: picture}, {camera: captured})

    def _report(
        self, images: dict[str, Any] | None = None, captured: dict[str, float] | None = None
    ) -> None:
        with self._lock:
            now, wiring = time.monotonic(), self._wiring
            message: dict[str, Any] = {
                "t": now,
                "driver": self._port.driver,
                "images": images or {},
                "state": {},
                "ages": {name: now - moment for name, moment in (captured or {}).items()},
                "bridge": self._ros.name,
                "plan": self._plan_id,
                "problems": self._trouble,
            }
            if wiring:
                self._describe(wiring, message, now)
            self._port.publish(self._packer.pack(message))
            self._report_due = now + _REPORT_PERIOD_S

    def _describe(self, wiring: Wiring, message: dict[str, Any], now: float) -> None:
        if state := wiring.state():
            message["state"], message["ages"]["state"] = state[0], now - state[1]
        leader = wiring.leader(bool(self._port.teleop), now)
        message.update(
            self._port.leader_keys(wiring.has_leader, leader),
            leader_drives=wiring.leader_drives,
            hil_error=wiring.leader_problem,
            problems=self._trouble or wiring.problems,
            warnings=wiring.warnings,
        )
