# LIBERO's libero_10, with openpi's step limit. stop_early=false runs each task's 50 starts.
milestones: [success]
first_seed: 0
blocks: 500
rig: {transport: {option: libero, max_steps: 520}}
conditions:
  - name: task 0
    instruction: put both the alphabet soup and the tomato sauce in the basket
    scene:
      kwargs:
        suite: libero_10
        task: LIVING_ROOM_SCENE2_put_both_the_alphabet_soup_and_the_tomato_sauce_in_the_basket
  - name: task 1
    instruction: put both the cream cheese box and the butter in the basket
    scene:
      kwargs:
        suite: libero_10
        task: LIVING_ROOM_SCENE2_put_both_the_cream_cheese_box_and_the_butter_in_the_basket
  - name: task 2
    instruction: turn on the stove and put the moka pot on it
    scene:
      kwargs:
        suite: libero_10
        task: KITCHEN_SCENE3_turn_on_the_stove_and_put_the_moka_pot_on_it
  - name: task 3
    instruction: put the black bowl in the bottom drawer of the cabinet and close it
    scene:
      kwargs:
        suite: libero_10
        task: KITCHEN_SCENE4_put_the_black_bowl_in_the_bottom_drawer_of_the_cabinet_and_close_it
  - name: task 4
    instruction: put the white mug on the left plate and put the yellow and white mug on the right plate
    scene:
      kwargs:
        suite: libero_10
        task: LIVING_ROOM_SCENE5_put_the_white_mug_on_the_left_plate_and_put_the_yellow_and_white_mug_on_the_right_plate
  - name: task 5
    instruction: pick up the book and place it in the back compartment of the caddy
    scene:
      kwargs:
        suite: libero_10
        task: STUDY_SCENE1_pick_up_the_book_and_place_it_in_the_back_compartment_of_the_caddy
  - name: task 6
    instruction: put the white mug on the plate and put the chocolate pudding to the right of the plate
    scene:
      kwargs:
        suite: libero_10
        task: LIVING_ROOM_SCENE6_put_the_white_mug_on_the_plate_and_put_the_chocolate_pudding_to_the_right_of_the_plate
  - name: task 7
    instruction: put both the alphabet soup and the cream cheese box in the basket
    scene:
      kwargs:
        suite: libero_10
        task: LIVING_ROOM_SCENE1_put_both_the_alphabet_soup_and_the_cream_cheese_box_in_the_basket
  - name: task 8
    instruction: put both moka pots on the stove
    scene:
      kwargs:
        suite: libero_10
        task: KITCHEN_SCENE8_put_both_moka_pots_on_the_stove
  - name: task 9
    instruction: put the yellow and white mug in the microwave and close it
    scene:
      kwargs:
        suite: libero_10
        task: KITCHEN_SCENE6_put_the_yellow_and_white_mug_in_the_microwave_and_close_it
