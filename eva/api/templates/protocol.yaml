# A protocol says what is asked, how it is scored and how much evidence is gathered.
# It is locked at the first trial. docs/reference/protocols.md lists every key.
instruction: put the cup on the saucer

# In order. A trial's score is the share that it reached, and a success reaches them all.
# Write criteria that two people would judge alike. For a task with no natural steps, write
# `grades: 10` in their place, and the operator says how many tenths were done.
milestones:
  - name: grasp
    criterion: the cup is off the table
  - name: place
    criterion: the cup stands on the saucer, and the gripper has let go

# Ways to set the scene. In each block, every candidate runs once on one of them.
conditions:
  - cup on the left
  - cup on the right
  - name: cup at the back
    setup: on the far tape mark, with its handle to the wall
    # A condition may also have its own instruction, milestones, time_limit_s,
    # start_pose and picture.

time_limit_s: 60
blocks: 50    # the budget; `eva plan --rates 0.5 0.8` says how many you need
practice: 2   # trials before the first block, which never count

# Where success is rare, partial credit decides sooner. On RoboArena's real trials, `progress`
# gave a verdict in a third fewer blocks than `success`.
endpoint: success  # or progress, progress_then_time, mean_score
alpha: 0.05        # the chance of a false verdict
goal: best         # or rank, to decide every pair; or select, to pick one of many
stop_early: true

failure_tags: [missed grasp, dropped, collision, stalled]
# The only grounds for running a trial again. Nothing that a policy did belongs here.
void_causes: [wrong set-up, camera or cable fault, power loss, person in the workspace]

# With these, `eva-campaign campaign=THIS_FILE` needs no other argument.
# rig: {robot: piper, transport: zmq}
# candidates:
#   old: {policy: my_policy, policy.label: step-10000, strategy: async_blend}
#   new:
#     policy: my_policy
#     policy.label: step-30000
#     policy.address: ws://127.0.0.1:8001
#     strategy: async_blend
