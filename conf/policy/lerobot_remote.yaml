# A deployment of lerobot-policy-server (LeRobot 0.7) that was trained on this robot's own data.
defaults: [_base, _self_]
_target_: eva.policies.lerobot_remote.LeRobotRemote
address: tcp://127.0.0.1:7447
timeouts:
  connect_s: 20  # the server keeps a vanished client's session for 10 s
deployment: ???  # the name in the server's config
mode: null       # chunk, rtc_guided or rtc_trained; default: RTC where the server offers it
cameras: null    # {name after observation.images.: robot's camera}; default: the same names
resize: stretch  # or pad; the server declares the size
