"""Finds a task by its name in a protocol, or by the two values that begin its true state."""

import inspect
import zlib
from collections.abc import Mapping
from typing import Any

from eva.core.errors import InputError
from eva.core.settings import choices, parse, target_class
from eva.sim.scenario import Scenario
from eva.sim.scenes import Scene

type Tag = tuple[float, float]

SHIPPED = {
    "conveyor": "eva.sim.tasks.conveyor.Conveyor",
    "pick_place": "eva.sim.tasks.pick_place.PickPlace",
    "table_tennis": "eva.sim.tasks.table_tennis.TableTennis",
    "fold_cloth": "eva.sim.tasks.fold_cloth.FoldCloth",
}
NO_TASK: Tag = (0, 0)
_FLAGS: dict[str, Tag] = {SHIPPED["conveyor"]: (1, 0), SHIPPED["pick_place"]: (0, 1)}
_named: dict[Tag, type[Scenario]] = {}  # every task that this process has been asked for


def parse_scene(values: Mapping[str, Any]) -> tuple[type[Scenario] | None, Scene]:
    """A protocol's `scene`, and its task."""
    name = values.get("task")
    task = None if name is None else find_task(str(name), "scene.task")
    return task, parse(task.keys if task else Scene, dict(values), "scene.")


def find_task(name: str, key: str) -> type[Scenario]:
    """`name` is a shipped task's, or a class's dotted path. `key` is the setting that holds it."""
    if name not in SHIPPED and not {".", ":"} & set(name):
        raise InputError(
            f"{key}: there is no task {name!r}. {choices(name, list(SHIPPED))} "
            "Or name a class of your own, as in my_lab.push.Push."
        )
    try:
        task = target_class({"_target_": SHIPPED.get(name, name)}, key)
    except InputError as error:
        raise InputError(str(error).replace("._target_", "", 1)) from None
    if not (inspect.isclass(task) and issubclass(task, Scenario)):
        raise InputError(
            f"{key}: {name} is no subclass of Scenario. See docs/reference/simulation.md."
        )
    unset = [each for each in ("milestones", "columns") if not getattr(task, each, None)]
    if lacking := [*unset, *sorted(task.__abstractmethods__)]:
        raise InputError(
            f"{key}: {name} lacks {', '.join(lacking)}. See docs/reference/simulation.md."
        )
    _named[tag_of(task)] = task
    return task


def tag_of(task: type[Scenario]) -> Tag:
    return _tag(f"{task.__module__}.{task.__qualname__}")


def task_tagged(tag: Tag) -> type[Scenario] | None:
    """Nothing is imported on a tag's word but a shipped task."""
    shipped = (name for name, path in SHIPPED.items() if _tag(path) == tag)
    return _named.get(tag) or next((find_task(name, "scene.task") for name in shipped), None)


def _tag(path: str) -> Tag:
    """Twelve bits each, which survive a wire that carries single precision."""
    high, low = divmod(zlib.crc32(path.encode()) >> 8, 4096)
    return _FLAGS.get(path, ((high + 1) / 4096, (low + 1) / 4096))
