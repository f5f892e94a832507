# PushT as LeRobot's model cards score it. stop_early=false runs all 500 starts.
instruction: Push the T-shaped block onto the T-shaped target.
milestones: [{name: success, criterion: the block covers over 95% of the target}]
first_seed: 1000
blocks: 500
rig: {transport: pusht}
