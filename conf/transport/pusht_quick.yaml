# PushT, drawing only the pictures that are looked at or filmed. `raw` then has no `pixels`.
defaults: [pusht, _self_]
id: eva.node.hosts.environment_pusht:eva/PushT-v0
images: {image: render}
