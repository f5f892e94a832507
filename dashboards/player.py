"""Videos and plots on one scrubber. assets/player.js is the other half."""

from collections.abc import Sequence
from typing import Any
from urllib.parse import quote

import streamlit as st

from dashboards.links import choose, link
from dashboards.names import abridged
from dashboards.parts import ASSETS
from dashboards.recording import TrialStreams
from eva.core.errors import StoreError
from eva.diagnosis.readings import failure_marks
from eva.publish.report.formats import outcome
from eva.results.results import Results
from eva.rollout.filming import NotFilmed, film_trials
from eva.store.ledger import Trial

NO_VIDEO = "No video from this camera."
_SOURCES = {kind: (ASSETS / f"player.{kind}").read_text("utf-8") for kind in ("html", "css", "js")}


class Take:
    """A trial to be played. Whatever is wrong with its files stays within its own tile and plot."""

    def __init__(self, results: Results, trial: Trial, colour: str, origin: str = "") -> None:
        self._campaign, self._trial = results.campaign, trial
        self.cameras = results.design.body.camera_names
        self.recording: TrialStreams | None = None
        self._problem = ""
        self._unfilmed = NO_VIDEO
        if self._campaign.awaits_video(trial):
            try:
                with st.spinner(f"Filming trial {trial.number}"):
                    film_trials(self._campaign, [trial])
            except NotFilmed as error:
                self._unfilmed = str(error)
        try:
            self.recording = TrialStreams(results, trial)
        except StoreError as error:
            self._problem = str(error)
        self._common: dict[str, Any] = {
            "name": trial.candidate,
            "colour": colour,
            "seconds": trial.duration_s,
            "fps": self.recording.fps if self.recording else results.design.fps(trial.candidate),
            "frames": trial.metrics.get("frames"),
            "origin": f"{origin}trial {trial.number}",
            "href": link("trial", campaign=self._campaign.id, trial=trial.number),
            "outcome": outcome(trial),
            "marks": [
                *zip(trial.milestones[: trial.reached], trial.marks_s, strict=False),
                *((f"✗ {kind}", at_s) for kind, at_s in failure_marks(results.campaign, trial)),
            ],
        }

    def tile(self, camera: str) -> dict[str, Any]:
        number = self._trial.number
        filmed = (self._campaign.trial_path(number) / f"{camera}.mp4").is_file()
        source = f"clips/{quote(self._campaign.id)}/{number}/{quote(camera)}.mp4"
        if filmed:
            return self._common | {"source": source}
        absent = "Its videos were pruned." if self._campaign.is_pruned(number) else self._unfilmed
        return self._common | {"source": None, "absent": absent if camera else ""}

    def lane(self, channel: str) -> dict[str, Any]:
        if self.recording is None or channel not in self.recording.channels:
            return self._common | {"note": self._problem or f"This trial has no {channel}."}
        lane = self._common | self.recording.plot(channel)
        if self._trial.ending == "unsafe_action":
            lane["spans"]["guard"].append([self._trial.duration_s] * 2)
            lane["note"] = f"The guard ended it: {self._trial.error} {lane['note']}"
        return lane


def choose_channel(takes: Sequence[Take]) -> str:
    """By default, the one that moved most in the trial where it moved least."""
    recordings = [take.recording for take in takes if take.recording]
    if not recordings:
        return ""
    channels = {name: name for recording in recordings for name in recording.channels}
    reaches = [recording.reach() for recording in recordings]
    liveliest = max(channels, key=lambda name: min(reach.get(name, -1) for reach in reaches))
    label = "Joint" if all(recording.of_a_robot for recording in recordings) else "Signal"
    return choose(label, "joint", channels, liveliest)


def play(tiles: Sequence[dict[str, Any]], lanes: Sequence[dict[str, Any]]) -> None:
    player = st.components.v2.component(
        "player", html=_SOURCES["html"], css=_SOURCES["css"], js=_SOURCES["js"]
    )
    short = abridged(tile["name"] for tile in tiles)
    tiles = [tile | {"short": short[tile["name"]]} for tile in tiles]
    # Each change of the view rewrites the address, so the player must hear of it to add its part.
    player(key="player", data={"tiles": tiles, "lanes": lanes, "view": st.query_params.to_dict()})
