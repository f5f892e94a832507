# A vla-eval model server with a checkpoint that was trained on this robot's own data.
defaults: [_base, _self_]
_target_: eva.policies.vla_eval.VlaEval
address: ws://127.0.0.1:8000
api_key_env: VLA_EVAL_API_KEY  # the environment variable that holds a gateway's key, if any
cameras: null     # {server's key: robot's camera}, the main one first; default: all, by their names
image_size: null  # [height, width]; default: as they are
resize: pad       # or stretch
task: null        # more of what the server is told at an episode's start, such as {suite: libero_10}
