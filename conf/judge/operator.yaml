# A person scores each trial: at the console, or later with `eva score`.
_target_: eva.judges.person.Person
