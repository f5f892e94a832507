# A task of a running lerobot-env-server. It needs the lerobot extra. See docs/reference/environments.md.
defaults: [gym, _self_]
factory: eva.node.hosts.environment_lerobot:LeRobotServer
kwargs:
  address: tcp/127.0.0.1:7448
  suite: null  # default: the server's first
  task: null   # its number in the suite; default: the first
state: [observation.state]
copyable: false  # a server admits one session, unless its max_sessions is raised
