instruction: put the red cube on the green tray without touching the yellow post
milestones:
- {name: grasp, criterion: the cube is held clear of the table}
- {name: pass, criterion: the cube is past the post and nothing has touched the post}
- {name: place, criterion: the cube lies released and at rest on the tray}
conditions:
- {name: random}
time_limit_s: 0.4
scene: {task: pick_place}
blocks: 2
seed: 1
endpoint: progress_then_time
candidates:
  sync:
    policy:
      option: demo
      label: null
      rate_hz: 30
      latency_ms: 150
      execute_ticks: auto
      start_pose: auto
      timeouts: {connect_s: 10, warmup_s: 300, reply_s: 5}
      actions: {kind: robot}
      state: {kind: robot}
      _target_: eva.policies.demo.DemoPolicy
      routes: both
      horizon: 50
      spread: 0.03
      mask: exp
      max_guidance: 5
    strategy: {option: sync, _target_: eva.strategies.sync.Sync, execute_ticks: null}
    control: {rate_hz: null, subgoals: null}
    tags: {}
  rtc:
    policy:
      option: demo
      label: null
      rate_hz: 30
      latency_ms: 150
      execute_ticks: auto
      start_pose: auto
      timeouts: {connect_s: 10, warmup_s: 300, reply_s: 5}
      actions: {kind: robot}
      state: {kind: robot}
      _target_: eva.policies.demo.DemoPolicy
      routes: both
      horizon: 50
      spread: 0.03
      mask: exp
      max_guidance: 5
    strategy: {option: rtc, _target_: eva.strategies.rtc.Rtc, execute_ticks: null}
    control: {rate_hz: null, subgoals: null}
    tags: {}
rig:
  robot:
    option: piper_single
    name: piper_single
    units: radians
    groups:
      arm:
        joints: [joint1, joint2, joint3, joint4, joint5, joint6]
        gripper: {closed: 0.0, open: 0.07}
        home: [0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0]
        limits:
          lower: [-2.6179, 0.0, -2.967, -1.745, -1.22, -2.09439]
          upper: [2.6179, 3.14, 0.0, 1.745, 1.22, 2.09439]
          speed: [3.0, 3.0, 3.0, 3.0, 3.0, 3.0]
        tool: gripper_base
        grasp:
          approach: [0.0, 0.0, 1.0]
          closing: [0.0, 1.0, 0.0]
          point: [0.0, 0.0, 0.12]
          width: 0.07
    cameras:
      cam_high: {}
      cam_wrist: {enabled: false}
    chain:
      joints:
      - {name: base_to_dummy, type: fixed, parent: dummy_link, child: base_link, mass: 1.02}
      - name: joint1
        type: revolute
        parent: base_link
        child: link1
        xyz: [0.0, 0.0, 0.123]
        axis: [0.0, 0.0, 1.0]
        range: [-2.618, 2.618]
        mass: 0.71
      - name: joint2
        type: revolute
        parent: link1
        child: link2
        rpy: [1.5708, -0.1359, -3.1416]
        axis: [0.0, 0.0, 1.0]
        range: [0.0, 3.14]
        mass: 1.17
      - name: joint3
        type: revolute
        parent: link2
        child: link3
        xyz: [0.28503, 0.0, 0.0]
        rpy: [0.0, 0.0, -1.7939]
        axis: [0.0, 0.0, 1.0]
        range: [-2.967, 0.0]
        mass: 0.5
      - name: joint4
        type: revolute
        parent: link3
        child: link4
        xyz: [-0.021984, -0.25075, 0.0]
        rpy: [1.5708, 0.0, 0.0]
        axis: [0.0, 0.0, 1.0]
        range: [-1.745, 1.745]
        mass: 0.38
      - name: joint5
        type: revolute
        parent: link4
        child: link5
        rpy: [-1.5708, 0.0, 0.0]
        axis: [0.0, 0.0, 1.0]
        range: [-1.22, 1.22]
        mass: 0.383
      - name: joint6
        type: revolute
        parent: link5
        child: link6
        xyz: [8.8259e-05, -0.091, 0.0]
        rpy: [1.5708, 0.0, 0.0]
        axis: [0.0, 0.0, 1.0]
        range: [-2.0944, 2.0944]
        mass: 0.007
      - {name: joint6_to_gripper_base, type: fixed, parent: link6, child: gripper_base,
        mass: 0.45}
    topics:
      agilex:
        ros: [1, 2]
        groups:
          arm:
            state:
              topic: /joint_states_single
              names: [joint1, joint2, joint3, joint4, joint5, joint6, gripper]
              or_names: [joint0, joint1, joint2, joint3, joint4, joint5, joint6]
            command:
              topic: /joint_states
              names: [joint1, joint2, joint3, joint4, joint5, joint6, gripper]
              constants:
                velocity:
                - 0
                - 0
                - 0
                - 0
                - 0
                - 0
                - {percent_of_speed: 3}
                effort: [0, 0, 0, 0, 0, 0, 1]
        cameras:
          cam_high: {topic: /cam_high/color/image_raw}
          cam_wrist: {topic: /cam_wrist/color/image_raw}
    sim:
      work_area:
        arm: arm
        xyz: [0.24, -0.08, 0]
        yaw_deg: 0
        ready: [-0.59, 1.65, -1.03, 0, 1.03, 0.98]
      stiffness: 400
      lag_s: 0.1
      cameras:
        cam_high:
          position: [0.6, 0.36, 0.48]
          look_at: [-0.05, -0.08, 0.13]
          fov_deg: 42
          size: [320, 240]
        cam_wrist:
          arm: arm
          size: [128, 96]
  transport: {option: sim, _target_: eva.transports.sim.SimTransport, renderer: rays,
    noise: 0}
  judge: {option: sim, _target_: eva.judges.sim.SimJudge}
  reset: {option: scene, _target_: eva.resets.scene.FreshScene}
  guard: {max_excess_rad: 0.2, max_jump_rad: 0.5, max_clipped_s: 0.4, max_stall_s: 0.75,
    max_age_s: 300.0, max_frozen_s: 0.5, home_speed_rad_s: 0.6, home_tolerance_rad: 0.05}
  record: {video: true, fps: null, preset: ultrafast}
