"""Removes a participant from a study's datasets."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from gazekit.dataset.build.publishing import WrittenSession, publish
from gazekit.dataset.folders import DATASET_FILES, Folders, all_folders, building, work_root
from gazekit.dataset.manifest import MANIFEST_FILE, BuiltSession
from gazekit.dataset.reader import Dataset
from gazekit.errors import DamagedFileError, GazekitError
from gazekit.own_files import remove_empty
from gazekit.recording.identity import Identity
from gazekit.recording.importing.copies import waiting_copies
from gazekit.recording.importing.storing import importing
from gazekit.recording.search import folders_with
from gazekit.recording.study import Study
from gazekit.storage import remove


def built_sessions(study: Study) -> Iterator[tuple[Path, BuiltSession]]:
    """Those of every dataset that can be read, each with its dataset's folder."""
    for folders in _datasets_anywhere(study):
        with suppress(GazekitError):
            yield from ((folders.dataset, session) for session in Dataset.at(folders).sessions)


def unfinished_work(study: Study) -> list[Path]:
    """The participants' folders that builds and imports have left in the cache."""
    return [*waiting_copies(study), *work_root(study).glob("[!.]*/[!.]*")]


def forget_participant(study: Study, identity: Identity) -> None:
    """Removes their rows, pictures and name from every dataset, and from all unfinished work.

    A dataset that has nobody else, or is too damaged to tell, is removed: a build makes it again.
    """
    with building(study), importing(study):
        for folder in unfinished_work(study):
            if identity.was_called(folder.name):
                remove(folder)
        for folders in _datasets_anywhere(study):
            folders.recover()
            has_samples = folders.is_own or (folders.has_shards and folders.has_manifest)
            if has_samples and not _republished_without(folders, identity):
                folders.keep_edited_card()
                DATASET_FILES.remove(folders.dataset)
            folders.recover()
            if not folders.work.is_relative_to(work_root(study)):
                remove_empty(Study(folders.dataset.parent).cache)


def _datasets_anywhere(study: Study) -> list[Folders]:
    moved = (Folders(folder.absolute()) for folder in folders_with(study, MANIFEST_FILE) if folder != study.root)
    return list(
        dict.fromkeys([*(each for each in moved if each.has_shards and each.has_manifest), *all_folders(study)])
    )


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
