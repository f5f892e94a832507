# A moving target, where a policy's latency matters.
instruction: pick the red cube off the moving belt
milestones:
  - {name: reach, criterion: the fingertips come within 4 cm of the cube}
  - {name: grasp, criterion: both fingers touch the cube}
  - {name: lift, criterion: the cube is held 4 cm above the belt}
conditions:
  - {name: slow belt, scene: {belt_speed: 0.1}}
  - {name: medium belt, scene: {belt_speed: 0.175}}
  - {name: fast belt, scene: {belt_speed: 0.25}}
scene: {task: conveyor}
time_limit_s: 6
endpoint: progress_then_time
blocks: 20
