"""`forgotten/`: an empty file for each session that was forgotten, so that no merge or import brings it back."""

import hashlib

from gazekit.recording.session import SessionInfo
from gazekit.recording.study import Study

FORGOTTEN_FOLDER = "forgotten"


def mark_forgotten(study: Study, info: SessionInfo) -> None:
    folder = study.root / FORGOTTEN_FOLDER
    folder.mkdir(exist_ok=True)
    for name in _marks(info):
        (folder / name).touch()


def is_forgotten(study: Study, info: SessionInfo) -> bool:
    """By its id, or by its content if it was imported."""
    return any((study.root / FORGOTTEN_FOLDER / name).exists() for name in _marks(info))


def _marks(info: SessionInfo) -> list[str]:
    """Hashed, since an id from another study's file must not become a path."""
    return [hashlib.sha256(key.encode()).hexdigest() for key in (info.id, info.content_sha256) if key]
