"""Cameras that eva reads itself: USB devices and RTSP streams."""

import os
import threading
from typing import Annotated, Self
from urllib.parse import quote

from pydantic import Field, StringConstraints, model_validator

from eva.core.clock import Clock
from eva.core.errors import InputError
from eva.core.limits import MAX_TRIAL_S
from eva.core.settings import Settings
from eva.transports.streams import Streams

_TIMEOUTS_S = (4.0, 2.0)  # to open, and between packets
_RETRY_S = 0.5
# FFmpeg would otherwise study a stream for 5 s, and then play it that far behind.
_LIVE = {"rtsp_transport": "tcp", "fflags": "nobuffer", "analyzeduration": "1", "fpsprobesize": "0"}


class CameraSource(Settings):
    """Where a camera's pictures come from, in place of the node."""

    source: Annotated[str, StringConstraints(min_length=1)]  # a device, or an rtsp:// address
    format: str | None = None  # FFmpeg's input device; v4l2 for a source under /dev
    options: dict[str, str] = {}  # FFmpeg's, such as video_size, framerate and input_format
    login_env: str | None = None  # the environment variable that holds user:password
    delay_s: float = Field(0.0, ge=0, le=MAX_TRIAL_S)  # from exposure to arrival, if known

    @model_validator(mode="after")
    def _keeps_no_secret(self) -> Self:
        if "@" in self.source.partition("://")[2].partition("/")[0]:
            raise ValueError(
                "source holds a login, which would be saved with the campaign. "
                "Put user:password in an environment variable, and name that in login_env."
            )
        return self

    def address(self) -> str:
        """The source with its login. Never show it."""
        if self.login_env is None:
            return self.source
        if self.login_env not in os.environ:
            raise InputError(f"${self.login_env} is not set. Put {self.source}'s login in it.")
        return self.source.replace("://", f"://{quote(os.environ[self.login_env], ':')}@", 1)


class CameraReader:
    """Feeds one stream from a thread, and reopens the source whenever it fails."""

    def __init__(self, name: str, camera: CameraSource, streams: Streams, clock: Clock) -> None:
        self.problem: str | None = None
        self._name, self._camera, self._streams, self._clock = name, camera, streams, clock
        self._address = camera.address()
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name=f"eva-{name}", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closing.set()
        self._thread.join(max(_TIMEOUTS_S))

    def _run(self) -> None:
        import av

        while not self._closing.is_set():
            try:
                self._read()
                cause = "the stream ended"
            except av.FFmpegError as error:
                cause = str(error.strerror)  # its full text quotes the address, login and all
            except ValueError as error:
                cause = str(error)
            self.problem = (
                f"Camera {self._name} cannot be read from {self._camera.source}: {cause}. "
                f"Check it, and transport.cameras.{self._name}."
            )
            self._closing.wait(_RETRY_S)

    def _read(self) -> None:
        import av

        from eva.transports import pictures

        camera = self._camera
        device = camera.format or ("v4l2" if camera.source.startswith("/dev/") else None)
        options = {**_LIVE, **camera.options}
        with av.open(self._address, "r", device, options, timeout=_TIMEOUTS_S) as container:
            if not container.streams.video:
                raise ValueError("it has no video")
            for frame in container.decode(video=0):
                captured = self._clock.now() - camera.delay_s
                self._streams.add_picture(self._name, captured, pictures.from_frame(frame))
                self.problem = None
                if self._closing.is_set():
                    return
