"""`eva`: the commands that work on results. Each imports what it needs when it runs."""

from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from eva.cli import housekeeping
from eva.cli.advise import advise
from eva.cli.compare import compare
from eva.cli.dashboard import dashboard
from eva.cli.doctor import doctor
from eva.cli.env import env
from eva.cli.explain import explain
from eva.cli.export import export
from eva.cli.film import film
from eva.cli.gate import gate
from eva.cli.imports import import_files
from eva.cli.init import init
from eva.cli.judge import judge
from eva.cli.plan import plan
from eva.cli.process import command
from eva.cli.push import push
from eva.cli.report import report
from eva.cli.rest import rest
from eva.cli.score import score
from eva.cli.sql import sql
from eva.cli.sync import sync

JOBS = {
    "Prepare a campaign": ("init", "plan", "doctor", "env"),
    "Read the answer": ("report", "dashboard", "gate", "compare", "import", "sql"),
    "Find out why": ("explain", "advise", "film"),
    "Score trials": ("score", "judge"),
    "Make training data": ("export", "push"),
    "Tidy up": ("list", "rename", "discard", "prune", "rm", "sync", "rest"),
}
PROGRAMS = (
    ("eva-campaign", "Run a campaign: compare, pick, gate or measure policies."),
    ("eva-debug", "Try a policy by hand."),
    ("eva-collect", "Record demonstrations."),
    ("eva-serve", "Serve the simulator or the demo policy, to rehearse."),
)


class CommandsByJob(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        with formatter.section("Run trials, with these programs of their own"):
            formatter.write_dl(PROGRAMS)
        for job, names in JOBS.items():
            rows = [(name, self.commands[name].get_short_help_str(200)) for name in names]
            with formatter.section(job):
                formatter.write_dl(rows)


app = typer.Typer(
    cls=CommandsByJob,
    help="Evaluate robot policies. To try it with no robot, run:\n\n"
    "\b\n  eva-campaign -m strategy=sync,rtc\n  eva dashboard",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for function in (
    init,
    plan,
    doctor,
    rest,
    env,
    report,
    compare,
    gate,
    explain,
    advise,
    dashboard,
    score,
    sql,
    export,
    film,
    push,
    sync,
):
    app.command()(function)
app.command("import")(import_files)
app.add_typer(judge, name="judge")
app.command("list")(housekeeping.list_campaigns)
for tidying in (housekeeping.rename, housekeeping.discard, housekeeping.rm, housekeeping.prune):
    app.command()(tidying)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"eva {version('eva')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print eva's version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    with command():
        app()
