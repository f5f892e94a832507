# What every policy file starts from. eva reads these keys; the policy's class never sees them.
label: null       # the checkpoint's name; default: its address
rate_hz: ???      # the rate that it was trained at
latency_ms: null  # the least time that a reply takes
execute_ticks: auto  # rows run from each chunk; auto: what the policy declares, else a fifth
start_pose: auto     # an arm's joints in radians; auto: what it declares, else the robot's home
# perturb: blank:CAMERA changes only what the policy is sent. See docs/reference/explaining.md.
timeouts:
  connect_s: 10
  warmup_s: 300   # the first reply, which may compile the model
  reply_s: 5
actions: {kind: robot}  # absolute joints, in the robot's own order and units
state: {kind: robot}
