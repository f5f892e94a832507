# robomimic's Lift, Can and Square. stop_early=false runs each from the seeds 0 to 49.
milestones: [success]
first_seed: 0
blocks: 150
rig: {transport: robosuite}
conditions:
  - name: Lift
    instruction: Lift the cube
    scene: {kwargs: {task: Lift}}
  - name: PickPlaceCan
    instruction: Put the can in its bin
    scene: {kwargs: {task: PickPlaceCan}}
  - name: NutAssemblySquare
    instruction: Put the square nut on the square peg
    scene: {kwargs: {task: NutAssemblySquare}}
