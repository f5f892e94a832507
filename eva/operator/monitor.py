"""What the debugger shows live: the policy's pictures, the twin and the plots."""

from collections.abc import Callable, Mapping

from eva.core.interfaces import Recorder
from eva.core.values import Floats, Image
from eva.operator.consoles.view import Plot
from eva.operator.controls import Selection
from eva.operator.dialog import Dialog
from eva.operator.plots import LivePlots
from eva.operator.rerun_stream import RerunStream
from eva.operator.twin import CAMERA, Twin


class Monitor:
    """The flow sets its attributes. `pictures` and `plots` run on the consoles' threads."""

    def __init__(
        self, dialog: Dialog, selection: Selection, candidate: str, stream: RerunStream | None
    ) -> None:
        self.candidate, self.stream = candidate, stream
        self.preview: Callable[[], Floats | None] | None = None  # the twin's pose, if it shows
        self._dialog = dialog
        self._selection = selection
        self._plots: LivePlots | None = None
        drawn = dialog.options.operator == "web" and dialog.rollout.design.robot.arms
        self._twin = Twin(dialog.rollout.design.rig.robot) if drawn else None

    def tap(self, recorder: Recorder) -> LivePlots:
        client = self._dialog.rollout.candidates.clients[self.candidate]
        if self.stream:
            recorder = self.stream.tap(recorder, self.candidate, client)
        self._plots = LivePlots(recorder, self._selection, client.space, client.settings.rate_hz)
        return self._plots

    def command(self) -> Floats | None:
        """The last one of the newest run."""
        return self._plots.command if self._plots else None

    def plots(self) -> list[Plot]:
        return self._plots.plots() if self._plots else []

    def pictures(self) -> Mapping[str, Image]:
        if (observation := self._dialog.observation) is None:
            return {}
        rollout, preview = self._dialog.rollout, self.preview
        client = rollout.candidates.clients[self.candidate]
        frame = client.frame(observation)
        # A client that resizes or renames pictures says how. Any other policy gets these.
        as_sent = getattr(rollout.candidates.policies[client], "pictures", None)
        pictures: Mapping[str, Image] = as_sent(frame) if as_sent else frame.images
        if not (self._twin and preview):
            return pictures
        pose = preview()
        return {CAMERA: self._twin.draw(observation.joints if pose is None else pose), **pictures}
