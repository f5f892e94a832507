# An Isaac GR00T server (N1.5 to N1.7) with a checkpoint that was trained on this robot's own data.
defaults: [_base, _self_]
_target_: eva.policies.groot.Groot
address: tcp://127.0.0.1:5555
api_key_env: GROOT_API_TOKEN  # the environment variable that holds the server's token, if any
sim_wrapper: false  # true for a server that was started with --use-sim-policy-wrapper
cameras: null       # {server's key: robot's camera}; default: every camera, by its own name
image_size: null    # [height, width]; null sends pictures as they are
resize: pad         # or stretch
state_keys: null    # {server's key: [start, stop]}; default: GROUP and GROUP_gripper, as exported
action_keys: null   # the same for a row of actions; default: as state_keys
