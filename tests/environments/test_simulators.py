"""ManiSkill, robosuite and SO101-Nexus, each against a loop with no eva in it."""

import os
from ctypes.util import find_library
from pathlib import Path

import pytest

from benchmarks import bare_loops
from eva.results.results import Results
from tests.environments.test_gym import run

FULL = bool(os.environ.get("CI"))
# On a CPU, ManiSkill's first picture takes 12 s of it, to compile shaders.
PATIENT = ("record.video=false", "policy.timeouts.reply_s=400", "transport.timeouts.step_s=400")
VULKAN = os.environ.get("VK_ICD_FILENAMES") or Path("/usr/share/vulkan/icd.d").exists()


@pytest.mark.long
@pytest.mark.skipif(not find_library("EGL"), reason="MuJoCo has no EGL library to draw with")
@pytest.mark.parametrize(
    ("name", "rate_hz", "tasks", "steps", "overrides"),
    [
        ("so101_nexus", 50, 3, 60, []),
        ("robosuite", 20, 3, 60, ["transport.kwargs.reward_shaping=true"]),
        ("maniskill", 20, 4, 55, []),  # past its own limit of 50
    ],
)
def test_a_protocol_gives_a_bare_loops_episodes_and_pictures(
    tmp_path, python_of, name, rate_hz, tasks, steps, overrides
):
    python, agent = python_of(name), bare_loops.Scripted(name)
    if name == "maniskill" and not VULKAN:
        pytest.skip("ManiSkill has no Vulkan driver")
    settings = [f"blocks={tasks if FULL else 1}", f"transport.max_steps={steps}", *overrides]
    campaign = run(tmp_path, {"a": agent}, f"campaign={name}", *PATIENT, *settings)
    design, trials = Results(campaign).design, campaign.ledger.trials.values()
    scenes = {task.condition: task.scene for task in design.protocol.tasks().values()}
    starts = [(scenes[t.condition]["kwargs"]["task"], t.scene_seed) for t in trials]
    episodes, pictures = zip(*bare_loops.call(python, "several", name, starts, steps), strict=True)

    ours = [[t.metrics["total_reward"], t.success, t.metrics["frames"]] for t in trials]
    assert ours == list(episodes) and all(reward for reward, _, _ in ours)
    assert agent.pictures[-len(trials) :] == list(pictures)
    assert design.rig.signals.rate_hz == rate_hz and design.rig.environment.hold_doubt is None
    assert len({t.instruction for t in trials}) == len(trials)
    assert all(" " in t.instruction for t in trials)
    assert all(t.success for t in trials if t.condition == "Lift")
