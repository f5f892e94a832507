import base64
import contextlib
import re
import socketserver
import struct
import threading
import time

import av
import numpy as np
import pytest

from eva.core.errors import InputError, RigFault
from tests.configs import load_robot
from tests.transports.nodes import RED, Arms, eventually, fault_of, linked, make, serving

ROBOT = load_robot("piper_single")
LOGIN = "lab:s3cr@t/"
SDP = b"v=0\r\nm=video 0 RTP/AVP 96\r\na=rtpmap:96 H264/90000\r\na=control:video\r\n"


class RtspCamera(socketserver.StreamRequestHandler):
    """Red H.264, behind a login, as RTP within the RTSP connection."""

    def handle(self):
        while request := b"".join(iter(self.rfile.readline, b"\r\n") if self.rfile.peek() else []):
            status, body = b"200 OK", SDP if request.startswith(b"DESCRIBE") else b""
            if base64.b64encode(LOGIN.encode()) not in request:
                status, body = b'401 Unauthorized\r\nWWW-Authenticate: Basic realm="camera"', b""
            self.wfile.write(
                b"RTSP/1.0 %b\r\n%b\r\nSession: 1\r\nTransport: RTP/AVP/TCP;interleaved=0-1\r\n"
                b"Content-Length: %d\r\n\r\n%b"
                % (status, re.search(rb"CSeq: \d+", request)[0], len(body), body)
            )
            if request.startswith(b"PLAY"):
                with contextlib.suppress(OSError):
                    self.play()
                return

    def play(self):
        encoder = av.CodecContext.create("libx264", "w")
        encoder.width, encoder.height, encoder.pix_fmt = 64, 48, "yuv420p"
        encoder.options = {"tune": "zerolatency", "g": "5"}
        red, sequence, ticks = np.full((48, 64, 3), RED, np.uint8), 0, 0
        while self.server.live:
            (packet,) = encoder.encode(av.VideoFrame.from_ndarray(red))
            units = re.split(b"\0?\0\0\1", bytes(packet))[1:]
            for unit in units:
                sequence += 1
                kind = 96 | 128 * (unit is units[-1])
                rtp = struct.pack("!BBHII", 128, kind, sequence, ticks, 1) + unit
                self.wfile.write(struct.pack("!cBH", b"$", 0, len(rtp)) + rtp)
            ticks += 3000
            time.sleep(1 / 30)


@pytest.fixture
def server():
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), RtspCamera) as server:
        server.live, server.source = True, f"rtsp://127.0.0.1:{server.server_address[1]}/live"
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        yield server
        server.live = False
        server.shutdown()


@contextlib.contextmanager
def opened(timeout_s=30, **camera):
    arms = Arms(ROBOT)
    arms.cameras = ["cam_wrist"]
    with serving(arms) as node:
        transport = linked(node, ROBOT, cameras={"cam_high": camera}, timeout_s=timeout_s)
        with contextlib.closing(transport):
            transport.open()
            yield transport


def test_an_rtsp_camera_is_read_lost_and_found_again(server, monkeypatch):
    monkeypatch.setenv("CAMERA_LOGIN", LOGIN)
    with opened(source=server.source, login_env="CAMERA_LOGIN") as transport:
        image = transport.observe().images["cam_high"]
        np.testing.assert_allclose(image, np.full((48, 64, 3), RED), atol=4)
        server.live = False
        assert f"cam_high cannot be read from {server.source}" in fault_of(transport)
        server.live, lost = True, time.monotonic()

        def found():
            with contextlib.suppress(RigFault):
                return transport.observe().captured["cam_high"] > lost

        eventually(found)


def test_a_wrong_login_is_named_but_not_shown(server, monkeypatch):
    monkeypatch.setenv("CAMERA_LOGIN", "lab:guess")
    with (
        pytest.raises(RigFault, match="401") as refusal,
        opened(1.5, source=server.source, login_env="CAMERA_LOGIN"),
    ):
        pass
    assert "guess" not in str(refusal.value)


def test_a_device_is_read_with_its_delay():
    source = "color=red:size=64x48:rate=30,realtime"
    with opened(source=source, format="lavfi", delay_s=0.5) as transport:
        seen = transport.observe()
    np.testing.assert_allclose(seen.images["cam_high"][0, 0], RED, atol=4)
    assert seen.captured["cam_high"] <= time.monotonic() - 0.5


def test_a_missing_device_is_named():
    with (
        pytest.raises(RigFault, match="cam_high cannot be read from /dev/video99: No such file"),
        opened(1, source="/dev/video99"),
    ):
        pass


@pytest.mark.parametrize(
    ("cameras", "words"),
    [
        ({"cam_high": {"source": "rtsp://lab:guess@camera/live"}}, "login_env"),
        ({"cam_high": {"source": "rtsp://camera/live", "login_env": "UNSET_"}}, "UNSET_ is not"),
        ({"cam_top": {"source": "/dev/video0"}}, "cam_top is no camera.*cam_high, cam_wrist"),
    ],
)
def test_wrong_settings_are_refused(cameras, words):
    with pytest.raises(InputError, match=words) as refusal:
        make("zmq", ROBOT, cameras=cameras).open()
    assert "guess" not in str(refusal.value)
