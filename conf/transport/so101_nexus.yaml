# SO101-Nexus's arm, in radians. First run `eva env install so101_nexus`.
defaults: [gym, _self_]
installed: so101_nexus
factory: eva.node.hosts.environment_so101_nexus:So101Nexus
kwargs:
  task: MuJoCoPickLift-v1
  max_episode_steps: ${..max_steps}
state: ["0:6"]
images: {wrist: render.wrist_camera, overhead: render.overhead_camera}
