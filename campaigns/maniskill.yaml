# Four of ManiSkill's table-top tasks. stop_early=false runs each from the seeds 0 to 49.
milestones: [success]
first_seed: 0
blocks: 200
rig: {transport: maniskill}
conditions:
  - name: PickCube-v1
    instruction: Pick up the red cube and hold it at the goal
    scene: {kwargs: {task: PickCube-v1}}
  - name: PushCube-v1
    instruction: Push the cube onto the target
    scene: {kwargs: {task: PushCube-v1}}
  - name: PullCube-v1
    instruction: Pull the cube onto the target
    scene: {kwargs: {task: PullCube-v1}}
  - name: StackCube-v1
    instruction: Stack the red cube on the green cube
    scene: {kwargs: {task: StackCube-v1}}
