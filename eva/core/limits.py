"""Sizes past which input is refused at once. Each lies well above real use."""

from eva.node import wire

MAX_MESSAGE_BYTES = wire.MAX_MESSAGE_BYTES  # a node refuses the same
MAX_IMAGE_SIDE = 8192
MAX_CHUNK_ROWS = 2000
MAX_TRIAL_S = 1800.0  # LeRobot's float32 timestamps lose frame accuracy at 2,048 s
MAX_RATE_HZ = 1000.0
MAX_BLOCKS = 100_000
MAX_JUDGED_FRAMES = 64  # pictures from each camera
MAX_LOAD_S = 600.0  # for a judge to load
MAX_CANDIDATES = 26
MAX_SCREENED = 200  # candidates of a selection
MAX_PROTOCOL_BYTES = 2**20
