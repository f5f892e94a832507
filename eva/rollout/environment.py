"""What eva asks of a rig that is an environment, before its trials and after each."""

from collections.abc import Sequence
from typing import Any

from eva.core.errors import InputError, RigFault
from eva.core.interfaces import EnvironmentTransport, Recorder
from eva.core.rows import FrameRow
from eva.core.task import Task
from eva.core.values import FAILURES, NOMINAL_RATE, VOIDS, Observation
from eva.design.locked import Design, Rig
from eva.scoring.judging import as_tag
from eva.store.events import TrialRecord

BROKE = "broke_environment"  # the flag of a trial whose actions did
BLAMED = "The same actions did so again, and idling did not, so this is the policy's failure."
UNREPORTED = "The environment never reported success or failure, so a person must score this trial."
UNFORESEEN = (
    "The environment reported success, which it had not done for failures, so only rewards are "
    "compared. To compare success, set transport.success to a module:function that reads the key."
)


class StepLabels:
    """A recorder that holds each frame back until the environment has said what it led to."""

    def __init__(
        self, recorder: Recorder, environment: EnvironmentTransport, *, filmed: bool
    ) -> None:
        self.add = recorder.add
        self._recorder, self._environment, self._filmed = recorder, environment, filmed
        self._held: tuple[Sequence[Any], Observation] | None = None
        self._steps = 0  # whose rewards have been given to frames

    def add_frame(self, row: Sequence[Any], observation: Observation) -> None:
        self.flush()
        if self._filmed:
            observation.keep_images()
        self._held = row, observation

    def flush(self) -> None:
        if self._held:
            (row, observation), self._held = self._held, None
            episode = self._environment.outcome()
            if episode.rewards is not None:
                reward, self._steps = sum(episode.rewards[self._steps :]), len(episode.rewards)
                row = FrameRow(*row)._replace(reward=reward, info=episode.info or None)
            self._recorder.add_frame(row, observation)


def check_environment(
    environment: EnvironmentTransport, design: Design, *, judged: bool
) -> list[str]:
    """Returns warnings. `judged` says that no person scores the trials."""
    rig, tasks = design.rig, design.protocol.tasks().values()
    terms, name = rig.environment, rig.options["robot"]
    assert terms
    hint, has_milestones = terms.success_hint or "", any(task.milestones for task in tasks)
    if not terms.has_success and judged and rig.judges_itself and has_milestones:
        raise InputError(
            f"{name} reports no success, so it cannot score milestones. Say what success is with "
            f"transport.success, or remove the protocol's milestones. {hint}".strip()
        )
    warnings = environment.check([t.scene for t in tasks], pictures=bool(rig.record.video))
    if task := next((task for task in tasks if asks_environment(rig, task)), None):
        try:
            environment.stage(task.scene, 0)
            environment.instruction()
        except RigFault as error:
            raise InputError(str(error)) from None
    if hint and not has_milestones:
        warnings.append(f"It reports no success that eva knows, so rewards are compared. {hint}")
    return warnings


def asks_environment(rig: Rig, task: Task) -> bool:
    """Whether the instruction is left to each episode. The user's own words come first."""
    return rig.environment is not None and task.instruction == rig.environment.instruction


def check_timing(design: Design) -> None:
    """A row of a chunk is one step, so time is the environment's own."""
    terms, signals = design.rig.environment, design.rig.signals
    if not (terms and signals):
        return
    for name, candidate in design.candidates.items():
        if float(candidate.policy["rate_hz"]) != signals.rate_hz:
            raise InputError(
                f"{name}: policy.rate_hz is {candidate.policy['rate_hz']}, but {signals.name} "
                f"steps at {signals.rate_hz:g} Hz. Remove it, or set transport.rate_hz."
            )
        waits = candidate.policy.get("latency_ms") == 0  # the world does, for the policy
        if not (waits or terms.has_rate):
            raise InputError(
                f"A latency needs the length of a step, and {signals.name} "
                f"{terms.rate_doubt or 'states none'}. Set transport.rate_hz."
            )
        if terms.hold_doubt and not waits:
            raise InputError(f"Under latency {signals.name} has to hold, and {terms.hold_doubt}")


def with_outcome(
    environment: EnvironmentTransport, rig: Rig, task: Task, record: TrialRecord
) -> TrialRecord:
    """A trial's record, with what only the environment knows.

    A trial that broke off has no total reward: where rewards are costs, it would look the best.
    """
    if not task.milestones:
        record = record.but(reached=0)  # there is nothing for a person to score
    if rig.environment and rig.signals and not rig.environment.has_rate:
        record = record.but(metrics=record.metrics | {NOMINAL_RATE: rig.signals.rate_hz})
    if record.ending == "rig_fault" and environment.broken_by_policy():
        error = f"{(record.error or '').rstrip('.')}. {BLAMED}"
        record = record.but(ending="unsafe_action", error=error, flags=[*record.flags, BROKE])
    if record.ending in VOIDS | FAILURES:
        return record
    episode = environment.outcome()
    record = record.but(
        metrics=record.metrics | {"total_reward": episode.total_reward},
        ending="timed_out" if episode.truncated else record.ending,
    )
    if episode.failure and not episode.succeeded:
        record = record.but(tag=as_tag(episode.failure))
    if not task.milestones and episode.succeeded is not None:
        return record.but(error=UNFORESEEN)
    if not (task.milestones and rig.judges_itself) or record.reached is None:
        return record
    if episode.ended and episode.succeeded is None:
        return record.but(reached=None, error=UNREPORTED)
    if episode.succeeded:  # where only the last step counts, eva's time limit may have made it that
        late_s = [record.duration_s] * (len(task.milestones) - len(record.marks_s))
        return record.but(marks_s=record.marks_s + late_s, reached=len(task.milestones))
    return record
