# openpi's pi0_aloha_sim. For campaign=aloha_transfer_cube.
defaults: [openpi, _self_]
execute_ticks: 10
cameras: {cam_high: top}
