"""The `haartrack` command. Each command imports its heavy parts as it runs, so help and errors are quick."""

import io
import os
import sys
from importlib import import_module
from typing import Annotated

import typer

from tracker.cli.bench import bench
from tracker.cli.demo import demo
from tracker.cli.fit import fit
from tracker.cli.stopping import stop_on_signals
from tracker.cli.terminal import say, say_error
from tracker.cli.track import track
from tracker.errors import HaartrackError
from tracker.opencv import require_opencv

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
for command in (track, fit, demo, bench):
    app.command()(command)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"haartrack {version('haartrack')}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, description="Print the version."),
    ] = False,
) -> None:
    """Track facial landmarks, head pose and expression in video, on the CPU."""


@app.command()
def cameras() -> None:
    """List the cameras, with the numbers that `track` takes."""
    require_opencv()
    from tracker.source.camera import list_cameras

    found = [f"{number}  {description}" for number, description in list_cameras()]
    if found:
        print("\n".join(found))
    else:
        say("No cameras found.")


@app.command(
    add_help_option=False, context_settings={"allow_extra_args": True, "ignore_unknown_options": True}
)
def calibrate(context: typer.Context) -> None:
    """Learn models, groups and person profiles from labelled images."""
    require_opencv()
    with stop_on_signals(None):  # so that the training images' pixels are cleared away
        import_module("calibration.cli").app(args=context.args, prog_name="haartrack calibrate")


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # as on stderr: a name that the encoding lacks is escaped
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        try:
            app(prog_name="haartrack")
        finally:
            sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python complains as it exits
    except (HaartrackError, OSError, MemoryError) as error:
        cause = "out of memory" if isinstance(error, MemoryError) else str(error)
        say_error("; ".join([cause, *getattr(error, "__notes__", ())]))
        sys.exit(1)
