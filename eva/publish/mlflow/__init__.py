"""A campaign as MLflow runs."""
