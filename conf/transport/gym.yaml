# Any environment with Gymnasium's interface, in a process of its own. See docs/reference/environments.md.
defaults:
  # The world waits for the policy, as published figures assume.
  - override /strategy@_global_.strategy: sync
  - _self_
_target_: eva.transports.gym.Gym
id: null         # such as Reacher-v5; module:Name-v0 first imports the module that registers it
factory: null    # or package.module:name, which returns the environment
kwargs: {}       # for either
python: null     # another environment's python; it needs numpy and msgpack, and not eva
installed: null  # or a name that `eva env install` knows

state: null              # paths into the observation; default: every number that is no picture
state_names: null
images: null             # {camera: path}; default: its RGB pictures, or else what render() draws
environment_state: null  # a path, for policies that read the true state

actions: null    # for each column {name, hold, discrete, start}
hold: null       # zero (velocities, deltas, torques) or repeat (positions); a latency needs it
rate_hz: null    # default: by its own step time, such as dt; with none, times are in steps
max_steps: null  # default: its own limit

instruction: null       # where each episode's words are, such as info.goal; default: a usual key
success: null           # a key of info, or a module:function; default: is_success or success
success_at: any_step    # or last_step
stop_at_success: false
info: []                # keys of info to record at each step, each one number
starts: seeded          # fixed: there is one start; random: no seed repeats one
copyable: true          # workers may each make one
timeouts: {step_s: 60, reset_s: 900}
