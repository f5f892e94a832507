# Run part of a chunk, then hold while the next one is computed.
_target_: eva.strategies.sync.Sync
execute_ticks: null  # rows run from each chunk; default: policy.execute_ticks
