# Stands for a Policy object that was given to eva.evaluate. See docs/reference/python.md.
defaults: [_base, _self_]
_target_: eva.policies.function.Given
latency_ms: 0  # simulated time waits for the policy; null charges the time that it takes
