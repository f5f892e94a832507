"""The state machine, the control loop and the guard."""
