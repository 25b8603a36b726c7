"""Names the damaged files of a study's datasets."""

from contextlib import suppress

from gazekit.dataset.folders import Folders, all_folders
from gazekit.dataset.manifest import CARD_FILE, REPORT_FILE
from gazekit.dataset.reader import REBUILD, Dataset
from gazekit.errors import GazekitError
from gazekit.recording.study import Study


def damaged(study: Study) -> list[str]:
    """A message for each file of a dataset that is missing, changed or out of place. This reads every shard."""
    return [message for folders in all_folders(study) for message in _of_one_version(folders)]


def _of_one_version(folders: Folders) -> list[str]:
    """Where a build or `forget` has swapped the dataset meanwhile, the new one is read."""
    while True:
        version = _version(folders)
        try:
            messages = _faults(folders)
        except GazekitError as error:
            messages = [str(error)]
        except FileNotFoundError as error:
            messages = [f"{error.filename} is missing. {REBUILD}"]
        if not messages or version == _version(folders):
            return messages


def _version(folders: Folders) -> tuple[object, ...]:
    """It changes when the folder is renamed, replaced or removed."""
    with suppress(FileNotFoundError):
        state = (folder := folders.current).stat()
        return folder, state.st_ino, state.st_ctime_ns
    return ()


def _faults(folders: Folders) -> list[str]:
    if not (folder := folders.current).is_dir():
        return []
    shards = {folder / shard.path: shard for session in Dataset.at(folders).sessions for shard in session.shards}
    faults = [f"{path} is missing or damaged." for path, shard in shards.items() if not shard.is_intact(folder)]
    faults += [f"{path} is missing." for name in (CARD_FILE, REPORT_FILE) if not (path := folder / name).exists()]
    strays = (path for path in folder.glob("*/*.parquet") if path not in shards)
    messages = [f"{fault} {REBUILD}" for fault in faults]
    return messages + [f"{path} is no part of the dataset, and would be read with it. Move it away." for path in strays]
