"""Removes a participant from a study's datasets."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from gazekit.dataset.build.publishing import WrittenSession, publish
from gazekit.dataset.folders import DATASET_FILES, Folders, all_folders, building
from gazekit.dataset.manifest import BuiltSession
from gazekit.dataset.reader import Dataset
from gazekit.errors import DamagedFileError, GazekitError
from gazekit.recording.identity import Identity
from gazekit.recording.importing.copies import unfinished_imports
from gazekit.recording.importing.storing import importing
from gazekit.recording.study import Study
from gazekit.storage import remove


def built_sessions(study: Study) -> Iterator[tuple[Path, BuiltSession]]:
    """Those of every dataset that can be read, each with its dataset's folder."""
    for folders in all_folders(study):
        with suppress(GazekitError):
            yield from ((folders.dataset, session) for session in Dataset.at(folders).sessions)


def forget_participant(study: Study, identity: Identity) -> None:
    """Removes their rows, pictures and name from every dataset, and from all unfinished work.

    A dataset that has nobody else, or is too damaged to tell, is removed: a build makes it again.
    """
    with building(study), importing(study):
        for folder in unfinished_imports(study).glob("*"):
            if identity.was_called(folder.name):
                remove(folder)
        for folders in all_folders(study):
            folders.recover()
            folders.tidy({folder for folder in folders.work.glob("*/*") if not identity.was_called(folder.parent.name)})
            if folders.is_own and not _republished_without(folders, identity):
                DATASET_FILES.remove(folders.dataset)
            folders.recover()


def _republished_without(folders: Folders, identity: Identity) -> bool:
    with suppress(DamagedFileError):
        dataset = Dataset.at(folders)
        others = [
            WrittenSession(s, dataset.folder) for s in dataset.sessions if not identity.matches(s.participant, [s.id])
        ]
        if len(others) == len(dataset.sessions):
            return True
        if others and all(part.is_intact() for part in others):
            publish(folders, dataset.settings, others)
            return True
    return False
