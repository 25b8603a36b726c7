"""Finds gazekit's folders wherever in a study a researcher has moved or copied them."""

import os
from collections.abc import Iterator
from pathlib import Path

from gazekit.recording.session import SESSION_FILE
from gazekit.recording.study import Study


def folders_with(study: Study, *names: str) -> list[Path]:
    """Those that have a file or folder of one of these names, the innermost first.

    The cache and other studies within this one are left out, and so is all that lies in a session.
    """
    found = []
    for folder, inside in _walk(study):
        is_session = SESSION_FILE in inside
        if (
            not inside.isdisjoint(names)
            and is_session == (SESSION_FILE in names)
            and not _is_inner_study(study, folder, inside)
        ):
            found.append(folder)
    return sorted(found, key=lambda folder: (-len(folder.parts), folder))


def inner_studies(study: Study) -> list[Study]:
    """Such as a backup or a pilot. A name in one of them may be somebody else's."""
    return [Study(folder) for folder, inside in _walk(study) if _is_inner_study(study, folder, inside)]


def _walk(study: Study) -> Iterator[tuple[Path, set[str]]]:
    """Of links, only those that stand for the study's own folders are followed, as to runs on a larger disk."""
    own = [study.recordings, study.runs, study.experiments]
    linked = [path for folder in own for path in (folder, *folder.glob("*/")) if path.is_symlink()]
    for top in [study.root, *linked]:
        for name, folders, files in os.walk(top):
            yield (folder := Path(name)), (inside := {*folders, *files})
            if folder == study.root:
                folders[:] = [each for each in folders if each != study.cache.name]
            elif SESSION_FILE in inside or _is_inner_study(study, folder, inside):
                folders.clear()


def _is_inner_study(study: Study, folder: Path, inside: set[str]) -> bool:
    return folder != study.root and study.recordings.name in inside and bool(Study(folder).session_folders())
