"""The robot's side of the link. Runs on Python 3.8 and imports nothing else from eva.

Its imports are relative, so the folder also works when copied alone to a robot's computer.
"""
