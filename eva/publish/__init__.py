"""Views of the store: MLflow, LeRobot datasets, the Hub and the report."""
