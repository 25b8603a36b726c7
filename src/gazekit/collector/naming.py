"""Tells a new participant or device from a slip of the keyboard."""

import difflib
import re
from collections.abc import Iterable

from gazekit.recording.names import checked_name, name_key


def known_spelling(what: str, name: str, known: Iterable[str]) -> str | None:
    """The known name that differs at most in letter case."""
    wanted = name_key(checked_name(what, name))
    return next((candidate for candidate in known if name_key(candidate) == wanted), None)


def probably_meant(name: str, known: Iterable[str]) -> str | None:
    """The known name of which a new one looks like a mistyping. p02 after p01 is none, but p1 and po1 are."""
    name, by_folded = name_key(name), {name_key(candidate): candidate for candidate in known}
    for folded, candidate in by_folded.items():
        if _plain(folded) == _plain(name):
            return candidate
    stems = {re.sub(r"\d+$", "", folded) for folded in by_folded}
    if re.sub(r"\d+$", "", name) in stems:
        return None
    closest = difflib.get_close_matches(name, by_folded, n=1, cutoff=0.8)
    return by_folded[closest[0]] if closest else None


def _plain(name: str) -> str:
    """Without separators and leading zeros, and with an o before a digit read as zero."""
    return re.sub(r"[ ._+()-]|(?<!\d)0+(?=\d)", "", re.sub(r"o(?=\d)", "0", name))
