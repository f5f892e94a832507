# A short, fast task. The simulator scores it; on a real robot an operator does.
instruction: return the ball
milestones:
  - {name: contact, criterion: the paddle touches the ball}
  - {name: over, criterion: the ball passes over the net}
  - {name: land, criterion: the ball bounces on the far half}
conditions:
  - {name: forehand, setup: aim the feeder at the right mark, scene: {feed_y: -0.1}}
  - {name: middle, setup: aim the feeder at the centre line}
  - {name: backhand, setup: aim the feeder at the left mark, scene: {feed_y: 0.1}}
scene: {task: table_tennis}
time_limit_s: 8
blocks: 60
practice: 3
endpoint: progress_then_time
failure_tags: [late, early, wrong place, into the net, long]
void_causes: [bad feed, camera or cable fault, power loss, person in the workspace]
