# What the docs of 0.2.0 promised. Take a name out only with an upgrade step in CHANGELOG.md.
commands:
  eva-campaign: --show --cfg --package --version --config-dir --config-name --shell-completion
  eva-debug: --preview
  eva-collect: --config-dir
  eva-serve: --host --port
  eva init: --policy --robot --port --no-cameras --option --python
  eva rest: --yes --config-dir
  eva plan: --rates --budget --margin --power --alpha --minutes --json
  eva report: --json --markdown --html --latex --figures --unblind --store
  eva advise: --candidate --json --unblind --store
  eva gate: --store
  eva import: --name --label --baseline --margin --alpha --unpaired --sheet --candidate --success --successes --trials --block --task --condition --store
  eva dashboard: --host --port --store
  eva score: --trial --reached --pass --fail --at --void --reason --tag --note --audit --all --web --host --port --by --store
  eva judge train: --out --encoder --camera --hold-out --near-miss-s --python --json --store
  eva judge check: --near-miss-s --json --store
  eva sql: --format --store
  eva export: --all --where --successes --unscored --unassisted --candidate --task --corrections --trim --format --no-cameras --no-environment-state --like --with --match --same-order --same-units --store
  eva push: --all --repo-id --public --where --successes --unscored --unassisted --candidate --task --corrections --trim --no-cameras --no-environment-state --reset-choices --store
  eva sync: --mlflow-uri --no-push --store
  eva list: --json --store
  eva rename: --store
  eva discard: --undo --store
  eva prune: --judged --yes --store
  eva rm: --yes --store
  eva env: ""
  eva doctor: --config-dir --config-name
groups:
  robot: piper piper_single arx_r5 franka franka_single ur5e r1_lite agibot_g2 so101 so101_dual
  policy: demo demo_pose openpi openpi_aloha openpi_droid openpi_droid_position openpi_ur5 openpi_libero openpi_aloha_sim groot groot_droid starvla dreamzero lerobot lerobot_remote replay function object
  strategy: async_blend sync naive_async ensemble rtc
  transport: sim zmq ros1 ros2 lerobot dataset gym pusht aloha metaworld libero lerobot_env
  judge: operator sim environment function classifier vlm
  reset: home scene stay replay policy function
keys: >
  campaign instruction blocks seed first_seed time_limit_s endpoint stop_early baseline margin tags
  name resume split_by store operator night.hours night.work_minutes night.rest_minutes notify.url
  notify.format start.attempts start.judge start.function operator_name web.host web.port
  policy.label policy.rate_hz policy.latency_ms control.rate_hz record.fps policy.execute_ticks
  policy.start_pose policy.timeouts.connect_s policy.timeouts.warmup_s policy.timeouts.reply_s
  policy.actions policy.state guard.max_excess_rad guard.max_jump_rad guard.max_clipped_s
  guard.max_stall_s guard.max_age_s guard.max_frozen_s guard.home_speed_rad_s
  guard.home_tolerance_rad record.video record.preset workers executor slurm hub.repo_id hub.private
  mlflow.uri episodes teleop.source teleop.mode control.subgoals.source control.subgoals.texts
  control.subgoals.planner control.subgoals.period_s control.subgoals.timeout_s
python:
  eva: evaluate load compare Results InputError
  eva.core.interfaces: Policy Strategy Transport ActionSpace Judge Reviewer Reset Mover
  eva.core.rig: Declaration Signals Column
  eva.core.task: Task
  eva.core.values: Observation Frame Request Reply PolicyInfo Chunk Target Prefix Progress STATE
  eva.core.errors: InputError PolicyError PolicyLost RigFault MotorFault UnsafeAction
  eva.strategies.naive_async: NaiveAsync
  eva.node.helper: Driver Node
  eva.policies.server: serve_policy
  eva.robots.kinematics: tool_poses
  eva.runtime.subgoals: Situation
  eva.sim: ENVIRONMENT_NAMES
