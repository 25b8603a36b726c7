"""`gazekit import`: picks the reader for a format, and stores what it yields."""

from pathlib import Path

from gazekit.errors import GazekitError
from gazekit.parallel import Workers
from gazekit.progress import Progress, silent
from gazekit.recording.importing.merge import merge_study
from gazekit.recording.importing.storing import ImportSummary, store
from gazekit.recording.study import Study
from gazekit.registries import IMPORTERS


def import_recordings(
    study: Study,
    path: Path | str,
    format: str = "folder",
    *,
    participant: str | None = None,
    device: str | None = None,
    jobs: int | None = None,
    cluster: str | None = None,
    progress: Progress = silent,
) -> ImportSummary:
    """Copies the sessions at `path` into the study. After an error the study is as it was.

    `participant` and `device` name the only one at `path`, or pick one from several. `jobs` and `cluster` are for the
    large public data sets, whose import goes on after an interruption.
    """
    importer = IMPORTERS[format]
    if not (path := Path(path)).exists():
        raise GazekitError(f"{path} does not exist. Name a folder or file to import.")
    if importer.takes_studies and (other := Study(path)).session_folders():
        if participant or device:
            raise GazekitError(f"{path} is a study, which is imported whole. Leave out --participant and --device.")
        added = merge_study(study, other, progress)
        return ImportSummary(added, len(other.session_folders()) - len(added))
    return store(study, importer.read(study, path, participant, device), Workers(jobs, cluster), progress)
