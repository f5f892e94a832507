# PushT, drawing only the pictures that are looked at or filmed. `raw` then has no `pixels`.
defaults: [pusht, _self_]
kwargs: {obs_type: agent_pos}
images: {image: render}
