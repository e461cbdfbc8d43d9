"""`haartrack calibrate`. Each command imports its heavy parts as it runs, so help and errors are quick."""

import typer

from calibration.cli.evaluate import evaluate
from calibration.cli.person import person
from calibration.cli.prelabel import prelabel
from calibration.cli.train import train

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
for command in (train, evaluate, prelabel, person):
    app.command()(command)


@app.callback()
def _root() -> None:
    """Learn models, groups and person profiles from labelled images."""
