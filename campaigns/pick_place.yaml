# Two good ways round an obstacle, where a policy's chunks can disagree.
instruction: put the red cube on the green tray without touching the yellow post
milestones:
  - {name: grasp, criterion: the cube is held clear of the table}
  - {name: pass, criterion: the cube is past the post and nothing has touched the post}
  - {name: place, criterion: the cube lies released and at rest on the tray}
conditions: [random]
scene: {task: pick_place}
time_limit_s: 12
endpoint: progress_then_time
blocks: 20
