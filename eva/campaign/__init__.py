"""Protocols, the schedule, the runner and the operator's consoles."""
