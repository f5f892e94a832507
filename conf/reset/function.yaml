# Your own Python function moves the rig. A robot then goes to its start pose.
_target_: eva.resets.function.FunctionReset
function: ???  # package.module:name, which is called with (rig, task, seed)
