# gym-aloha's cube transfer, with LeRobot's step limit. First run `eva env install aloha`.
defaults: [gym, _self_]
installed: aloha
factory: eva.node.hosts.environment_aloha:Aloha
kwargs: {task: transfer_cube}
max_steps: 400
state: [agent_pos]
environment_state: environment_state
images: {top: render}
hold: repeat
state_names:
  - left_waist
  - left_shoulder
  - left_elbow
  - left_forearm_roll
  - left_wrist_angle
  - left_wrist_rotate
  - left_gripper
  - right_waist
  - right_shoulder
  - right_elbow
  - right_forearm_roll
  - right_wrist_angle
  - right_wrist_rotate
  - right_gripper
actions:
  - {name: left_waist}
  - {name: left_shoulder}
  - {name: left_elbow}
  - {name: left_forearm_roll}
  - {name: left_wrist_angle}
  - {name: left_wrist_rotate}
  - {name: left_gripper, discrete: true}
  - {name: right_waist}
  - {name: right_shoulder}
  - {name: right_elbow}
  - {name: right_forearm_roll}
  - {name: right_wrist_angle}
  - {name: right_wrist_rotate}
  - {name: right_gripper, discrete: true}
