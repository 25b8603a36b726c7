"""`gazekit import`: picks the reader for a format, and stores what it yields."""

from collections.abc import Callable, Iterable
from pathlib import Path

from gazekit.choices import ImportFormat
from gazekit.errors import GazekitError, unknown
from gazekit.progress import Progress, silent
from gazekit.recording.importers.arrays import read_arrays
from gazekit.recording.importers.folder import read_folder
from gazekit.recording.importers.mpiifacegaze import read_mpiifacegaze
from gazekit.recording.importers.mpiigaze import read_mpiigaze
from gazekit.recording.importers.utmultiview import read_utmultiview
from gazekit.recording.importing.incoming import ImportSummary, Incoming, importing, store
from gazekit.recording.study import Study

_READERS: dict[ImportFormat, Callable[[Study, Path, str | None, str | None], Iterable[Incoming]]] = {
    "folder": read_folder,
    "arrays": read_arrays,
    "mpiigaze": read_mpiigaze,
    "mpiifacegaze": read_mpiifacegaze,
    "utmultiview": read_utmultiview,
}


def import_recordings(
    study: Study,
    path: Path | str,
    format: ImportFormat = "folder",
    *,
    participant: str | None = None,
    device: str | None = None,
    progress: Progress = silent,
) -> ImportSummary:
    """Copies the sessions at `path` into the study. After an error the study is as it was.

    `participant` and `device` name the only one at `path`, or pick one from several.
    """
    if format not in _READERS:
        raise unknown("format", format, _READERS)
    if not (path := Path(path)).exists():
        raise GazekitError(f"{path} does not exist. Name a folder or file to import.")
    if format == "folder" and (other := Study(path)).session_folders():
        if participant or device:
            raise GazekitError(f"{path} is a study, which is imported whole. Leave out --participant and --device.")
        from gazekit.recording.importing.merge import merge_study

        with importing(study):
            added = merge_study(study, other, progress)
        return ImportSummary(added, len(other.session_folders()) - len(added))
    return store(study, _READERS[format](study, path, participant, device), progress)
