# LIBERO's libero_object, with openpi's step limit. stop_early=false runs each task's 50 starts.
milestones: [success]
first_seed: 0
blocks: 500
rig: {transport: {option: libero, max_steps: 280}}
conditions:
  - name: task 0
    instruction: pick up the alphabet soup and place it in the basket
    scene:
      kwargs:
        suite: libero_object
        task: pick_up_the_alphabet_soup_and_place_it_in_the_basket
  - name: task 1
    instruction: pick up the cream cheese and place it in the basket
    scene:
      kwargs:
        suite: libero_object
        task: pick_up_the_cream_cheese_and_place_it_in_the_basket
  - name: task 2
    instruction: pick up the salad dressing and place it in the basket
    scene:
      kwargs:
        suite: libero_object
        task: pick_up_the_salad_dressing_and_place_it_in_the_basket
  - name: task 3
    instruction: pick up the bbq sauce and place it in the basket
    scene:
      kwargs:
        suite: libero_object
        task: pick_up_the_bbq_sauce_and_place_it_in_the_basket
  - name: task 4
    instruction: pick up the ketchup and place it in the basket
    scene:
      kwargs:
        suite: libero_object
        task: pick_up_the_ketchup_and_place_it_in_the_basket
  - name: task 5
    instruction: pick up the tomato sauce and place it in the basket
    scene:
      kwargs:
        suite: libero_object
        task: pick_up_the_tomato_sauce_and_place_it_in_the_basket
  - name: task 6
    instruction: pick up the butter and place it in the basket
    scene:
      kwargs:
        suite: libero_object
        task: pick_up_the_butter_and_place_it_in_the_basket
  - name: task 7
    instruction: pick up the milk and place it in the basket
    scene:
      kwargs:
        suite: libero_object
        task: pick_up_the_milk_and_place_it_in_the_basket
  - name: task 8
    instruction: pick up the chocolate pudding and place it in the basket
    scene:
      kwargs:
        suite: libero_object
        task: pick_up_the_chocolate_pudding_and_place_it_in_the_basket
  - name: task 9
    instruction: pick up the orange juice and place it in the basket
    scene:
      kwargs:
        suite: libero_object
        task: pick_up_the_orange_juice_and_place_it_in_the_basket
