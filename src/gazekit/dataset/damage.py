"""Names the damaged files of a study's datasets."""

from gazekit.dataset.folders import all_folders
from gazekit.dataset.manifest import CARD_FILE, REPORT_FILE
from gazekit.dataset.reader import REBUILD, Dataset
from gazekit.errors import GazekitError
from gazekit.recording.study import Study


def damaged(study: Study) -> list[str]:
    """A message for each file of a dataset that is missing, changed or out of place. This reads every shard."""
    messages = []
    for folders in all_folders(study):
        if not (folder := folders.current).is_dir():
            continue
        try:
            dataset = Dataset.at(folders)
        except GazekitError as error:
            messages.append(str(error))
            continue
        shards = {folder / shard.path: shard for session in dataset.sessions for shard in session.shards}
        faults = [f"{path} is missing or damaged." for path, shard in shards.items() if not shard.is_intact(folder)]
        faults += [f"{path} is missing." for name in (CARD_FILE, REPORT_FILE) if not (path := folder / name).exists()]
        strays = (path for path in folder.glob("*/*.parquet") if path not in shards)
        messages += [f"{fault} {REBUILD}" for fault in faults]
        messages += [f"{path} is no part of the dataset, and would be read with it. Move it away." for path in strays]
    return messages
