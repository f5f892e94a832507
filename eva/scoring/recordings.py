"""What a judge is shown: a stored trial, or one observation."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from eva.core.errors import JudgeError
from eva.core.task import Task
from eva.core.values import Floats, Image, Observation
from eva.episodes.pictures import Video
from eva.node.recording import Recording
from eva.robots.body import Body
from eva.store.disk import read_json
from eva.store.tables import matrix, read_table
from eva.store.video import VideoWriter


def read_recording(
    folder: Path,
    task: Task,
    frames: int,
    cameras: Sequence[str] | None,
    until_s: float = np.inf,
) -> Recording:
    """With up to `frames` pictures from each camera, as if the trial had ended at `until_s`."""
    conventions, table = read_json(folder / "trial.json"), read_table(folder, "frames")
    if not len(table):
        raise JudgeError("The trial ended before its first frame.")
    table = table.slice(0, max(1, int((table["time_s"].to_numpy() <= until_s).sum())))
    times_s = table["time_s"].to_numpy()
    chosen = np.unique(np.linspace(len(table) - 1, 0, frames).round().astype(int))
    pictures = {}
    for camera in conventions["cameras"] if cameras is None else cameras:
        if frames:
            path = folder / f"{camera}.mp4"
            with closing(Video(path, 0, conventions["fps"], path.name)) as video:
                pictures[camera] = np.stack([video.picture(frame) for frame in chosen.tolist()])
    environment = matrix(table["environment_state"])
    truth = environment if len(environment) == len(table) else None
    return _recording(task, matrix(table["state"]), times_s, pictures, times_s[chosen], truth)


def one_moment(
    observation: Observation, time_s: float, task: Task, body: Body, cameras: Sequence[str]
) -> Recording:
    """A recording of a single frame. The scene before a trial is at time 0."""
    times_s, truth = np.array([time_s]), observation.environment
    return _recording(
        task,
        body.to_native(observation.joints)[None],
        times_s,
        {camera: observation.images[camera][None] for camera in cameras},
        times_s,
        None if truth is None else truth[None],
    )


def as_recorded(moment: Recording, preset: str) -> Recording:
    """With its pictures as a video would hold them.

    To a model that has only seen videos, a camera's own noise can pass for another scene.
    """
    pictures = {}
    with TemporaryDirectory() as folder:
        for camera, (picture,) in moment.pictures.items():
            path = Path(folder, "moment.mp4")
            with closing(VideoWriter(path, picture, 30, preset)) as writer:
                writer.write(picture)
            with closing(Video(path, 0, 30, camera)) as video:
                pictures[camera] = video.picture(0)[None]
    return replace(moment, pictures=pictures)


def _recording(
    task: Task,
    states: Floats,
    times_s: Floats,
    pictures: dict[str, Image],
    picture_times_s: Floats,
    environment: Floats | None,
) -> Recording:
    return Recording(
        instruction=task.instruction,
        milestones=[milestone.name for milestone in task.milestones],
        criteria=[milestone.criterion for milestone in task.milestones],
        duration_s=float(times_s[-1]),
        states=states,
        times_s=times_s,
        pictures=pictures,
        picture_times_s=picture_times_s,
        environment=environment,
    )
