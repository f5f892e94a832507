# Shows a policy one episode of a LeRobot dataset, and reports its error. See docs/reference/replay.md.
_target_: eva.transports.dataset.DatasetTransport
path: ???          # a folder, or USER/NAME on the Hub
revision: null     # a branch, tag or commit on the Hub
episode: 0
state_column: observation.state
action_column: action
state_parts: []    # the robot's joints within a wider column: numbers, names or GR00T's parts
action_parts: []
cameras: {}        # {robot's camera: name after observation.images.}; default: the same names
instruction: null  # default: each frame's own
