# Three tasks, each with its own instruction. stop_early=false runs each from the seeds 0 to 49.
milestones: [success]
first_seed: 0
blocks: 150
rig: {transport: so101_nexus}
conditions:
  - name: PickLift-v1
    scene: {kwargs: {task: MuJoCoPickLift-v1}}
  - name: PickAndPlace-v2
    scene: {kwargs: {task: MuJoCoPickAndPlace-v2}}
  - name: StackCube-v1
    scene: {kwargs: {task: MuJoCoStackCube-v1}}
