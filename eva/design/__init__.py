"""Protocols, config groups and sweeps, and the locked design that they come to."""
