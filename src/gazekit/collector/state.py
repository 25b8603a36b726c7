"""What a server keeps about a study: secrets, which stay out of the study, since that gets passed on."""

import hashlib
import secrets
from pathlib import Path

import platformdirs
from filelock import FileLock

from gazekit.recording.study import Study
from gazekit.storage import write_whole


def state_folder() -> Path:
    return platformdirs.user_state_path("gazekit", appauthor=False) / "server"


def private_folder() -> Path:
    """`state_folder`, made so that only the user can look into it."""
    state_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
    return state_folder()


def study_key(study: Study) -> str:
    return hashlib.sha256(bytes(study.root.resolve())).hexdigest()[:24]


def new_token() -> str:
    return secrets.token_urlsafe(16)


def kept_secret(study: Study, purpose: str, renew: bool = False) -> str:
    path = private_folder() / f"{purpose}-{study_key(study)}"
    with FileLock(path.with_suffix(".lock")):
        if renew or not path.exists() or not path.stat().st_size:
            write_whole(path, new_token().encode())
        return path.read_text()
