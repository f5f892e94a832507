# An environment's own word on success and on a scene's milestones.
_target_: eva.judges.environment.EnvironmentJudge
