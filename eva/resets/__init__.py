"""Whatever brings a rig to the start of a trial."""
