# Nothing moves between trials.
_target_: eva.resets.stay.Stay
