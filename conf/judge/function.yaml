# Your own Python function, from a recording to the milestones reached. See docs/reference/unattended.md.
_target_: eva.judges.function.FunctionJudge
function: null  # package.module:name
factory: null   # or one that returns the function, such as a class
args: {}        # for the factory
python: null    # another environment's python
live: false     # ask about each moment of the running trial, and not about its recording
final: false    # true declares that its word is the truth, so that nothing is audited
frames: 8       # pictures from each camera
cameras: null   # default: all
timeout_s: 60
