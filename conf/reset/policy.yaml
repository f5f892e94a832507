# A policy puts the scene back. A robot goes to its start pose before and after.
_target_: eva.resets.policy.PolicyReset
instruction: ???
time_limit_s: 20                 # it always runs for this long
policy: {option: openpi}         # any option of policy=, and its keys
strategy: {option: async_blend}  # likewise
