"""How commands talk: results on stdout; progress, notices and errors on stderr.

Users' text is never markup, and its control codes are spelled out.
"""

import logging
import shlex
import subprocess
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from rich.console import Console, ConsoleOptions, RenderableType
from rich.segment import Segment
from rich.text import Text

from gazekit.progress import Progress
from gazekit.wording import printable


class _PrintableConsole(Console):
    def render(self, renderable: RenderableType, options: ConsoleOptions | None = None) -> Iterable[Segment]:
        """All that is printed passes here, while colours and cursor moves are still apart from the text."""
        for segment in super().render(renderable, options):
            yield segment if segment.control else segment._replace(text=printable(segment.text))


out = _PrintableConsole(markup=False, highlight=False, emoji=False, soft_wrap=True)
err = _PrintableConsole(markup=False, highlight=False, emoji=False, soft_wrap=True, stderr=True)


def interactive() -> bool:
    """Whether a question may be asked."""
    return sys.stdin is not None and sys.stdin.isatty() and sys.stdout.isatty()


def fail(message: str) -> None:
    err.print(Text.assemble(("Error: ", "bold red"), message))


def next_step(command: str, study: Path, *arguments: str) -> None:
    """Ends a command's output with the one to run next."""
    words = [*command.split(), *arguments, *([] if study == Path("study") else ["--study", str(study)])]
    line = subprocess.list2cmdline(words) if sys.platform == "win32" else shlex.join(words)
    out.print(Text.assemble(("Next: ", "bold"), (f"gazekit {line}", "cyan")))


def print_table(title: str, columns: Sequence[str], rows: Iterable[Sequence[str]], text_columns: int = 1) -> None:
    """The first `text_columns` are aligned left, and the others, as numbers, right."""
    from rich import box
    from rich.table import Table

    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    for index, column in enumerate(columns):
        table.add_column(Text(printable(column)), justify="left" if index < text_columns else "right", overflow="fold")
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    out.print(title, style="bold")
    out.print(table, soft_wrap=False)


@contextmanager
def progress_bars() -> Iterator[Progress]:
    """A bar for each task that reports. Without a terminal there are none."""
    from rich import progress

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(),
    )
    with progress.Progress(*columns, console=err, transient=True, disable=not err.is_terminal) as bars:
        tasks: dict[str, progress.TaskID] = {}

        def report(task: str, done: int, total: int) -> None:
            if task not in tasks:
                tasks[task] = bars.add_task(printable(task))
            bars.update(tasks[task], completed=done, total=total or None, visible=not 0 < total <= done)

        yield report


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        err.print(record.getMessage(), style="yellow" if record.levelno >= logging.WARNING else "")


def show_notices() -> None:
    logger = logging.getLogger("gazekit")
    logger.handlers, logger.propagate = [_Notices()], False
    logger.setLevel(logging.INFO)
