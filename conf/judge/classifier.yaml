# A small head on a frozen image encoder, from `eva judge train`. See docs/reference/unattended.md.
_target_: eva.judges.classifier.ClassifierJudge
path: ???
python: null  # another environment's python, with torch and transformers
timeout_s: 60
