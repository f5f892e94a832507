# The robot moves slowly to its start pose.
_target_: eva.resets.home.Home
