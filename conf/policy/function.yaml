# Your own Python function, from a dict of state, images and instruction to a row or a chunk.
# See docs/reference/python.md.
defaults: [_base, _self_]
_target_: eva.policies.function.Function
latency_ms: 0   # simulated time waits for the function; null charges the time that it takes
execute_ticks: whole  # sync runs every row that it returns
function: null  # package.module:name
factory: null   # or one that returns the function, such as a class
args: {}        # for the factory
python: null    # another environment's python
