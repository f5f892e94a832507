"""Running a campaign: its schedule, one trial, resuming and the executors."""
