# A robot behind a ZMQ node: one written for EVA-Client, or with eva's helper. See docs/reference/robot-nodes.md.
_target_: eva.transports.zmq.ZmqTransport
host: 127.0.0.1
observation_port: 5555
command_port: 5556
channels: bgr  # the order of colours in the node's pictures
timeout_s: 5  # for every stream to be heard at the start
max_skew_s: 0.1  # how long a snapshot waits for its slowest stream
cameras: {}  # read by eva itself: {cam_high: {source: /dev/video0}}
