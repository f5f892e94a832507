"""Evaluation campaigns for robot manipulation policies."""

# `eva.node` is imported under Python 3.8, so this file imports nothing.
