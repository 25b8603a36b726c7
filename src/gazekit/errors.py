"""Failures that a user can mend. Their messages say what, where and what next."""

import difflib
import importlib
from collections.abc import Iterable
from types import ModuleType

MAX_NAMES_LISTED = 60


class GazekitError(Exception):
    """An expected failure. The command line prints its message and exits with 1."""


class DamagedFileError(GazekitError):
    """A file that gazekit wrote has been cut, garbled or removed."""


def unknown(what: str, name: str, known: Iterable[str], next_step: str = "") -> GazekitError:
    """The error for a name that is not among `known`, with the closest one where it looks like a typing slip."""
    names = sorted(known)
    closest = difflib.get_close_matches(name.casefold(), names, n=1)
    more = f", and {len(names) - MAX_NAMES_LISTED:,} more" if len(names) > MAX_NAMES_LISTED else ""
    parts = [
        f"Unknown {what} '{name}'.",
        f"Did you mean '{closest[0]}'?" if closest else "",
        f"Known: {', '.join(names[:MAX_NAMES_LISTED])}{more}." if names else "There are none yet.",
        next_step,
    ]
    return GazekitError(" ".join(filter(None, parts)))


def import_extra(module: str, package: str, needed_for: str) -> ModuleType:
    """Imports an optional dependency, or names the package to install."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise GazekitError(f'{needed_for} needs a package that is missing. Run: pip install "{package}"') from error
