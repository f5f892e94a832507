# LIBERO, with the cameras' names of LeRobot's dataset. First run `eva env install libero`.
defaults: [gym, _self_]
installed: libero
factory: eva.node.hosts.environment_libero:Libero
kwargs: {suite: libero_goal, task: turn_on_the_stove}
state: [state]
state_names: [x, "y", z, rx, ry, rz, finger_1, finger_2]
images: {image: render.agentview, image2: render.robot0_eye_in_hand}
hold: zero
actions:
  - {name: dx}
  - {name: dy}
  - {name: dz}
  - {name: drx}
  - {name: dry}
  - {name: drz}
  - {name: grip, hold: repeat, discrete: true, start: 0}
