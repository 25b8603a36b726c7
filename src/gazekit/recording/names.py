"""Names of participants, devices, sessions and runs. Each becomes a folder, on any system."""

import re
import unicodedata

from gazekit.errors import GazekitError

MAX_NAME_LENGTH = 80
_SAFE = re.compile(r"\w([\w .+()-]*[\w)])?")
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)


def checked_name(what: str, name: str) -> str:
    """`name` with its accents composed, since macOS hands out decomposed file names."""
    name = unicodedata.normalize("NFC", name.strip())
    if len(name) > MAX_NAME_LENGTH or not _SAFE.fullmatch(name) or _WINDOWS_DEVICE.fullmatch(name):
        raise GazekitError(
            f"{name[:MAX_NAME_LENGTH]!r} can't be the name of a {what}. Use up to {MAX_NAME_LENGTH} letters, digits, "
            "spaces and . _ + - ( ), starting with a letter or digit."
        )
    return name
