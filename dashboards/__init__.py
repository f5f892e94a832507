"""The pages of `eva dashboard`. They only read."""
