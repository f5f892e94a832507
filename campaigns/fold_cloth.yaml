# A slow task for two arms. The simulator scores it; on a real robot an operator does.
instruction: fold the towel in half
milestones:
  - {name: grasp, criterion: both near corners are off the table}
  - {name: carry, criterion: both corners have passed the towel's middle}
  - {name: fold, criterion: the edges meet within 3 cm}
  - {name: release, criterion: both grippers are clear and the towel lies still}
conditions:
  - {name: flat, setup: square to the table's edge}
  - {name: turned, setup: flat and turned 45 degrees, scene: {towel: turned}}
  - {name: crumpled, setup: dropped from 30 cm, time_limit_s: 120, scene: {towel: crumpled}}
scene: {task: fold_cloth}
time_limit_s: 60
blocks: 15  # enough for a steady gap in speed; eva plan gives the budget for a gap in success
practice: 1
endpoint: progress_then_time
failure_tags: [missed corner, dropped, tangled, stalled]
