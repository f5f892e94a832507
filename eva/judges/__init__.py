"""Whatever scores a trial. No judge imports another."""
