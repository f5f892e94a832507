# One of LeRobot's robots. `eva init --robot so101` fills this in for yours. See docs/reference/so101.md.
_target_: eva.transports.lerobot.LeRobotTransport
type: so101_follower  # type, port and id are those that lerobot-record takes as --robot.*
port: ???             # for two arms: {left: PORT, right: PORT}
id: ???
calibration_dir: null # default: LeRobot's own folder for this type
options: {}           # any other field of LeRobot's config
units: degrees        # or normalized, which is LeRobot's -100 to 100 (use_degrees=false)
cameras: {}           # {front: {type: opencv, index_or_path: 0, width: 640, height: 480, fps: 30}}
leader: null          # {type: so101_leader, port: PORT, id: ID}
rest: null            # where `eva rest` puts the arm down: radians, and a gripper from 0 to 1
python: null          # one that has lerobot, pyzmq and msgpack; default: eva's own
max_temperature_c: 65 # a servo this hot stops the trial
may_overload: []      # motors whose overload alarm is no fault, such as [gripper]
timeout_s: 5          # for every stream to be heard, once the node has started
max_skew_s: 0.1       # how long a snapshot waits for its slowest stream
