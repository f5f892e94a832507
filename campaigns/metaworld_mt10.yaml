# Meta-World's MT10. stop_early=false runs each task from each of its 50 goals.
# The instructions are those of LeRobot's Meta-World dataset, on which checkpoints are trained.
milestones: [success]
first_seed: 0
blocks: 500
rig: {transport: metaworld}
conditions:
  - name: reach-v3
    instruction: Reach a goal position
    scene: {kwargs: {task: reach-v3}}
  - name: push-v3
    instruction: Push the puck to a goal
    scene: {kwargs: {task: push-v3}}
  - name: pick-place-v3
    instruction: Pick and place a puck to a goal
    scene: {kwargs: {task: pick-place-v3}}
  - name: door-open-v3
    instruction: Open a door with a revolving joint
    scene: {kwargs: {task: door-open-v3}}
  - name: drawer-open-v3
    instruction: Open a drawer
    scene: {kwargs: {task: drawer-open-v3}}
  - name: drawer-close-v3
    instruction: Push and close a drawer
    scene: {kwargs: {task: drawer-close-v3}}
  - name: button-press-topdown-v3
    instruction: Press a button from the top
    scene: {kwargs: {task: button-press-topdown-v3}}
  - name: peg-insert-side-v3
    instruction: Insert a peg sideways
    scene: {kwargs: {task: peg-insert-side-v3}}
  - name: window-open-v3
    instruction: Push and open a window
    scene: {kwargs: {task: window-open-v3}}
  - name: window-close-v3
    instruction: Push and close a window
    scene: {kwargs: {task: window-close-v3}}
