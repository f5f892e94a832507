# ManiSkill's Panda, on the CPU. First run `eva env install maniskill`. It needs a Vulkan driver.
defaults: [gym, _self_]
installed: maniskill
factory: eva.node.hosts.environment_maniskill:ManiSkill
kwargs:
  task: PickCube-v1
  control_mode: pd_joint_delta_pos
  max_episode_steps: ${..max_steps}
state: ["0:9"]
state_names: [joint_1, joint_2, joint_3, joint_4, joint_5, joint_6, joint_7, finger_1, finger_2]
images: {base_camera: render.base_camera}
hold: zero
actions:
  - {name: d_joint_1}
  - {name: d_joint_2}
  - {name: d_joint_3}
  - {name: d_joint_4}
  - {name: d_joint_5}
  - {name: d_joint_6}
  - {name: d_joint_7}
  - {name: grip, hold: repeat, discrete: true, start: 1}  # the opening, from -1 (closed) to 1
