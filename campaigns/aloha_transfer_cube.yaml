# ALOHA's cube transfer as LeRobot's model cards score it. stop_early=false runs all 500 starts.
instruction: Pick up the cube with the right arm and transfer it to the left arm.
milestones: [{name: success, criterion: the left gripper holds the cube clear of the table}]
first_seed: 1000
blocks: 500
rig: {transport: aloha}
