# Plays the actions of one episode of a LeRobot dataset. See docs/reference/replay.md.
defaults: [_base, _self_]
_target_: eva.policies.replay.Replay
rate_hz: 30     # a dataset that was recorded at another is refused
latency_ms: 0
path: ???       # a folder, or USER/NAME on the Hub
revision: null  # a branch, tag or commit on the Hub
episode: 0
action_column: action
horizon: 50     # rows in a chunk
