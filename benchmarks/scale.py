"""What filming and the views cost, and every command on a small and on a large campaign.

python -m benchmarks.scale filming [--beside CHECKOUT]
python -m benchmarks.scale tail [--trials 5000]
python -m benchmarks.scale imports
python -m benchmarks.scale commands [--trials 10000] [--only WORD]

CPU time is that of a command and of every process that it starts.
"""

import argparse
import shlex
import shutil
import sys
import tempfile
import time
from datetime import datetime
from pathlib import Path

from benchmarks.large_store import enlarge, run_small
from benchmarks.processes import program, spent
from eva.store.store import Store

LAB = """\
def old(observation): return [0.0] * {0}
def new(observation): return [0.05] * {0}
def fell(observation, info): return bool(observation[1] > 0.1)
"""
TWO = ["transport=gym", "policy=function", "policy.function=lab:old,lab:new", "stop_early=false"]
REACHER = [program("eva-campaign"), "-m", *TWO, "transport.id=Reacher-v5", "seed=1"]
PENDULUM = [*TWO, "transport.id=InvertedPendulum-v5", "transport.success=lab:fell"]
CALLS = ["eva.load().verdict", "eva.load().trials", "eva.load()._repr_html_()"]
COMMANDS = [
    "sync",  # the first makes every view
    "list",
    "report",
    "report --json",
    "report --html report.html",
    "gate",
    "explain",
    "compare {id} {other}",
    "export --rerun one.rrd --where 'trial <= 4'",
    "sql 'select candidate, avg(success::int) from trials group by all'",
    "score --trial 3 --pass --reason check --by me",
    "rename {id} renamed",
    "sync",
    "film",
    "sql 'select count(*) from frames'",
    "advise",
    "export out",
    "score --trial {middle} --void 'wrong set-up' --reason check --by me",
    "prune {id} --yes",
    "discard {id}",
    "rm {id} --yes",
]


def filming(folder, flags):
    """The README's Reacher command, with 60 trials."""
    (folder / "lab.py").write_text(LAB.format(2))
    cases = {"default": ([], {}), "without video": (["record.video=false"], {})}
    if flags.beside:
        cases[f"default, in {flags.beside.name}"] = [], {"checkout": flags.beside}
    for number, (name, (extra, where)) in enumerate(cases.items()):
        argv = [*REACHER, "blocks=30", f"store={number}", *extra]
        print(name, spent(argv, cwd=folder, **where), flush=True)


def tail(folder, flags):
    """From the last trial to the command's end, beside the trials' own time."""
    (folder / "lab.py").write_text(LAB.format(2))
    whole = spent([*REACHER, f"blocks={(flags.trials or 5000) // 2}", "store=s"], cwd=folder)
    ended, events = time.time(), Store(folder / "s").find().ledger.events
    at = {event.event: datetime.fromisoformat(event.at).timestamp() for event in events}
    trials_s, tail_s = at["finished"] - at["opened"], ended - at["finished"]
    print(whole, f"trials {trials_s:.1f} s, tail {tail_s:.1f} s, ratio {tail_s / trials_s:.2f}")


def imports(folder, flags):
    """Two rows that count 20,000 trials, into a new store and into one with an MLflow database."""
    for name, successes in (("new store", 5600), ("used store", 5700)):
        rows = f"policy,successes,trials\nold,5000,10000\nnew,{successes},10000\n"
        (folder / "t.csv").write_text(rows)
        print(name, spent([program("eva"), "import", "t.csv"], cwd=folder), flush=True)


def commands(folder, flags):
    (folder / "lab.py").write_text(LAB.format(1))
    run_small(folder / "small", *PENDULUM, "record.video=true", cwd=folder)
    run_small(folder / "other", *PENDULUM, "record.video=false", cwd=folder)
    other = Store(folder / "other").find()
    shutil.move(other.path, first := other.path.with_name("20200101-000000-000000"))
    for trials in [flags.trials] if flags.trials else [10, 10_000]:
        (here := folder / str(trials)).mkdir()
        enlarge(folder / "small", here / "eva-runs", trials)
        words = {"id": Store(here / "eva-runs").find().id, "middle": trials // 2}
        words["other"] = shutil.copytree(first, here / "eva-runs" / first.name).name
        for call in (call for call in CALLS if flags.only in call):
            argv = [sys.executable, "-c", f"import eva; {call}"]
            print(trials, call, spent(argv, cwd=here), flush=True)
        for number, command in enumerate(COMMANDS):
            if not number or flags.only in command:
                argv = [program("eva"), *shlex.split(command.format(**words))]
                print(trials, command, spent(argv, codes=(0, 2), cwd=here), flush=True)


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (filming, tail, imports, commands)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=jobs)
    parser.add_argument("--beside", type=Path, metavar="CHECKOUT")
    parser.add_argument("--trials", type=int)
    parser.add_argument("--only", default="")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        jobs[arguments.job](Path(scratch), arguments)
