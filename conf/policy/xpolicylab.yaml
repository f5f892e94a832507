# An XPolicyLab server with a checkpoint that was trained on this robot's own joints.
defaults: [_base, _self_]
_target_: eva.policies.xpolicylab.XPolicyLab
address: ws://127.0.0.1:19000
api_key_env: XPOLICYLAB_API_KEY  # the environment variable that holds a gateway's key, if any
cameras: null      # {server's key: robot's camera}; default: cam_high as cam_head, and so on
image_size: null   # [height, width]; default: as they are
resize: pad        # or stretch
state_keys: null   # {server's key: [start, stop]}; default: by each column's arm and part
action_keys: null  # likewise
