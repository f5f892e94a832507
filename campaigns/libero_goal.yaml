# LIBERO's libero_goal, with openpi's step limit. stop_early=false runs each task's 50 starts.
milestones: [success]
first_seed: 0
blocks: 500
rig: {transport: {option: libero, max_steps: 300}}
conditions:
  - name: task 0
    instruction: open the middle drawer of the cabinet
    scene:
      kwargs:
        suite: libero_goal
        task: open_the_middle_drawer_of_the_cabinet
  - name: task 1
    instruction: put the bowl on the stove
    scene:
      kwargs:
        suite: libero_goal
        task: put_the_bowl_on_the_stove
  - name: task 2
    instruction: put the wine bottle on top of the cabinet
    scene:
      kwargs:
        suite: libero_goal
        task: put_the_wine_bottle_on_top_of_the_cabinet
  - name: task 3
    instruction: open the top drawer and put the bowl inside
    scene:
      kwargs:
        suite: libero_goal
        task: open_the_top_drawer_and_put_the_bowl_inside
  - name: task 4
    instruction: put the bowl on top of the cabinet
    scene:
      kwargs:
        suite: libero_goal
        task: put_the_bowl_on_top_of_the_cabinet
  - name: task 5
    instruction: push the plate to the front of the stove
    scene:
      kwargs:
        suite: libero_goal
        task: push_the_plate_to_the_front_of_the_stove
  - name: task 6
    instruction: put the cream cheese in the bowl
    scene:
      kwargs:
        suite: libero_goal
        task: put_the_cream_cheese_in_the_bowl
  - name: task 7
    instruction: turn on the stove
    scene:
      kwargs:
        suite: libero_goal
        task: turn_on_the_stove
  - name: task 8
    instruction: put the bowl on the plate
    scene:
      kwargs:
        suite: libero_goal
        task: put_the_bowl_on_the_plate
  - name: task 9
    instruction: put the wine bottle on the rack
    scene:
      kwargs:
        suite: libero_goal
        task: put_the_wine_bottle_on_the_rack
