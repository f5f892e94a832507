# Keep moving, and average every chunk that covers the tick.
_target_: eva.strategies.ensemble.Ensemble
execute_ticks: null  # ticks from one request to the next; default: a fifth of the chunk
decay: 0.01  # above 0 favours the oldest chunk, below 0 the newest
average_grippers: false
