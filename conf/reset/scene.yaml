# The simulator draws the scene afresh, from the seed that the block shares.
_target_: eva.resets.scene.FreshScene
