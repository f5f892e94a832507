"""What the debugger shows live: the policy's pictures, the twin and the plots."""

from collections.abc import Callable, Mapping

from eva.campaign.attended.controls import Selection
from eva.campaign.attended.post import Post
from eva.campaign.attended.scope import Scope
from eva.campaign.attended.twin import CAMERA, Twin
from eva.campaign.consoles.view import Plot
from eva.core.interfaces import Recorder
from eva.core.values import Floats, Image


class Monitor:
    """The flow sets its attributes. `pictures` and `plots` run on the consoles' threads."""

    def __init__(self, post: Post, selection: Selection, candidate: str) -> None:
        self.candidate = candidate
        self.preview: Callable[[], Floats | None] | None = None  # the twin's pose, if it shows
        self._post = post
        self._selection = selection
        self._scope: Scope | None = None
        drawn = post.options.operator == "web" and post.station.robot.arms
        self._twin = Twin(post.station.design.rig.robot) if drawn else None

    def tap(self, recorder: Recorder) -> Scope:
        link = self._post.station.links[self.candidate]
        self._scope = Scope(recorder, self._selection, link.space, link.settings.rate_hz)
        return self._scope

    def command(self) -> Floats | None:
        """The last one of the newest run."""
        return self._scope.command if self._scope else None

    def plots(self) -> list[Plot]:
        return self._scope.plots() if self._scope else []

    def pictures(self) -> Mapping[str, Image]:
        if (observation := self._post.observation) is None:
            return {}
        station, preview = self._post.station, self.preview
        link = station.links[self.candidate]
        frame = link.frame(observation)
        # A client that resizes or renames pictures says how. Any other policy gets these.
        as_sent = getattr(station.policies[link], "pictures", None)
        pictures: Mapping[str, Image] = as_sent(frame) if as_sent else frame.images
        if not (self._twin and preview):
            return pictures
        pose = preview()
        return {CAMERA: self._twin.draw(observation.joints if pose is None else pose), **pictures}
