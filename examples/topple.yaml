instruction: push the domino over
milestones: [touch, topple]
conditions:
  - {name: short}
  - {name: tall, scene: {height: 0.1}}
scene: {task: topple.Topple}
time_limit_s: 5
endpoint: progress_then_time
blocks: 10
