"""The terminal and web consoles: two thin views of one channel."""
