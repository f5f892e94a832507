# openpi's pi0_aloha_sim. For campaign=aloha_transfer_cube.
defaults: [openpi, _self_]
execute_ticks: 10
send_instruction: false  # the server then uses "Transfer cube", on which it was trained
cameras: {cam_high: top}
