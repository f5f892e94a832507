# openpi's LIBERO checkpoints, such as pi05_libero. For campaign=libero_spatial and its siblings.
defaults: [openpi, _self_]
execute_ticks: 5
cameras: {observation/image: image, observation/wrist_image: image2}
images_key: null
image_layout: hwc
state_keys: {observation/state: [0, 8]}
