"""What `gazekit forget` and `gazekit check` do to datasets."""

import shutil
from contextlib import suppress

from gazekit.dataset.folders import Folders, all_folders, building
from gazekit.dataset.manifest import CARD_FILE, REPORT_FILE
from gazekit.dataset.publishing import Finished, publish
from gazekit.dataset.reader import REBUILD, Dataset
from gazekit.errors import DamagedFileError, GazekitError
from gazekit.recording.importers.incoming import importing
from gazekit.recording.study import Study


def forget_participant(study: Study, participant: str) -> None:
    """Removes their rows, pictures and name from every dataset, and from all unfinished work.

    A dataset that has nobody else, or is too damaged to tell, is removed whole: a build makes it again.
    """
    with building(study), importing(study):
        for folders in all_folders(study):
            folders.recover()
            folders.tidy({folder for folder in folders.work.glob("*/*") if folder.parent.name != participant})
            if folders.dataset.exists() and not _republished_without(study, folders, participant):
                shutil.rmtree(folders.dataset)


def damaged(study: Study) -> list[str]:
    """A message for each file of a dataset that is missing, changed or out of place. This reads every shard."""
    messages = []
    for folders in all_folders(study):
        if not folders.current.is_dir():
            continue
        try:
            dataset = Dataset.open(study, folders.dataset.name)
        except GazekitError as error:
            messages.append(str(error))
            continue
        shards = {dataset.folder / shard.path: shard for session in dataset.sessions for shard in session.shards}
        faults = {path: "missing or damaged" for path, shard in shards.items() if not shard.is_intact(dataset.folder)}
        faults |= {path: "no part of the dataset" for path in dataset.folder.glob("*/*.parquet") if path not in shards}
        faults |= {path: "missing" for name in (CARD_FILE, REPORT_FILE) if not (path := dataset.folder / name).exists()}
        messages += [f"{path} is {fault}. {REBUILD}" for path, fault in faults.items()]
    return messages


def _republished_without(study: Study, folders: Folders, participant: str) -> bool:
    with suppress(DamagedFileError):
        dataset = Dataset.open(study, folders.dataset.name)
        others = [
            Finished(session, dataset.folder) for session in dataset.sessions if session.participant != participant
        ]
        if len(others) == len(dataset.sessions):
            return True
        if others and all(part.is_intact() for part in others):
            publish(folders, dataset.settings, others)
            return True
    return False
