# A vision-language model, asked about each milestone's criterion. See docs/unattended.md.
_target_: eva.judges.vlm.VisionLanguageJudge
address: ???   # such as http://localhost:8000/v1. A key goes in $EVA_JUDGE_API_KEY
model: ???
frames: 4      # pictures from each camera
cameras: null  # default: the first
timeout_s: 60  # for each request
retries: 3     # after a time-out, a 429 or a server's error
request: {max_tokens: 16, temperature: 0}  # further fields of each request; null leaves one out
