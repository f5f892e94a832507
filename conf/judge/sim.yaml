# The simulator scores each trial from its true state.
_target_: eva.judges.sim.SimJudge
