"""The ROS bridge. It runs under ROS's own Python, and needs only pyzmq and msgpack beside ROS."""
