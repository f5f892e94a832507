from definitions import generate

_FIELDS = "float32[8] joint_pos; float32[8] joint_vel; float32[8] joint_cur; int32 mode"

globals().update(generate("arm_control", JointControl=_FIELDS, JointInformation=_FIELDS))
