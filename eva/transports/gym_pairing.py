"""Pre-flight for an environment: a seed must decide its start, or no block is paired."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from eva.core.errors import InputError
from eva.transports.gym_description import as_picture, is_camera, leaves_of
from eva.transports.gym_link import EnvironmentScene, Link, Start, StepResult

type Starts = Literal["seeded", "fixed", "random"]

STEPS = 3  # after a reset, to see noise in the dynamics too
OTHER_SEEDS = 12  # that must all give one start before it counts as fixed
NOISE_LEVELS, NOISE_SHARE = 16, 1e-4  # a GPU does not draw one state alike to the last pixel


def check_pairing(
    link: Link, scenes: Sequence[EnvironmentScene], hold: Sequence[float], starts: Starts
) -> list[bool]:
    """Raises InputError. It also looks for every key that a scene names as a milestone.

    Returns whether success held at the first step, for each seed that it tried.
    """
    for scene in {scene.milestones: scene for scene in scenes if scene.milestones}.values():
        _, steps = _opening(link, scene, hold, 0)
        for index, key in enumerate(scene.milestones):
            if all(step.milestones[index] is None for step in steps):
                raise InputError(f"scene.milestones: {key} is no key of the environment's info.")
    solved: dict[int, bool] = {}

    def seen(seed: int) -> Any:
        first, steps = _opening(link, scenes[0], hold, seed)
        solved[seed] = bool(steps[0].success)
        return [first, *([step.observation, step.reward] for step in steps)]

    first = seen(0)
    varies = any(not _alike(first, seen(seed)) for seed in _other_seeds(starts))
    while all(solved.values()) and len(solved) <= OTHER_SEEDS:
        seen(len(solved))
    if starts == "random":
        return [*solved.values()]
    if not _alike(first, seen(0)):
        raise InputError(
            "This environment ignores its seed: two resets with one seed differed, so the "
            "candidates of a block would not get the same start. Draw from self.np_random after "
            "super().reset(seed=seed), or wrap it in a transport.factory that does. "
            "To compare unpaired starts, add transport.starts=random."
        )
    if starts == "seeded" and not varies:
        raise InputError(
            "This environment ignores its seed: every seed gave the same start, so each block "
            "would repeat the first. Have it draw the start from the seed, or, if one start is "
            "what you mean to test, add transport.starts=fixed."
        )
    return [*solved.values()]


def _other_seeds(starts: Starts) -> range:
    """At least one comes between the two resets, as another block's would."""
    return range(1, 1 + (OTHER_SEEDS if starts == "seeded" else 1))


def _opening(
    link: Link, scene: EnvironmentScene, hold: Sequence[float], seed: int
) -> tuple[Start, list[StepResult]]:
    first, steps = link.reset(scene, seed), [link.step(hold)]
    while len(steps) < STEPS and not (steps[-1].terminated or steps[-1].truncated):
        steps.append(link.step(hold))
    return first, steps


def _alike(first: Any, second: Any) -> bool:
    ours, theirs = dict(leaves_of(first)), dict(leaves_of(second))
    return ours.keys() == theirs.keys() and all(_close(ours[key], theirs[key]) for key in ours)


def _close(first: Any, second: Any) -> bool:
    if np.shape(first) != np.shape(second):
        return False
    ours, theirs = as_picture(first), as_picture(second)
    if is_camera(first) and ours is not None and theirs is not None:
        return bool(np.mean(abs(ours.astype(int) - theirs) > NOISE_LEVELS) <= NOISE_SHARE)
    if np.asarray(first).dtype.kind == "f":
        return bool(np.allclose(first, second, rtol=0, atol=1e-6, equal_nan=True))
    return bool(np.array_equal(first, second))
