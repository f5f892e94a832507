# An openpi server with a checkpoint that was trained on this robot's own data.
defaults: [_base, _self_]
_target_: eva.policies.openpi.OpenPi
address: ws://127.0.0.1:8000
api_key_env: OPENPI_API_KEY  # the environment variable that holds a gateway's key, if any
cameras: null           # {server's key: robot's camera}; default: every camera, by its own name
optional_cameras: []    # keys that are left out when the robot has no such camera
images_key: images      # the map that holds the pictures; null puts them at the top level
image_layout: chw       # or hwc
image_size: [224, 224]  # height, width; null sends pictures as they are
resize: pad             # or stretch
send_instruction: true  # false leaves the prompt to the server's default
state_keys: null        # {server's key: [start, stop]}; default: all of it, under `state`
