"""What reads recordings in order to advise: strategies, and the open-loop check."""
