# Every key can be set on the command line. docs/reference/keys.md describes them.
defaults:
  - _self_
  - robot: piper
  - policy: demo
  - strategy: async_blend
  - transport: sim
  - judge: null  # by default, those that the rig brings
  - reset: null

campaign: conveyor  # a protocol's name or path; an environment brings its own task

# These replace the protocol's own.
instruction: null
blocks: null
seed: null
first_seed: null
time_limit_s: null
endpoint: null
stop_early: null
baseline: null
margin: null
goal: null
trials: null
confirm_share: null
precision: null

shortlist: null  # a campaign, whose best few become the candidates
shortlist_size: null  # how many those are; default: 4

# The defaults of the rest are in the models that check them.
control: {}
tags: {}
guard: {}
record: {}
