"""How long work tells its caller where it stands. Notices go to the `gazekit` logger."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Called with what is being done, the units done and the units in all (0 where unknown)."""


def silent(task: str, done: int, total: int) -> None:
    """The default `Progress`: shows nothing."""
