# A demonstration of the reset is played. The robot then goes to its start pose.
_target_: eva.resets.replay.ReplayReset
path: ???       # a LeRobot dataset: a folder, or USER/NAME on the Hub
revision: null  # a branch, tag or commit on the Hub
episode: 0
action_column: action
