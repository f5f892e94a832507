# LIBERO's libero_spatial, with openpi's step limit. stop_early=false runs each task's 50 starts.
milestones: [success]
first_seed: 0
blocks: 500
rig: {transport: {option: libero, max_steps: 220}}
conditions:
  - name: task 0
    instruction: pick up the black bowl between the plate and the ramekin and place it on the plate
    scene:
      kwargs:
        suite: libero_spatial
        task: pick_up_the_black_bowl_between_the_plate_and_the_ramekin_and_place_it_on_the_plate
  - name: task 1
    instruction: pick up the black bowl next to the ramekin and place it on the plate
    scene:
      kwargs:
        suite: libero_spatial
        task: pick_up_the_black_bowl_next_to_the_ramekin_and_place_it_on_the_plate
  - name: task 2
    instruction: pick up the black bowl from table center and place it on the plate
    scene:
      kwargs:
        suite: libero_spatial
        task: pick_up_the_black_bowl_from_table_center_and_place_it_on_the_plate
  - name: task 3
    instruction: pick up the black bowl on the cookie box and place it on the plate
    scene:
      kwargs:
        suite: libero_spatial
        task: pick_up_the_black_bowl_on_the_cookie_box_and_place_it_on_the_plate
  - name: task 4
    instruction: pick up the black bowl in the top drawer of the wooden cabinet and place it on the plate
    scene:
      kwargs:
        suite: libero_spatial
        task: pick_up_the_black_bowl_in_the_top_drawer_of_the_wooden_cabinet_and_place_it_on_the_plate
  - name: task 5
    instruction: pick up the black bowl on the ramekin and place it on the plate
    scene:
      kwargs:
        suite: libero_spatial
        task: pick_up_the_black_bowl_on_the_ramekin_and_place_it_on_the_plate
  - name: task 6
    instruction: pick up the black bowl next to the cookie box and place it on the plate
    scene:
      kwargs:
        suite: libero_spatial
        task: pick_up_the_black_bowl_next_to_the_cookie_box_and_place_it_on_the_plate
  - name: task 7
    instruction: pick up the black bowl on the stove and place it on the plate
    scene:
      kwargs:
        suite: libero_spatial
        task: pick_up_the_black_bowl_on_the_stove_and_place_it_on_the_plate
  - name: task 8
    instruction: pick up the black bowl next to the plate and place it on the plate
    scene:
      kwargs:
        suite: libero_spatial
        task: pick_up_the_black_bowl_next_to_the_plate_and_place_it_on_the_plate
  - name: task 9
    instruction: pick up the black bowl on the wooden cabinet and place it on the plate
    scene:
      kwargs:
        suite: libero_spatial
        task: pick_up_the_black_bowl_on_the_wooden_cabinet_and_place_it_on_the_plate
