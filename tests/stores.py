"""Campaigns for tests: real simulated ones, and quick ones that have only a log."""

import io
import subprocess
import sys
from functools import cache
from pathlib import Path
from unittest.mock import patch

from rich.console import Console

import eva
from eva.api.jobs import best_first
from eva.campaign import locking
from eva.campaign.run import drive
from eva.campaign.schedule import Schedule
from eva.core.display import Display
from eva.design.sweep import plan_jobs
from eva.rollout.log import start_trial
from eva.store import events
from eva.store.kinds import Kind
from eva.store.store import Store


def quiet():
    """A display whose output is in `display.console.file.getvalue()`."""
    return Display(Console(file=io.StringIO(), width=120, markup=False))


def make_job(store, *overrides):
    (job,) = plan_jobs([f"store={store}", "workers=1", *overrides], multirun=True, rank=best_first)
    return job


def simulate(store, *overrides):
    """Run a real campaign through the public call, but make none of its views."""
    with patch("eva.publish.sync.publish"), patch("eva.publish.following.following"):
        return eva.evaluate(overrides=[f"store={store}", "workers=1", *overrides]).campaign


def cli(program, *arguments, **options):
    """Run an installed command, such as `eva` or `eva-campaign`."""
    argv = [Path(sys.executable).with_name(program), *map(str, arguments)]
    return subprocess.run(argv, capture_output=True, text=True, stdin=subprocess.DEVNULL, **options)


class StandIn:
    """An executor with no robot.

    `outcome(plan)` gives the number of milestones reached, None for unscored, or any facts of
    `trial_ended`.
    """

    def __init__(self, campaign, design, outcome):
        self.campaign, self.design, self.outcome = campaign, design, outcome

    def run(self, plan):
        facts = self.outcome(plan)
        facts = facts if isinstance(facts, dict) else {"reached": facts}
        number = start_trial(self.campaign, self.design, plan)
        defaults = {"ending": "finished", "duration_s": 2.0}
        self.campaign.log(events.TrialEnded(trial=number, **defaults | facts))
        return self.campaign.ledger.trials[number]


@cache
def make_design(*overrides):
    return make_job("unused", *overrides).design


def stand_in(store, outcome, *overrides, **protocol):
    """A finished campaign with no trial files. The default protocol has three milestones."""
    design = make_design(*overrides).with_protocol(**protocol)
    campaign = locking.create(Store(store), design, "stand-in", "eva-campaign", Kind.CAMPAIGN)
    go_on(campaign, design, outcome)
    return campaign


def go_on(campaign, design, outcome):
    """Amend a campaign to `design`, and run what is left of it."""
    locking.amend(campaign, design)
    drive(campaign, Schedule(campaign), StandIn(campaign, design, outcome), lambda trial: None)
