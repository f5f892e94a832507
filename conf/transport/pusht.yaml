# gym-pusht, as LeRobot evaluates it. First run `eva env install pusht`.
defaults: [gym, _self_]
installed: pusht
id: gym_pusht:gym_pusht/PushT-v0
kwargs: {obs_type: pixels_agent_pos}
state: [agent_pos]
state_names: [x, "y"]
images: {image: pixels}
actions: [{name: x}, {name: "y"}]
hold: repeat
