"""The built-in physics: world, tasks and cameras."""
