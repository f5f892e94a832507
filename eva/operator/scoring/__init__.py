"""Scoring stored trials from their videos."""
