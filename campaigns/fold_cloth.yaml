# A long, slow task, scored by an operator. Add operator=terminal to rehearse it in simulation.
instruction: fold the towel in half
milestones:
  - {name: grasp, criterion: both near corners are off the table}
  - {name: carry, criterion: both corners have passed the towel's middle}
  - {name: fold, criterion: the edges meet within 3 cm}
  - {name: release, criterion: both grippers are clear and the towel lies still}
conditions:
  - {name: flat, setup: square to the table's edge}
  - {name: turned, setup: flat and turned 45 degrees}
  - {name: crumpled, setup: dropped from 30 cm, time_limit_s: 120}
time_limit_s: 60
blocks: 50
practice: 2
endpoint: progress_then_time
failure_tags: [missed corner, dropped, tangled, stalled]
