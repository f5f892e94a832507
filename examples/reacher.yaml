# Gymnasium's Reacher, with the test of success in reacher.py. Run it from eva's folder.
instruction: touch the target
milestones: [success]
rig:
  record.video: false
  transport:
    option: gym
    id: Reacher-v5
    success: examples.reacher:arrived
    success_at: last_step
    state_names: [cos_1, cos_2, sin_1, sin_2, target_x, target_y, speed_1, speed_2, miss_x, miss_y]
