"""When to ask for a chunk, and how to merge it. No I/O."""
