# Keep moving, and average every chunk that covers the tick.
_target_: eva.strategies.ensemble.Ensemble
execute_ticks: null  # ticks from one request to the next; default: policy.execute_ticks
decay: 0.01  # above 0 favours the oldest chunk, below 0 the newest
average_grippers: false
