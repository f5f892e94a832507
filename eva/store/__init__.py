"""The record: campaign folders, their logs and trial files, and the SQL index."""
