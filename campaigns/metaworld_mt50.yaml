# Meta-World's MT50. stop_early=false runs each task from each of its 50 goals.
# The instructions are those of LeRobot's Meta-World dataset, on which checkpoints are trained.
milestones: [success]
first_seed: 0
blocks: 2500
rig: {transport: metaworld}
conditions:
  - name: assembly-v3
    instruction: Pick up a nut and place it onto a peg
    scene: {kwargs: {task: assembly-v3}}
  - name: basketball-v3
    instruction: Dunk the basketball into the basket
    scene: {kwargs: {task: basketball-v3}}
  - name: bin-picking-v3
    instruction: Grasp the puck from one bin and place it into another bin
    scene: {kwargs: {task: bin-picking-v3}}
  - name: box-close-v3
    instruction: Grasp the cover and close the box with it
    scene: {kwargs: {task: box-close-v3}}
  - name: button-press-topdown-v3
    instruction: Press a button from the top
    scene: {kwargs: {task: button-press-topdown-v3}}
  - name: button-press-topdown-wall-v3
    instruction: Bypass a wall and press a button from the top
    scene: {kwargs: {task: button-press-topdown-wall-v3}}
  - name: button-press-v3
    instruction: Press a button
    scene: {kwargs: {task: button-press-v3}}
  - name: button-press-wall-v3
    instruction: Bypass a wall and press a button
    scene: {kwargs: {task: button-press-wall-v3}}
  - name: coffee-button-v3
    instruction: Push a button on the coffee machine
    scene: {kwargs: {task: coffee-button-v3}}
  - name: coffee-pull-v3
    instruction: Pull a mug from a coffee machine
    scene: {kwargs: {task: coffee-pull-v3}}
  - name: coffee-push-v3
    instruction: Push a mug under a coffee machine
    scene: {kwargs: {task: coffee-push-v3}}
  - name: dial-turn-v3
    instruction: Rotate a dial 180 degrees
    scene: {kwargs: {task: dial-turn-v3}}
  - name: disassemble-v3
    instruction: Pick a nut out of a peg
    scene: {kwargs: {task: disassemble-v3}}
  - name: door-close-v3
    instruction: Close a door with a revolving joint
    scene: {kwargs: {task: door-close-v3}}
  - name: door-lock-v3
    instruction: Lock the door by rotating the lock clockwise
    scene: {kwargs: {task: door-lock-v3}}
  - name: door-open-v3
    instruction: Open a door with a revolving joint
    scene: {kwargs: {task: door-open-v3}}
  - name: door-unlock-v3
    instruction: Unlock the door by rotating the lock counter-clockwise
    scene: {kwargs: {task: door-unlock-v3}}
  - name: hand-insert-v3
    instruction: Insert the gripper into a hole
    scene: {kwargs: {task: hand-insert-v3}}
  - name: drawer-close-v3
    instruction: Push and close a drawer
    scene: {kwargs: {task: drawer-close-v3}}
  - name: drawer-open-v3
    instruction: Open a drawer
    scene: {kwargs: {task: drawer-open-v3}}
  - name: faucet-open-v3
    instruction: Rotate the faucet counter-clockwise
    scene: {kwargs: {task: faucet-open-v3}}
  - name: faucet-close-v3
    instruction: Rotate the faucet clockwise
    scene: {kwargs: {task: faucet-close-v3}}
  - name: hammer-v3
    instruction: Hammer a screw on the wall
    scene: {kwargs: {task: hammer-v3}}
  - name: handle-press-side-v3
    instruction: Press a handle down sideways
    scene: {kwargs: {task: handle-press-side-v3}}
  - name: handle-press-v3
    instruction: Press a handle down
    scene: {kwargs: {task: handle-press-v3}}
  - name: handle-pull-side-v3
    instruction: Pull a handle up sideways
    scene: {kwargs: {task: handle-pull-side-v3}}
  - name: handle-pull-v3
    instruction: Pull a handle up
    scene: {kwargs: {task: handle-pull-v3}}
  - name: lever-pull-v3
    instruction: Pull a lever down 90 degrees
    scene: {kwargs: {task: lever-pull-v3}}
  - name: peg-insert-side-v3
    instruction: Insert a peg sideways
    scene: {kwargs: {task: peg-insert-side-v3}}
  - name: pick-place-wall-v3
    instruction: Pick a puck, bypass a wall and place the puck
    scene: {kwargs: {task: pick-place-wall-v3}}
  - name: pick-out-of-hole-v3
    instruction: Pick up a puck from a hole
    scene: {kwargs: {task: pick-out-of-hole-v3}}
  - name: reach-v3
    instruction: Reach a goal position
    scene: {kwargs: {task: reach-v3}}
  - name: push-back-v3
    instruction: Push the puck back toward the robot to the goal
    scene: {kwargs: {task: push-back-v3}}
  - name: push-v3
    instruction: Push the puck to a goal
    scene: {kwargs: {task: push-v3}}
  - name: pick-place-v3
    instruction: Pick and place a puck to a goal
    scene: {kwargs: {task: pick-place-v3}}
  - name: plate-slide-v3
    instruction: Slide a plate into a cabinet
    scene: {kwargs: {task: plate-slide-v3}}
  - name: plate-slide-side-v3
    instruction: Slide a plate into a cabinet sideways
    scene: {kwargs: {task: plate-slide-side-v3}}
  - name: plate-slide-back-v3
    instruction: Get a plate from the cabinet
    scene: {kwargs: {task: plate-slide-back-v3}}
  - name: plate-slide-back-side-v3
    instruction: Get a plate from the cabinet sideways
    scene: {kwargs: {task: plate-slide-back-side-v3}}
  - name: peg-unplug-side-v3
    instruction: Unplug a peg sideways
    scene: {kwargs: {task: peg-unplug-side-v3}}
  - name: soccer-v3
    instruction: Kick a soccer into the goal
    scene: {kwargs: {task: soccer-v3}}
  - name: stick-push-v3
    instruction: Grasp a stick and push a box using the stick
    scene: {kwargs: {task: stick-push-v3}}
  - name: stick-pull-v3
    instruction: Grasp a stick and pull a box with the stick
    scene: {kwargs: {task: stick-pull-v3}}
  - name: push-wall-v3
    instruction: Bypass a wall and push a puck to a goal
    scene: {kwargs: {task: push-wall-v3}}
  - name: reach-wall-v3
    instruction: Bypass a wall and reach a goal
    scene: {kwargs: {task: reach-wall-v3}}
  - name: shelf-place-v3
    instruction: Pick and place a puck onto a shelf
    scene: {kwargs: {task: shelf-place-v3}}
  - name: sweep-into-v3
    instruction: Sweep a puck into a hole
    scene: {kwargs: {task: sweep-into-v3}}
  - name: sweep-v3
    instruction: Sweep a puck off the table
    scene: {kwargs: {task: sweep-v3}}
  - name: window-open-v3
    instruction: Push and open a window
    scene: {kwargs: {task: window-open-v3}}
  - name: window-close-v3
    instruction: Push and close a window
    scene: {kwargs: {task: window-close-v3}}
