# Meta-World, with the state and camera of LeRobot's dataset. First run `eva env install metaworld`.
defaults: [gym, _self_]
installed: metaworld
factory: eva.node.hosts.environment_metaworld:MetaWorld
kwargs: {task: reach-v3}
max_steps: 500
stop_at_success: true
state: ["0:4"]
state_names: [hand_x, hand_y, hand_z, opening]
environment_state: ":"  # all 39 values
images: {image: render}
hold: zero
actions:
  - {name: dx}
  - {name: dy}
  - {name: dz}
  - {name: grip, hold: repeat, discrete: true, start: 0}
