"""What a server keeps about a study: secrets, which stay out of the study, since that gets passed on.

Links and pseudonyms are kept under the study's key, which lies in its folder and so moves with it.
"""

import hashlib
import json
import logging
import secrets
from contextlib import suppress
from pathlib import Path

import platformdirs
from filelock import FileLock
from pydantic import Field

from gazekit.errors import GazekitError
from gazekit.recording.live.session import LiveSession
from gazekit.recording.study import Study
from gazekit.storage import Stored, write_whole

KEY_FILE = "gazekit-study.json"
_log = logging.getLogger(__name__)


class StudyKey(Stored):
    """`KEY_FILE`. It is no secret."""

    key: str = Field(default_factory=lambda: secrets.token_hex(12), pattern=r"^[0-9a-f]{24}$")


def state_folder() -> Path:
    return platformdirs.user_state_path("gazekit", appauthor=False) / "server"


def private_folder() -> Path:
    """`state_folder`, made so that only the user can look into it."""
    state_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
    return state_folder()


def new_token() -> str:
    return secrets.token_urlsafe(16)


def kept_secret(purpose: str, key: str, renew: bool = False) -> str:
    """`key` is that of a study, or of a place."""
    path = private_folder() / f"{purpose}-{key}"
    with FileLock(path.with_suffix(".lock")):
        if renew or not path.exists() or not path.stat().st_size:
            write_whole(path, new_token().encode())
        return path.read_text()


def place_key(root: Path) -> str:
    """For the researcher's own devices, which stay paired with whichever study is served from that folder."""
    return hashlib.sha256(bytes(root.resolve())).hexdigest()[:24]


def study_key(study: Study) -> str | None:
    """None for a study that has never had links, and for a copy of one that is still in its place."""
    root = study.root.resolve()
    if (key := _key_in(root)) is None:
        return _adopt_key_of_format_2(root)
    if (home := _home_of(key)) not in (None, root):
        if _is_copy_of(home, root, key):
            return None
        _set_home(key, root)
    return key


def ensure_study_key(study: Study) -> str:
    """Gives a study that has no key of its own a new one."""
    with FileLock(private_folder() / "keys.lock"):
        if (key := study_key(study)) is None:
            if copied := _key_in(study.root):
                _log.warning(
                    "%s is a copy of %s, which keeps the links. This study has its own.", study.root, _home_of(copied)
                )
            (new := StudyKey()).write(study.root / KEY_FILE)
            key = new.key
        if _home_of(key) is None:
            _set_home(key, study.root.resolve())
    return key


def _key_in(root: Path) -> str | None:
    return StudyKey.read(root / KEY_FILE).key if (root / KEY_FILE).exists() else None


def _is_copy_of(home: Path, root: Path, key: str) -> bool:
    with suppress(OSError, GazekitError):
        return _key_in(home) == key and not home.samefile(root)
    return False


def _home_of(key: str) -> Path | None:
    """Where the study with this key was last used."""
    with suppress(FileNotFoundError):
        return Path((state_folder() / f"home-{key}").read_text("utf-8", "surrogateescape"))
    return None


def _set_home(key: str, root: Path) -> None:
    write_whole(private_folder() / f"home-{key}", str(root).encode(errors="surrogateescape"))


def _adopt_key_of_format_2(root: Path) -> str | None:
    """Format 2 kept links under the key of a study's place. The study that has those links keeps that key from now on.

    That may be a pilot which has since been renamed, from this path or from the usual one beside it.
    """
    for old_root in dict.fromkeys([root, root.parent / Study().root]):
        if (key := _unclaimed_key(old_root)) is None:
            continue
        renamed = (each for each in root.parent.glob("*/") if _has_recorded_by(each, key))
        owner = old_root if Study(old_root).session_folders() else next(renamed, old_root)
        if root in (old_root, owner):
            with suppress(OSError):  # a study may be read-only
                StudyKey(key=key).write(owner / KEY_FILE)
                _set_home(key, owner)
        if owner == root:
            return key
    return None


def _unclaimed_key(root: Path) -> str | None:
    key = place_key(root)
    return key if (state_folder() / f"links-{key}").exists() and _home_of(key) is None else None


def _has_recorded_by(root: Path, key: str) -> bool:
    """Whether a study that was never served at its own path has browsers' sessions of that key's participants."""
    with suppress(OSError, ValueError, GazekitError):
        if _key_in(root) or any(state_folder().glob(f"*-{place_key(root)}")):
            return False
        links = (json.loads(path.read_bytes()) for path in (state_folder() / f"links-{key}").glob("*.json"))
        invited = {link.get("participant") for link in links}
        theirs = (each for each in Study(root).sessions() if each.participant in invited)
        return any(isinstance(each, LiveSession) and each.setup.front_end == "web" for each in theirs)
    return False
