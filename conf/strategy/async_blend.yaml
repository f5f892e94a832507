# Keep moving, and fade linearly into each new chunk.
_target_: eva.strategies.async_blend.AsyncBlend
execute_ticks: null  # ticks from one request to the next; default: a fifth of the chunk
min_overlap_ticks: 0  # a shorter queue is padded with its last row: smoother, but it lags
max_overlap_ticks: null  # a shorter fade reacts sooner
average_grippers: false
