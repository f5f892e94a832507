"""Robot descriptions, action spaces and kinematics."""
