"""Strict loopback stand-ins for each policy server, set up for a DROID-like Franka.

They share no code with the clients, and refuse what the real servers refuse.
"""

import contextlib
import io
import json
import socket
import threading
import time
import uuid

import msgpack
import numpy as np
import zmq
from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

HORIZON = 16


def pi(array):
    shape, dtype = array.shape, array.dtype.str
    return {b"__ndarray__": True, b"data": array.tobytes(), b"dtype": dtype, b"shape": shape}


def from_pi(item):
    if b"__ndarray__" not in item:
        return item
    return np.frombuffer(item[b"data"], item[b"dtype"]).reshape(item[b"shape"])


def npy(array):
    np.save(file := io.BytesIO(), array)
    return {"__ndarray_class__": True, "as_npy": file.getvalue()}


def from_npy(item):
    return np.load(io.BytesIO(item["as_npy"])) if "__ndarray_class__" in item else item


def mnp(array):
    return {b"nd": True, b"type": array.dtype.str, b"shape": array.shape, b"data": array.tobytes()}


def from_mnp(item):
    if b"nd" not in item:
        return item
    return np.frombuffer(item[b"data"], item[b"type"]).reshape(item[b"shape"])


def ve(array):
    header = {"__ndarray__": True, "dtype": array.dtype.str, "shape": array.shape}
    return {**header, "data": array.tobytes()}


def from_ve(item):
    if "__ndarray__" not in item:
        return item
    return np.frombuffer(item["data"], item["dtype"]).reshape(item["shape"])


def lr(array):
    header = {"__lerobot_type__": "tensor", "endianness": "little", "dtype": array.dtype.name}
    return {**header, "shape": array.shape, "data": array.tobytes()}


def from_lr(item):
    if "__lerobot_type__" not in item:
        return item
    return np.frombuffer(item["data"], item["dtype"]).reshape(item["shape"])


def expect(array, dtype, *shape):
    """`None` stands for any size."""
    assert isinstance(array, np.ndarray), f"expected an array, got {type(array)}"
    assert array.dtype == dtype, f"expected {dtype}, got {array.dtype}"
    assert len(array.shape) == len(shape), f"expected {shape}, got {array.shape}"
    assert all(n in (None, m) for n, m in zip(shape, array.shape, strict=True)), array.shape
    return array


class Server:
    """Its model holds the pose that it is shown, unless `script` says otherwise."""

    scheme = "ws"
    codec = pi, from_pi
    keeps_state = False

    def __init__(self):
        self.port = 0
        self.checkpoint = "first"
        self.script = []  # for each coming inference: seconds, an Event, an exception or a function
        self.requests = []
        self.resets = 0
        self.inferring = threading.Event()
        self.running = contextlib.ExitStack()
        self.stopping = False

    @property
    def address(self):
        return f"{self.scheme}://127.0.0.1:{self.port}"

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def stop(self):
        self.stopping = True
        self.running.close()
        self.stopping = False

    def pack(self, message):
        return msgpack.packb(message, default=self.codec[0])

    def unpack(self, data):
        return msgpack.unpackb(data, object_hook=self.codec[1])

    def model(self, request, *state):
        self.requests.append(request)
        step = self.script.pop(0) if self.script else 0
        self.inferring.set()
        rows = np.tile(np.concatenate([part.ravel() for part in state]), (HORIZON, 1))
        if isinstance(step, Exception):
            raise step
        if callable(step):
            return step(rows)
        if isinstance(step, threading.Event):
            self.running.callback(step.set)
            if not self.stopping:  # else `stop` may already be waiting for this thread
                step.wait()
        else:
            time.sleep(step)
        return rows

    def spawn(self, loop, stop):
        thread = threading.Thread(target=loop, daemon=True)
        thread.start()
        self.running.callback(thread.join)
        self.running.callback(stop)


class WebSocketServer(Server):
    key = None  # as a gateway would ask for
    speaks_first = True

    def start(self):
        server = serve(
            self.attend,
            "127.0.0.1",
            self.port,
            compression=None,
            max_size=None,
            process_request=self.authorise,
        )
        self.port = server.socket.getsockname()[1]
        self.spawn(server.serve_forever, server.shutdown)

    def authorise(self, client, request):
        if self.key and request.headers.get("Authorization") != f"Api-Key {self.key}":
            return client.respond(401, "no")
        return None

    def attend(self, client):
        self.running.callback(self.hang_up, client)
        try:
            if self.speaks_first:
                client.send(self.pack(self.greeting()))
            for data in client:
                reply = self.answer(self.unpack(data))
                if reply is not None or self.speaks_first:  # the others leave some unanswered
                    client.send(reply if isinstance(reply, str) else self.pack(reply))
        except ConnectionClosed:
            pass
        except Exception as error:
            client.send(f"Traceback (most recent call last):\n  ...\n{error!r}\n")
            client.close(1011)

    @staticmethod
    def hang_up(client):
        with contextlib.suppress(OSError):
            client.socket.shutdown(socket.SHUT_RDWR)


class OpenPi(WebSocketServer):
    def greeting(self):
        return {"checkpoint": self.checkpoint}

    def answer(self, request):
        assert isinstance(request["prompt"], str)
        return {"actions": self.model(request, *self.read(request)), "server_timing": {}}

    def read(self, request):
        for camera in ("exterior_image_1_left", "wrist_image_left"):
            expect(request[f"observation/{camera}"], np.uint8, None, None, 3)
        joints = expect(request["observation/joint_position"], np.float32, 7)
        return joints, expect(request["observation/gripper_position"], np.float32, 1)


class OpenPiAloha(OpenPi):
    def read(self, request):
        images = request["images"]
        assert {"cam_high"} <= set(images) <= {"cam_high", "cam_left_wrist", "cam_right_wrist"}
        for image in images.values():
            expect(image, np.uint8, 3, None, None)
        return [expect(request["state"], np.float32, 14)]


class OpenPiUr5(OpenPi):
    def read(self, request):
        for camera in ("base_rgb", "wrist_rgb"):
            expect(request[camera], np.uint8, None, None, 3)
        return expect(request["joints"], np.float32, 6), expect(request["gripper"], np.float32, 1)


class StarVla(WebSocketServer):
    actions_key = "actions"
    unnorm_keys = ("franka",)
    pings = 0
    declared = {}  # more of the handshake

    def greeting(self):
        return {
            "ckpt_path": self.checkpoint,
            "available_unnorm_keys": self.unnorm_keys,
            "default_unnorm_key": self.unnorm_keys[0] if len(self.unnorm_keys) == 1 else None,
            "training_obs_image_size": [24, 24],
            **self.declared,
        }

    def answer(self, request):
        reply = {"request_id": request.get("request_id", "default"), "ok": True}
        if request.get("type") == "ping":
            self.pings += 1
            return reply
        try:
            (example,) = request["examples"]
            assert isinstance(example["lang"], str) and isinstance(example["image"], list)
            for image in example["image"]:
                expect(image, np.uint8, None, None, 3)
            state = expect(example.get("state", np.zeros((1, 8), np.float32)), np.float32, 1, None)
            return {**reply, "data": {self.actions_key: self.model(request, state)[None]}}
        except Exception as error:
            return {**reply, "ok": False, "error": {"message": str(error)}}


class OldStarVla(StarVla):
    actions_key = "normalized_actions"

    def greeting(self):
        return {"env": self.checkpoint}


class DreamZero(WebSocketServer):
    keeps_state = True

    def greeting(self):
        return {
            "image_resolution": [18, 32] if self.checkpoint == "first" else [16, 32],
            "needs_wrist_camera": True,
            "n_external_cameras": 2,
            "needs_stereo_camera": False,
            "needs_session_id": True,
            "action_space": "joint_position",
        }

    def answer(self, request):
        if request["endpoint"] == "reset":
            self.resets += 1
            return "reset successful"
        assert request["endpoint"] == "infer" and request["session_id"]
        for camera in ("exterior_image_0_left", "exterior_image_1_left", "wrist_image_left"):
            video = request[f"observation/{camera}"]
            expect(video.reshape(-1, *video.shape[-3:]), np.uint8, None, 18, 32, 3)
        joints = expect(request["observation/joint_position"], np.float32, 7)
        gripper = expect(request["observation/gripper_position"], np.float32, 1)
        return self.model(request, joints, gripper)


class XPolicyLab(WebSocketServer):
    codec = mnp, from_mnp
    speaks_first = False
    keeps_state = True
    keys = ("joint_state", "ee_joint_state")  # what its model reads and answers with

    def start(self):
        self.instance, self.seen = uuid.uuid4().hex, set()
        super().start()

    def answer(self, request):
        try:
            assert request["evaluation_id"] and request["message_id"] not in self.seen
            self.seen.add(request["message_id"])
            kind, payload = getattr(self, request["message_type"])(**request["payload"])
        except Exception as error:
            kind, payload = "error", {"code": "infer_failed", "message": str(error)}
        return {**request, "message_type": kind, "payload": payload}

    def hello(self):
        return "hello_ack", {"server": self.checkpoint, "server_instance_id": self.instance}

    def reset(self, trial_id):
        self.resets += 1
        return "reset_result", {"ok": True}

    def infer(self, observation):
        assert isinstance(observation["instruction"], str) and observation["env_idx"] == 0
        expect(observation["vision"]["cam_head"]["color"], np.uint8, None, None, 3)
        parts = [expect(observation["state"][key], np.float32, None) for key in self.keys]
        cuts = np.cumsum([len(part) for part in parts])[:-1]
        rows = (np.split(row, cuts, axis=-1) for row in self.model(observation, *parts))
        return "infer_result", {"actions": [dict(zip(self.keys, r, strict=True)) for r in rows]}


class VlaEval(WebSocketServer):
    codec = ve, from_ve
    speaks_first = False
    keeps_state = True
    declared = {}  # more of the handshake

    def answer(self, request):
        assert request.keys() == {"type", "payload", "seq", "timestamp"}
        try:
            reply = getattr(self, request["type"])(request["payload"])
        except Exception as error:
            reply = "error", {"error": str(error)}
        return reply and {**request, "type": reply[0], "payload": reply[1]}

    def hello(self, payload):
        return "hello", {"protocol_version": 1, "model_server": self.checkpoint, **self.declared}

    def episode_start(self, payload):
        self.resets += 1

    def episode_end(self, payload):
        pass

    def observation(self, payload):
        assert isinstance(payload["task_description"], str)
        for image in payload["images"].values():
            expect(image, np.uint8, None, None, 3)
        return "action", {
            "actions": self.model(payload, expect(payload["state"], np.float32, None))
        }


class Groot16(Server):
    scheme = "tcp"
    codec = npy, from_npy
    keeps_state = True
    marker = "__ModalityConfig_class__"
    language = "annotation.language.language_instruction"
    cameras = ("exterior_image_1_left", "wrist_image_left")
    frames = (0,)
    widths = {"gripper_position": 1, "joint_position": 7}  # not in the robot's order
    columns = {"joint_position": slice(0, 7), "gripper_position": slice(7, None)}
    batch = (1,)
    flat = False
    key = None

    def start(self):
        context, stopped = zmq.Context(), threading.Event()
        context.linger = 0  # before binding, or a reply to a client that has left can hang `stop`
        self.running.callback(context.destroy)
        replier = context.socket(zmq.REP)
        replier.bind(f"tcp://127.0.0.1:{self.port or '*'}")
        self.port = int(replier.last_endpoint.rpartition(b":")[2])

        def loop():
            while not stopped.is_set():
                if replier.poll(10):
                    replier.send(self.respond(replier.recv()))

        self.spawn(loop, stopped.set)

    def respond(self, data):
        try:
            request = self.unpack(data)
            assert request.get("api_token") == self.key, "Unauthorized: Invalid API token"
            return self.pack(getattr(self, request["endpoint"])(**request.get("data", {})))
        except Exception as error:
            return self.pack({"error": str(error)})

    def get_modality_config(self):
        rows = range(HORIZON + (self.checkpoint != "first"))
        return {
            "video": self.entry("video.", self.cameras, self.frames),
            "state": self.entry("state.", self.widths, [0]),
            "action": self.entry("action.", self.widths, rows),
            "language": self.entry("", [self.language], [0]),
        }

    def entry(self, prefix, keys, offsets):
        config = {"delta_indices": list(offsets), "modality_keys": list(keys)}
        return {self.marker: True, "as_json": config}

    def reset(self, options):
        self.resets += 1
        return {}

    def get_action(self, observation, options):
        return [self.act(observation), {}]

    def act(self, observation):
        def look_up(modality, key):
            if self.flat:
                name = key if modality == "language" else f"{modality}.{key}"
                assert name in observation, f"Video key '{name}' must be in observation"
                return observation[name]
            assert modality in observation, f"Observation must contain a '{modality}' key"
            return observation[modality][key]

        for key in self.cameras:
            expect(look_up("video", key), np.uint8, *self.batch, len(self.frames), None, None, 3)
        for key, width in self.widths.items():
            expect(look_up("state", key), np.float32, *self.batch, 1, width)
        assert np.ndim(look_up("language", self.language)) == (1 if self.flat else 2)
        rows = self.model(observation, *(look_up("state", key) for key in self.columns))
        rows = rows[None] if self.batch else rows
        unused = np.ones((*rows.shape[:-1], 9), np.float32)
        parts = {
            k: rows[..., self.columns[k]] if k in self.columns else unused for k in self.widths
        }
        return {"action." * self.flat + key: part for key, part in parts.items()}


class Groot17(Groot16):
    codec = mnp, from_mnp
    marker = "__ModalityConfig__"
    frames = (-15, 0)
    widths = {"eef_9d": 9, "gripper_position": 1, "joint_position": 7}


class Groot17Wrapped(Groot17):
    flat = True


class Groot15(Groot16):
    keeps_state = False
    batch = ()
    flat = True

    def entry(self, prefix, keys, offsets):
        config = super().entry(prefix, [prefix + key for key in keys], offsets)
        return {**config, "as_json": json.dumps(config["as_json"])}

    def reset(self, options):
        raise ValueError("Unknown endpoint: reset")

    def get_action(self, **observation):
        return self.act(observation)


def feature(name, *shape):
    kind, dtype = ("rgb", "uint8") if len(shape) == 3 else ("tensor", "float32")
    return {"name": name, "shape": list(shape), "dtype": dtype, "kind": kind, "names": []}


class LeRobot(Server):
    """One session at a time, as the real one. Zenoh's discovery is off."""

    scheme = "tcp"
    codec = lr, from_lr
    keeps_state = True
    root = "lerobot/inference/v1/deployments/demo"
    features = [feature("observation.state", 8), feature("observation.images.cam_high", 8, 12, 3)]

    def start(self):
        import zenoh

        if not self.port:
            with socket.create_server(("127.0.0.1", 0)) as spare:
                self.port = spare.getsockname()[1]
        self.instance, self.session, self.sequence = uuid.uuid4().hex, None, -1
        settings = {
            "listen": {"endpoints": [f"tcp/127.0.0.1:{self.port}"]},
            "scouting": {"multicast": {"enabled": False}, "gossip": {"enabled": False}},
            "transport": {"shared_memory": {"enabled": False}},
        }
        peer = self.running.enter_context(zenoh.open(zenoh.Config.from_json5(json.dumps(settings))))
        queries = peer.declare_queryable(f"{self.root}/**")
        observations = peer.declare_subscriber(f"{self.root}/**/obs")
        stopped = threading.Event()

        def loop():
            while not stopped.wait(0.002):
                if query := queries.try_recv():
                    query.reply(query.key_expr, self.respond(query))
                    query.drop()
                elif sample := observations.try_recv():
                    peer.put(f"{str(sample.key_expr)[:-4]}/act", self.respond(sample))

        self.spawn(loop, stopped.set)

    def respond(self, sample):
        request = self.unpack(sample.payload.to_bytes())
        try:
            assert request["version"] == 1 and request["request_id"]
            if request["message_type"] != "describe":
                assert request["instance_id"] == self.instance
                assert f"/instances/{self.instance}/" in str(sample.key_expr)
            kind, body = getattr(self, request["message_type"])(request, request["body"])
        except Exception as error:
            kind, body = "error", {"code": "execution", "message": str(error)}
        ids = {"instance_id": self.instance, "session_id": self.session or ""}
        return self.pack({**request, **ids, "message_type": kind, "body": body})

    def describe(self, request, body):
        capabilities = {
            "modes": ["chunk"],
            "prediction_steps": HORIZON,
            "execution_steps": 12,
            "action_interval": 1 / 15,
            "features": self.features,
            "action_feature": feature("action", 8),
        }
        return "descriptor", {
            "instance_id": self.instance,
            "artifact_identity": self.checkpoint,
            "semantics": "joint-rad",
            "capabilities": capabilities,
        }

    def open(self, request, body):
        if self.session:
            return "error", {"code": "busy", "message": "Deployment owned by another session"}
        assert body["expected_artifact"] == self.checkpoint and body["features"] == self.features
        self.session, self.sequence, self.opened = uuid.uuid4().hex, -1, request
        self.resets += 1
        return "accepted", {}

    def control(self, request, body):
        assert request["session_id"] == self.session
        if body["operation"] == "close":
            self.session = None
        return "ack", body

    def observation(self, request, body):
        assert request["session_id"] == self.session and body["sequence"] > self.sequence
        self.sequence = body["sequence"]
        assert list(body["features"]) == [spec["name"] for spec in self.features]
        for spec in self.features:
            expect(body["features"][spec["name"]], spec["dtype"], *spec["shape"])
        rows = self.model(request, body["features"]["observation.state"])
        return "action", {"canonical_actions": rows, "model_actions": None}
