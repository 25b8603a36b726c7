"""`forgotten/`: an empty file for each session that was forgotten.

No merge or import brings such a session back, and a recording or a fit that is under way stops on seeing its mark.
"""

import hashlib
import re
from pathlib import Path

from gazekit.errors import GazekitError
from gazekit.recording.names import name_key
from gazekit.recording.session import SessionInfo
from gazekit.recording.study import Study

FORGOTTEN_FOLDER = "forgotten"


class ForgottenError(GazekitError):
    """A participant was forgotten while something was being made of them."""


def tombstone(study: Study, key: str) -> Path:
    """For a session's id or content hash. It is hashed, since another study's id must not become a path."""
    return study.root / FORGOTTEN_FOLDER / hashlib.sha256(key.encode()).hexdigest()


def mark_forgotten(study: Study, *keys: str | None) -> None:
    (study.root / FORGOTTEN_FOLDER).mkdir(parents=True, exist_ok=True)
    for key in filter(None, keys):
        tombstone(study, key).touch()


def any_forgotten(study: Study, *keys: str | None) -> bool:
    return any(tombstone(study, key).exists() for key in keys if key)


def retire_name(study: Study, name: str) -> None:
    """Marks a forgotten participant's name if it is only a number, such as p07, which tells nothing of them."""
    if re.fullmatch("p[0-9]+", name_key(name)):
        mark_forgotten(study, f"participant {name_key(name)}")


def is_name_retired(study: Study, name: str) -> bool:
    return any_forgotten(study, f"participant {name_key(name)}")


def is_forgotten(study: Study, info: SessionInfo) -> bool:
    """By its id, or by its content if it was imported."""
    return any_forgotten(study, info.id, info.content_sha256)
