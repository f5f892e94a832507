"""Campaigns of tiny trials whose every value says where it belongs.

In frame i of trial n, the first joint's state is n + i / 100 and its action 0.5 more. The other
joints never move. The picture's red is 20 * i, and its green 10 * n.
"""

import numpy as np
import pyarrow.parquet as pq

from eva.campaign import locking
from eva.campaign.schedule import Schedule
from eva.core.rows import FrameRow
from eva.core.values import Observation
from eva.design.job import MlflowSettings, Options
from eva.publish.destinations import remember
from eva.rollout.log import start_trial
from eva.store import events
from eva.store.recorder import TrialRecorder
from eva.store.store import Store
from tests.stores import make_design

FRAMES, FPS = 10, 10
INSTRUCTION = "pick the red cube off the moving belt"
SUCCESS = {"reached": 3, "marks_s": [0.2, 0.4, 0.8]}
FAILURE = {"reached": 1, "marks_s": [0.4], "ending": "timed_out"}
UNSCORED = {}
VOID = {"ending": "rig_fault"}
CONVENTIONS = {
    "robot": "piper",
    "names": ["arm.shoulder", "arm.elbow", "arm.gripper"],
    "units": "radians",
    "groups": {"arm": [0, 3]},
    "grippers": {"arm": {"closed": 0.0, "open": 0.07}},
    "cameras": ["top"],
    "fps": FPS,
}


def recorded(
    store, *outcomes, kind="campaign", name="towels", practice=0, mlflow=None, **recording
):
    """A campaign of `sync` against `rtc`, with a trial for each outcome."""
    design = make_design("strategy=sync,rtc").with_protocol(
        seed=1, blocks=500, stop_early=False, practice=practice
    )
    campaign = locking.create(Store(store), design, name, "eva-campaign", kind)
    for candidate in design.candidates:
        campaign.log(events.Connected(candidate=candidate, identity={}, caveat="A toy."))
    remember(campaign, Options(mlflow=MlflowSettings(uri=mlflow)))
    record_more(campaign, *outcomes, **recording)
    return campaign


def record_more(campaign, *outcomes, **recording):
    schedule = Schedule(campaign)
    for outcome in outcomes:
        number = start_trial(campaign, schedule.analysis.design, schedule.next())
        record(campaign.trial_path(number), number, **recording)
        campaign.log(
            events.TrialEnded(trial=number, **{"ending": "finished", "duration_s": 1.0} | outcome)
        )


def record(
    folder, number, *, size=(32, 48), environment=2, frames=FRAMES, changes=(), **conventions
):
    """From the frame numbers in `changes` on, rows take the fields that they map to."""
    conventions = CONVENTIONS | conventions
    recorder = TrialRecorder(folder, conventions, "ultrafast", real_time=False)
    fields = {"intervention": False, "instruction": INSTRUCTION}
    for i in range(frames):
        fields |= dict(changes).get(i, {})
        state = np.array([number + i / 100, 0.25, 0.07])
        scene = np.full(environment, float(i)) if environment else None
        action = np.add(state, [0.5, 0, 0])[: len(conventions["names"])]
        row = FrameRow(i, i / FPS, i / FPS, 0.0, state, action, scene, **fields)
        picture = np.full((*size, 3), [20 * i % 256, 10 * number % 256, 0], np.uint8)
        images = dict.fromkeys(conventions["cameras"], picture)
        recorder.add_frame(row, Observation(i / FPS, state, images, {}))
    recorder.close()


def episodes(root):
    return pq.read_table(root / "meta/episodes/chunk-000/file-000.parquet").to_pylist()


def frames(root):
    """Each data file's columns, in the order in which LeRobot reads them."""
    return [pq.read_table(path).to_pydict() for path in sorted(root.glob("data/*/*.parquet"))]
