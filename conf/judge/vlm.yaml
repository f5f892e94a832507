# A vision-language model, asked about each milestone's criterion. See docs/reference/unattended.md.
_target_: eva.judges.vlm.VisionLanguageJudge
address: ???   # such as http://localhost:8000/v1. A key goes in $EVA_JUDGE_API_KEY
model: ???
frames: 4      # pictures from each camera
cameras: null  # default: the first
timeout_s: 180 # for each request
retries: 3     # after a time-out, a 429 or a server's error
request: {}    # further fields of each request, such as temperature or reasoning_effort
