"""Reading recorded episodes from LeRobot datasets, for a policy or a transport to play."""
