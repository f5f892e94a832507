# robosuite's Panda, with robomimic's state, cameras and limit. First run `eva env install robosuite`.
defaults: [gym, _self_]
installed: robosuite
factory: eva.node.hosts.environment_robosuite:Robosuite
kwargs: {task: Lift}
max_steps: 400
stop_at_success: true
state: [robot0_eef_pos, robot0_eef_quat, robot0_gripper_qpos]
state_names: [x, "y", z, qx, qy, qz, qw, finger_1, finger_2]
images: {agentview: render.agentview, robot0_eye_in_hand: render.robot0_eye_in_hand}
hold: zero
actions:
  - {name: dx}
  - {name: dy}
  - {name: dz}
  - {name: drx}
  - {name: dry}
  - {name: drz}
  - {name: grip, hold: repeat, discrete: true, start: 0}
