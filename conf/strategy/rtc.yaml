# Keep moving, and have the policy draw each chunk to agree with the queued rows.
_target_: eva.strategies.rtc.Rtc
execute_ticks: null  # ticks from one request to the next; default: policy.execute_ticks
