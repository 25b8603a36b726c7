"""Keys that change whenever a session's rows would, so that a build does only what is new."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from gazekit.dataset.build.candidates import is_input
from gazekit.dataset.settings import BuildSettings
from gazekit.recording.session import Session
from gazekit.storage import Settings, digest

BUILD_REVISION = 8
"""Raise it when the same recordings and settings give other rows."""
_DESCRIPTIONS = (".csv", ".json", ".toml")


class Keys(Settings):
    frames: str
    """Of the session and the settings: what is measured in its frames depends on nothing else."""
    rows: str
    """Also of the sessions that it is aligned with."""

    @property
    def is_shared(self) -> bool:
        return self.rows != self.frames


def session_keys(
    sessions: Sequence[Session], settings: BuildSettings, known: Iterable[Keys] = ()
) -> dict[Session, Keys]:
    """Keys that are `known` from an earlier build spare reading the events of sessions that have not changed.

    A copy of a session's folder, such as "monday - Copy", has the original's id, and gets no keys.
    """
    originals: dict[str, Session] = {}
    for session in sorted(sessions, key=lambda session: len(str(session))):
        originals.setdefault(session.info.id, session)
    own = {session: frames_key(session, settings) for session in sessions if originals[session.info.id] is session}
    was_shared = {keys.frames: keys.is_shared for keys in known}
    together: dict[str, dict[Session, str]] = {}
    for session, key in own.items():
        if was_shared[key] if key in was_shared else settings.align == "window" and _has_input_events(session):
            together.setdefault(session.participant, {})[session] = key
    rows = {session: digest(key, *group.values()) for group in together.values() for session, key in group.items()}
    return {session: Keys(frames=key, rows=rows.get(session, key)) for session, key in own.items()}


def frames_key(session: Session, settings: BuildSettings) -> str:
    return digest(BUILD_REVISION, settings.model_dump_json(), *_state(session))


def _has_input_events(session: Session) -> bool:
    return session.info.content in ("live", "video") and any(is_input(event) for event in session.events())


def _state(session: Session) -> list[object]:
    """The content of its small files and the size of all. Times are left out, so that a copied study stays built."""
    state: list[object] = [str(session)]
    for folder, _, names in sorted(os.walk(session.folder)):
        for name in sorted(name for name in names if not name.startswith(".")):
            path = Path(folder, name)
            state += [name, path.read_bytes() if name.endswith(_DESCRIPTIONS) else path.stat().st_size]
    return state
