# A StarVLA server with a checkpoint that was trained on this robot's own data.
defaults: [_base, _self_]
_target_: eva.policies.starvla.StarVla
address: ws://127.0.0.1:10093
api_key_env: STARVLA_API_KEY  # the environment variable that holds a gateway's key, if any
cameras: null        # the robot's cameras, in the order of training; default: the robot's order
image_size: null     # [height, width], stretched; default: the server's, else 224 by 224
send_state: ???      # whether the checkpoint was trained with the state; no server says
follow_keys: true    # order the joints by the server's action_keys and state_keys
unnorm_key: null     # which dataset's statistics, where the checkpoint has several
statistics: null     # the checkpoint's dataset_statistics.json, for the next two keys
action_bounds: null  # min_max or q01_q99, for a server that sends normalised actions
state_bounds: null   # min_max or q01_q99, where training normalised the state
options: null        # more arguments for the model, such as {do_sample: false}
keep_alive_s: 300    # between pings; the server exits after 30 idle minutes
