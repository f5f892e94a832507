"""A stored baseline's trials stand in for new ones, once the rig has shown that it repeats them."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from eva.campaign.executors import Executor
from eva.campaign.schedule import Schedule
from eva.core.display import Display
from eva.core.draws import draw
from eva.core.errors import InputError, StoreError
from eva.design.job import Job
from eva.design.locked import Design
from eva.design.stored_baseline import StoredBaseline
from eva.results.results import Results
from eva.results.setups import MOST_KEYS, rig_settings
from eva.results.wording import counted, listed
from eva.rollout.log import start_trial
from eva.rollout.plan import PlannedTrial
from eva.rollout.rollout import Rollout
from eva.rollout.weights import Examination
from eva.runtime.interrupts import deferred
from eva.store import events
from eva.store.campaign import Campaign
from eva.store.ledger import REUSED, Trial
from eva.store.tables import read_table
from eva.store.weights import stored_evidence, stored_probe

TOLERANCE = 1e-6  # between a trial and its replay
_KEPT = ("ending", "instruction", "duration_s", "error", "marks_s", "reached")


class Reuse:
    """Building one refuses a baseline whose weights have changed, before anything is stored."""

    def __init__(
        self, job: Job, rollout: Rollout, found: Examination, stored: StoredBaseline
    ) -> None:
        self._job, self._stored = job, stored
        self._design = Design.of(stored.campaign)
        if (results := Results(stored.campaign)).blind:
            raise InputError(f"{stored.campaign.id} is still blind. Score it first: eva score.")
        self._obstacle = self._why_not(rollout)
        self._doubt = self._check_weights(found)
        self.replayed: set[str] = set()  # the instructions whose trials have repeated
        self._replay: tuple[str, Trial, Trial] | None = None
        self._trials = dict(self._by_start({outcome.trial for outcome in results.outcomes}))

    @classmethod
    def of(cls, job: Job, rollout: Rollout, found: Examination) -> "Reuse | None":
        stored = StoredBaseline.of(job.design, job.store)
        return cls(job, rollout, found, stored) if stored else None

    def begin(self, campaign: Campaign, schedule: Schedule, display: Display) -> Schedule:
        """Say what will happen. Workers get the schedule that this returns."""
        self._campaign, self._display = campaign, display
        due = [plan for plan in schedule.upcoming() if plan.candidate == self._stored.name]
        if not (self._obstacle or campaign.ledger.blocks or any(map(self.stored_for, due))):
            self._obstacle = "none of its stored trials has this campaign's task and start"
        if self._obstacle:
            self._give_up(self._obstacle)
            return schedule if self._job.attended else _StillToRun(schedule, self)
        display.say(f"{self._stored.name} is taken from the store, if a trial of it repeats.")
        self._warn_of_reuse()
        return _StillToRun(schedule, self)

    def around(self, executor: Executor) -> Executor:
        self._executor = executor
        return executor if self._job.attended else self

    def run(self, plan: PlannedTrial) -> Trial:
        if self._replay:  # only now, since its judge answers after it has ended
            self._settle(*self._replay)
            self._replay = None
        before = self.stored_for(plan)
        if before and plan.task.instruction in self.replayed:
            return self._copy(self.seeded(plan), before)
        trial = self._executor.run(self.seeded(plan))
        if before and trial.status != "void":
            self._replay = plan.task.instruction, before, trial
        return trial

    def _settle(self, instruction: str, before: Trial, now: Trial) -> None:
        if self._repeats(before, now):
            self.replayed.add(instruction)
            return
        if self._doubt and not self.replayed:
            cause = "it did not repeat the stored trial"
            self._campaign.log(events.Voided(trial=now.number, cause=cause))
        self._give_up(f"trial {now.number} did not repeat its stored trial {before.number}")

    def stored_for(self, plan: PlannedTrial) -> Trial | None:
        if self._obstacle or plan.candidate != self._stored.name or plan.block is None:
            return None
        return self._trials.get((plan.task.model_dump_json(), plan.scene_seed))

    def seeded(self, plan: PlannedTrial) -> PlannedTrial:
        """The baseline's noise is what it would have been under its own name."""
        if before := self.stored_for(plan):
            return replace(plan, seed=before.seed)
        if plan.candidate != self._stored.name or plan.block is None:
            return plan
        seed = Design.of(self._campaign).protocol.seed
        return replace(plan, seed=draw(seed, "noise", plan.block, self._stored.candidate))

    def _by_start(self, reported: set[int]) -> Iterator[tuple[tuple[str, int | None], Trial]]:
        """A start that had a void is run again, so that no copy hides the void."""
        tasks = self._design.protocol.tasks()
        for block in self._stored.campaign.ledger.blocks:
            match [trial for trial in block.trials if trial.candidate == self._stored.candidate]:
                case [trial] if trial.number in reported and REUSED not in trial.flags:
                    if trial.status == "scored":
                        yield (tasks[trial.condition].model_dump_json(), trial.scene_seed), trial

    def _why_not(self, rollout: Rollout) -> str | None:
        rig = self._job.design.rig
        if not self._job.parallel:
            return "only a simulated rig with nobody at it repeats a trial"
        if not rollout.judge.final and any(
            t.milestones for t in self._design.protocol.tasks().values()
        ):
            return "its judge's word is not final"
        old, new = rig_settings(self._design.rig), rig_settings(rig)
        if keys := [key for key in {**old, **new} if old.get(key) != new.get(key)]:
            return f"the rig differs in {listed(keys, MOST_KEYS)}"
        return None

    def _check_weights(self, found: Examination) -> str | None:
        """Why they are in doubt, if they are. Then only a trial that repeats can vouch for them."""
        stored = self._stored
        if (before := stored_evidence(stored.campaign).get(stored.candidate)) is None:
            return "nothing was stored of them"
        now = found.evidence[stored.name]
        if not found.probe or found.probe.packed() != stored_probe(stored.campaign):
            before, now = before.without_replies(), now.without_replies()
        # Its label came from the store, so nobody has vouched for it today.
        sameness = replace(now, label=None).against(before)
        if sameness.state == "other" or (sameness.state != "same" and self._obstacle):
            raise self._unproven(sameness.reason)
        return sameness.reason or None

    def _unproven(self, reason: str) -> InputError:
        return InputError(
            f"eva cannot load the weights that {self._stored.name} ran with: {reason}. Restore "
            "them where they were, or give the baseline as a candidate of this campaign."
        )

    def _give_up(self, reason: str) -> None:
        # The new weights may have taken its place, and would pass against themselves.
        if self._doubt and not self.replayed:
            raise self._unproven(f"{self._doubt}, and {reason}")
        self._obstacle = reason
        self._display.warn(f"{self._stored.name} runs again, since {reason}.")

    def _warn_of_reuse(self) -> None:
        gates = 0
        for campaign in self._job.store.campaigns():
            with suppress(StoreError):
                protocol = campaign.locked_design["protocol"]
                same = (protocol.get("baseline"), protocol.get("seed"))
                ours = (self._stored.name, self._design.protocol.seed)
                gates += same == ours and campaign.id != self._campaign.id
        if gates:
            self._display.warn(
                f"These starts have served {counted(gates, 'gate')} before. Each has the same luck "
                "of the baseline's, and their chances of a false pass add up. "
                "A new seed=N runs both afresh."
            )

    def _repeats(self, before: Trial, now: Trial) -> bool:
        """The same ending, score and reward, by way of the same states and actions."""
        if (before.ending, before.reached) != (now.ending, now.reached):
            return False
        values = []
        for campaign, trial in ((self._stored.campaign, before), (self._campaign, now)):
            try:
                frames = read_table(campaign.trial_path(trial.number), "frames")
            except StoreError:
                return False
            names = {"state", "action", "environment_state"} & {*frames.column_names}
            rows = [row or () for name in sorted(names) for row in frames[name].to_pylist()]
            values.append(np.concatenate([*rows, [trial.metrics.get("total_reward") or 0]]))
        old, new = values
        return len(old) == len(new) and np.allclose(old, new, TOLERANCE, TOLERANCE, equal_nan=True)

    def _copy(self, plan: PlannedTrial, before: Trial) -> Trial:
        """Its recording stays where it is. With no count of frames, nothing looks for one here."""
        metrics = {key: value for key, value in before.metrics.items() if key != "frames"}
        facts = {key: getattr(before, key) for key in _KEPT}
        with deferred():
            number = start_trial(self._campaign, self._job.design, plan)
            flags = [*before.flags, REUSED]
            self._campaign.log(
                events.TrialEnded(trial=number, metrics=metrics, flags=flags, **facts)
            )
        return self._campaign.ledger.trials[number]


class _StillToRun(Schedule):
    """The same schedule, less the trials that have a stored twin."""

    def __init__(self, schedule: Schedule, reuse: Reuse) -> None:
        self.analysis, self._schedule, self._reuse = schedule.analysis, schedule, reuse

    def upcoming(self, budget: int | None = None) -> Iterator[PlannedTrial]:
        reuse, replayed = self._reuse, set(self._reuse.replayed)
        for plan in self._schedule.upcoming(budget):
            if reuse.stored_for(plan):
                if plan.task.instruction in replayed:
                    continue
                replayed.add(plan.task.instruction)
            yield reuse.seeded(plan)
