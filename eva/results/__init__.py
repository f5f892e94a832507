"""Outcomes and a test plan go in; the verdict and numeric tables come out. It needs no rig."""
