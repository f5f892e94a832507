"""What `eva.node.host` runs for eva: the classes that call other people's code."""
