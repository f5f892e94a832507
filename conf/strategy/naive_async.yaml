# Keep moving, and switch to each new chunk at the row that is due.
_target_: eva.strategies.naive_async.NaiveAsync
execute_ticks: null  # ticks from one request to the next; default: policy.execute_ticks
