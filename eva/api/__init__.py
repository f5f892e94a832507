"""One function for each command, with its flags as keywords. `eva` exports them lazily."""
