"""Each candidate's policy and strategy, ready to drive."""

import gc
import json
import time
from collections.abc import Collection, Mapping
from typing import Any

from eva.core.clock import Clock
from eva.core.errors import EvaError, InputError, PolicyLost
from eva.core.identity import Evidence, named_files, steady
from eva.core.interfaces import (
    Policy,
    Recorder,
    Strategy,
)
from eva.core.replies import Replies
from eva.core.settings import build
from eva.design.locked import Design
from eva.robots.description import Robot
from eva.rollout.environment import check_timing
from eva.rollout.plan import PlannedTrial
from eva.runtime.autopilot import Autopilot
from eva.runtime.guard import Guard
from eva.runtime.perturbation import Perturbation, read_perturbation
from eva.runtime.policy_client import PolicyClient, make_policy
from eva.runtime.probe import Probe
from eva.runtime.resetting import ResetPolicy
from eva.runtime.subgoals import make_planner

KEEP_LOADED = 4  # models, in a selection
_SPARE = 1.25  # a blind operator waits this many times as long as the slowest load has taken


class LoadedCandidates:
    """Building one does no I/O. Those with the same policy share its client.

    With `manual`, the candidates stand for people, and no policy is built. `objects` are a
    caller's own policies, by candidate. Where only some models may be in memory, the one that was
    used longest ago makes room.
    """

    def __init__(
        self,
        design: Design,
        clock: Clock,
        guard: Guard,
        objects: Mapping[str, object],
        *,
        manual: bool,
    ) -> None:
        self.objects = objects
        self.strategies: dict[str, Strategy] = {}
        self.clients: dict[str, PolicyClient] = {}
        self.perturbations: dict[str, Perturbation] = {}
        self.policies: dict[PolicyClient, Policy] = {}  # a reset's too
        self.reset_policies: list[ResetPolicy] = []
        self._design, self._clock, self._guard = design, clock, guard
        self._robot = design.body if isinstance(design.body, Robot) else None
        self._shared: dict[str, PolicyClient] = {}  # some servers admit one client only
        self._probe: Probe | None = None
        self._expected: Mapping[str, Evidence] = {}
        for name, candidate in () if manual else design.candidates.items():
            self.strategies[name] = build(candidate.strategy, "strategy", Strategy)
            policy = {key: value for key, value in candidate.policy.items() if key != "perturb"}
            self.clients[name] = client = self._client(policy, objects.get(name))
            self.perturbations[name] = read_perturbation(
                candidate.perturbation, design.body.camera_names, client.space.state_columns
            )
        limits = [n for client in self.clients.values() if (n := client.settings.keep_loaded)]
        self._room = min(limits, default=KEEP_LOADED if design.rounds else len(self.clients))
        self._loaded: list[PolicyClient] = []  # the models, by when they were last used
        self._unloaded: set[PolicyClient] = set()
        self._slowest_s = 0.0
        check_timing(design)
        for name, candidate in design.candidates.items():
            self._check_rates(name)
            if (subgoals := candidate.control.subgoals) and subgoals.planner:
                make_planner(subgoals, self._robot)

    def by_client(self) -> dict[PolicyClient, list[str]]:
        """The candidates that share each policy."""
        sharing: dict[PolicyClient, list[str]] = {}
        for name, client in self.clients.items():
            sharing.setdefault(client, []).append(name)
        return sharing

    @property
    def may_unload(self) -> bool:
        return len(set(self.clients.values())) > self._room

    @property
    def take_turns(self) -> bool:
        """Whether some model has had to make room for another."""
        return bool(self._unloaded)

    def connect(self, client: PolicyClient) -> None:
        began = time.monotonic()
        # A reset's model runs before every trial, so it stays.
        counts = all(client is not each.client for each in self.reset_policies)
        if counts and client not in self._loaded and len(self._loaded) >= self._room:
            self._unloaded.add(spare := self._loaded.pop(0))
            spare.unload(client)
            gc.collect()
        client.connect()
        if client.info.heavy and counts and client not in self._loaded:
            self._loaded.append(client)
            self._slowest_s = max(self._slowest_s, time.monotonic() - began)
        self._unloaded.discard(client)

    def load(self, name: str) -> None:
        """Have a candidate's model in memory and warm. Raises PolicyLost if it has changed."""
        if (client := self.clients[name]) in self._loaded:
            self._loaded.sort(key=lambda other: other is client)
        if client not in self._unloaded:
            return
        began = time.monotonic()
        try:
            self.connect(client)
        except EvaError as error:
            raise PolicyLost(f"The policy does not load again. {error}") from None
        client.reconnected = True
        if self._probe:
            self._probe.warm(client, self._guard)
        self.check_weights(name)
        self._slowest_s = max(self._slowest_s, time.monotonic() - began)

    def load_blindly(self, name: str, block: Collection[str]) -> None:
        """As `load`, in a time that is the same for every candidate of the block."""
        began = time.monotonic()
        if len({self.clients[each] for each in block}) <= self._room:
            for each in sorted(block, key=lambda each: self.clients[each] in self._unloaded):
                self.load(each)
            return
        try:
            self.load(name)
        finally:
            time.sleep(max(began + _SPARE * self._slowest_s - time.monotonic(), 0))

    def can_run(self, name: str) -> bool:
        """Whether a connected candidate's policy can do what its strategy needs."""
        return self.clients[name].info.rtc or not self.strategies[name].guided

    def autopilot(self, plan: PlannedTrial, recorder: Recorder) -> Autopilot:
        """The plan's candidate, reset for a new run."""
        client, strategy = self.clients[plan.candidate], self.strategies[plan.candidate]
        self.load(plan.candidate)
        client.reset(plan.seed)
        if client.reconnected:
            self.check_weights(plan.candidate)
            client.reset(plan.seed)
        words, perturbation = plan.task.instruction, self.perturbations[plan.candidate]
        return Autopilot(client, strategy, self._guard, recorder, words, perturbation)

    def evidence(
        self, names: Collection[str], probe: Probe | None, known: Mapping[str, Evidence]
    ) -> dict[str, Evidence]:
        """What tells each of these connected candidates' weights from others."""
        found: dict[PolicyClient, Evidence] = {}
        for name in names:
            if (client := self.clients[name]) not in found:
                found[client] = self._evidence(name, probe, known.get(name))
        return {name: found[self.clients[name]] for name in names}

    def expect(self, probe: bytes | None, known: Mapping[str, Evidence]) -> None:
        """From now on, a policy that reconnects must still answer the probe as it did."""
        self._probe, self._expected = Probe.read(probe) if probe else None, known

    def check_weights(self, name: str) -> None:
        """Raises PolicyLost on a sign that a connected candidate is not the one expected."""
        if self.clients[name] in self._unloaded:
            return  # it is checked as it loads
        if before := self._expected.get(name):
            now = self._evidence(name, None if before.pinned else self._probe, before)
            sameness = now.against(before)
            if sameness.state in ("other", "doubtful"):
                raise PolicyLost(
                    f"The policy has changed since the campaign began: {sameness.reason}. "
                    "Restore its weights, and check that each server has its own port."
                )
            if before.replies and before.replies.samples and now.replies == Replies():
                return  # it gave no answer, and is asked again before its next trial
        self.clients[name].reconnected = False

    def deploy(
        self, policy: Mapping[str, Any], strategy: Mapping[str, Any], instruction: str
    ) -> ResetPolicy:
        """What a reset is given as `Deploy`."""
        try:
            if policy.get("perturb"):
                raise InputError("only a candidate takes policy.perturb. Remove it.")
            client, made = self._client(policy, None), build(strategy, "strategy", Strategy)
        except InputError as error:
            raise InputError(f"In reset: {error}") from None
        self.reset_policies.append(ResetPolicy(client, made, instruction))
        return self.reset_policies[-1]

    def _evidence(self, name: str, probe: Probe | None, before: Evidence | None) -> Evidence:
        client, config = self.clients[name], self._design.candidates[name].policy
        identity = steady(client.info.identity) or named_files(config)
        replies = (
            probe.ask(client, self._guard, before.replies if before else None) if probe else None
        )
        return Evidence.of(config, identity, replies)

    def _client(self, config: Mapping[str, Any], given: object) -> PolicyClient:
        if (key := json.dumps([config, id(given)], sort_keys=True)) not in self._shared:
            policy, space, settings = make_policy(config, self._design.body, given)
            self._shared[key] = PolicyClient(policy, space, settings, self._clock)
            self.policies[self._shared[key]] = policy
        return self._shared[key]

    def _check_rates(self, name: str) -> None:
        command_hz, client = self._design.candidates[name].command_hz, self.clients.get(name)
        if client and command_hz < (policy_hz := client.settings.rate_hz):
            raise InputError(f"control.rate_hz must be at least policy.rate_hz, {policy_hz:g}.")
        if client and not self._robot and command_hz != policy_hz:
            raise InputError("control.rate_hz fills in a robot's poses, and this rig has none.")
        if command_hz < self._design.fps(name):
            raise InputError(f"record.fps must be at most control.rate_hz, {command_hz:g}.")
