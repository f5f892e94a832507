# MuJoCo, on a virtual clock. The robot's own file says how it is set up: see robot.sim.
_target_: eva.transports.sim.SimTransport
renderer: rays  # needs no GL library; gl gives finer pictures
noise: 0        # each pixel value strays by up to this many of its 255 levels
