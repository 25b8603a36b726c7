"""Names of participants, devices, sessions and runs. Each becomes a folder, on any system."""

import re
import unicodedata

from gazekit.errors import GazekitError

MAX_NAME_LENGTH = 80
MAX_NAME_BYTES = 240
"""In UTF-8. File systems allow 255, and a suffix may be added."""
_JOINERS = "\N{ZERO WIDTH NON-JOINER}\N{ZERO WIDTH JOINER}\N{TIBETAN MARK INTERSYLLABIC TSHEG}\N{KATAKANA MIDDLE DOT}"
_SAFE = re.compile(r"\w([\w .+()-]*[\w)])?")
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)


def checked_name(what: str, name: str) -> str:
    """`name` with its accents composed, since macOS hands out decomposed file names."""
    name = unicodedata.normalize("NFC", name.strip())
    if len(name) > MAX_NAME_LENGTH or not _SAFE.fullmatch(_without_marks(name)) or _WINDOWS_DEVICE.fullmatch(name):
        raise GazekitError(
            f"{name[:MAX_NAME_LENGTH]!r} can't be the name of a {what}. Use up to {MAX_NAME_LENGTH} letters, digits, "
            "spaces and . _ + - ( ), starting with a letter or digit."
        )
    if len(name.encode()) > MAX_NAME_BYTES:
        raise GazekitError(f"{name!r} is too long for the name of a {what}'s folder. Shorten it.")
    return name


def name_key(name: str) -> str:
    """Equal for names that differ only in letter case or in how their accents are encoded."""
    return unicodedata.normalize("NFC", unicodedata.normalize("NFD", name).casefold())


def _without_marks(name: str) -> str:
    """Leaves out the vowel signs, accents and joiners that follow a letter, as in Devanagari, Thai or Persian."""
    kept = ""
    for character in name:
        is_mark = unicodedata.category(character).startswith("M") or character in _JOINERS
        if not (is_mark and kept[-1:].isalpha()):
            kept += character
    return kept
