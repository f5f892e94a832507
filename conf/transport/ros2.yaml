# A robot on ROS 2, through a bridge that runs under ROS's own Python. See docs/reference/ros.md.
_target_: eva.transports.ros.RosTransport
version: 2
topics: null  # one of robot.topics; by default the first for ROS 2
python: /usr/bin/python3
setup: null  # sourced for the bridge, such as /opt/ros/humble/setup.bash
host: null  # where you run the bridge yourself; with none, eva starts and ends it
observation_port: 5555
command_port: 5556
stamps: header  # or arrival, where the drivers' clocks are not synchronised with the bridge's
timeout_s: 5  # for every topic to be found and heard at the start
max_skew_s: 0.1  # how long a snapshot waits for its slowest stream
cameras: {}  # read by eva itself: {cam_high: {source: /dev/video0}}
