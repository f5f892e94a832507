# A LeRobot checkpoint that was trained on this robot's own data. It needs the lerobot extra.
defaults: [_base, _self_]
_target_: eva.policies.lerobot.LeRobot
path: ???        # a folder, such as outputs/checkpoints/last, or USER/NAME on the Hub
revision: null   # a branch, tag or commit on the Hub
device: null     # cpu, cuda, cuda:1, mps; default: the one it was trained on, if that is here
cameras: null    # {name after observation.images.: robot's camera}; default: the same names
python: null     # that of the environment it was trained in; default: eva's own
resize: stretch  # or pad, to the size that it was trained on
mask: exp        # RTC's weights on the prefix: exp, linear, ones or zeros
max_guidance: 5  # RTC's beta
ensembling: null # `strategy` runs a checkpoint that has a temporal_ensemble_coeff without it
