"""Finds the exports that have a participant, and removes that participant from them."""

import json
import logging
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from gazekit.analysis.export_folder import (
    LIST_FILE,
    PARTICIPANTS_FILE,
    UNFINISHED_FOLDER,
    Contents,
    changing,
    remove_with_empty_folders,
)
from gazekit.errors import GazekitError
from gazekit.recording.identity import Identity
from gazekit.recording.search import folders_with
from gazekit.recording.study import Study
from gazekit.recording.tombstones import any_forgotten
from gazekit.reports.page import Section, write_page
from gazekit.storage import file_sha256, write_whole
from gazekit.table_file import edit_table

KNOWN_EXPORTS_FILE = ".gazekit-exports"
"""In the study: the folders that it has been exported to."""
PAGE_IS_GONE = "This page showed a participant who has since been forgotten. To make it again, run: gazekit export"
_log = logging.getLogger(__name__)


def remember_export(study: Study, out: Path) -> None:
    if (path := str(out.resolve())) not in (known := _remembered(study)):
        with suppress(OSError):  # a study may be read-only
            write_whole(study.root / KNOWN_EXPORTS_FILE, json.dumps([*known, path]).encode())


def exports_inside(study: Study) -> list[Path]:
    """Also those that are unfinished."""
    return folders_with(study, LIST_FILE, UNFINISHED_FOLDER)


def exports_outside(study: Study) -> list[Path]:
    """Those that the study remembers, and any beside it."""
    root = study.root.resolve()
    folders = [*map(Path, _remembered(study)), *root.parent.glob("*/")]
    return [each for each in dict.fromkeys(folders) if not each.is_relative_to(root) and stored_participants(each)]


def stored_participants(folder: Path) -> dict[str, list[str]]:
    """Each name in an export, with the ids of the sessions under it."""
    with suppress(GazekitError, OSError):
        return Contents.of(folder).session_ids
    return {}


def names_of(folder: Path, identity: Identity) -> set[str]:
    """Those under which an export has them. The same name with other sessions is another study's participant."""
    stored = stored_participants(folder).items()
    return {
        name for name, ids in stored if (identity.session_ids.intersection(ids) if ids else identity.was_called(name))
    }


def forgotten_names(study: Study, folder: Path) -> set[str]:
    return {name for name, ids in stored_participants(folder).items() if any_forgotten(study, *ids)}


def remove_participants(folder: Path, names: Collection[str]) -> None:
    """The caller has the folder to itself. What the researcher has edited stays, but for these participants' rows."""
    contents = Contents.of(folder)
    edited, labels = contents.edited(folder), {contents.subjects[name] for name in names if name in contents.subjects}
    for file, path in contents.paths(folder).items():
        try:
            if file.partition("/")[0] in labels:
                remove_with_empty_folders(path)
            else:
                _remove_from_file(path, names, labels)
        except GazekitError as error:
            _log.warning("%s Remove the rows of %s from it yourself.", error, ", ".join(names))
    files = {file: sha256 for file, sha256 in contents.files.items() if file.partition("/")[0] not in labels}
    for file, path in contents.paths(folder).items():
        files[file] = (files[file] or "edited") if file in edited else file_sha256(path)
    others = {name: ids for name, ids in contents.session_ids.items() if name not in names}
    subjects = {name: label for name, label in contents.subjects.items() if name not in names}
    Contents(files=files, session_ids=others, subjects=subjects).write(folder / LIST_FILE)


def forget_participant(study: Study, identity: Identity) -> None:
    """It waits for an export that is running in the study."""
    for folder in exports_inside(study):
        with changing(folder):
            if names := names_of(folder, identity):
                remove_participants(folder, names)


def _remove_from_file(path: Path, names: Collection[str], labels: Collection[str]) -> None:
    if path.suffix == ".csv":
        edit_table(path, ["participant"], lambda rows: (row for row in rows if row["participant"] not in names))
    elif path.name == PARTICIPANTS_FILE:
        edit_table(path, ["participant_id"], lambda rows: (row for row in rows if row["participant_id"] not in labels))
    elif path.name == "README":
        sessions = tuple(f"{name}/".encode() for name in names)
        write_whole(
            path, b"".join(line for line in path.read_bytes().splitlines(True) if not line.startswith(sessions))
        )
    elif path.suffix == ".html":
        write_page(path, "Export again", [Section("Why", [PAGE_IS_GONE])])


def _remembered(study: Study) -> list[str]:
    with suppress(OSError, ValueError, TypeError):
        return list(map(str, json.loads((study.root / KNOWN_EXPORTS_FILE).read_bytes())))
    return []
