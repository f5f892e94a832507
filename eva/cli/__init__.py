"""Entry points and config composition."""
