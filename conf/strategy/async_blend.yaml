# Keep moving, and fade into each new chunk.
_target_: eva.strategies.async_blend.AsyncBlend
execute_ticks: null  # ticks from one request to the next; default: policy.execute_ticks
min_overlap_ticks: 0  # a shorter queue is padded with its last row: smoother, but it lags
max_overlap_ticks: short  # three eased ticks; or a linear fade's most ticks; null for all of them
average_grippers: false
