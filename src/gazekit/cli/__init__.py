"""The command line: options and output only. Commands import what they need when they run, so --help is quick."""

import errno
import io
import os
import sys
from pathlib import Path
from typing import Any

import typer
from typer.core import TyperGroup, TyperOption

from gazekit.cli import collecting, datasets, devices, experiments, exporting, inviting, models, start, study, tracking
from gazekit.cli.console import fail, show_notices
from gazekit.errors import GazekitError
from gazekit.version import __version__
from gazekit.wording import printable

JOBS = {
    "Begin": ("demo", "start"),
    "Collect": ("collect", "serve", "invite", "calibrate", "import"),
    "Make a model": ("build-dataset", "train", "evaluate", "adapt"),
    "Use it": ("track", "predict", "export"),
    "Compare models": ("experiment", "score"),
    "Look after a study": ("status", "check", "forget"),
}
"""The commands, as --help groups them."""


class _Commands(TyperGroup):
    def format_help(self, ctx: Any, formatter: Any) -> None:
        commands: Any = self.commands
        for job, names in JOBS.items():
            for name in names:
                commands[name] = commands.pop(name)
                commands[name].rich_help_panel = job
        super().format_help(ctx, formatter)

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Typer's help would show <bool> after each flag, as if it took a value."""
        for command in (self, *self.commands.values()):
            for option in command.get_params(ctx):
                if isinstance(option, TyperOption) and option.is_flag:
                    option.metavar = ""
        return super().parse_args(ctx, args)

    def invoke(self, ctx: Any) -> Any:
        """Typer spells out the control codes in its own usage errors, but not in those that a command raises."""
        try:
            return super().invoke(ctx)
        except typer.BadParameter as error:
            error.message = printable(error.message)
            raise


app = typer.Typer(
    cls=_Commands,
    help="An accurate webcam gaze estimator for one person on every device they use. New here? Run: gazekit demo",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for group in (start, collecting, inviting, devices, datasets, models, tracking, exporting, experiments, study):
    app.add_typer(group.app)


def _print_version(wanted: bool) -> None:
    if wanted:
        typer.echo(__version__)
        raise typer.Exit


@app.callback()
def _before_any_command(
    version: bool = typer.Option(False, "--version", callback=_print_version, is_eager=True, help="Print the version."),
) -> None:
    show_notices()


def main() -> None:
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")  # spinning threads slow torch tenfold on a busy machine
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # A pipe on Windows would take only Western letters.
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        app(prog_name="gazekit")
    except GazekitError as error:
        fail(str(error))
        sys.exit(1)
    except OSError as error:
        fail(_in_words(error))
        sys.exit(1)


def _in_words(error: OSError) -> str:
    """A copy that fails names its source first, and `copytree` keeps only the text of its errors."""
    if full := next((words for code in (errno.ENOSPC, errno.EDQUOT) if (words := os.strerror(code)) in str(error)), ""):
        written = error.filename2 or error.filename
        where = (
            f"The disk of {Path(str(written)).absolute().parent}" if written else "The disk of the study or the output"
        )
        return f"{where} is full ({full}). What was stored before is kept. Free some space, and run this again."
    return f"{error.filename}: {error.strerror}" if error.filename else str(error)
