"""Where a study's runs are, and how a new one is named."""

from pathlib import Path

from filelock import FileLock

from gazekit.errors import GazekitError
from gazekit.recording.names import checked_name, name_key
from gazekit.recording.search import folders_with
from gazekit.recording.study import Study
from gazekit.runs.info import RUN_FILE


def run_folders(study: Study) -> list[Path]:
    """Damaged ones too, but no folder that a user has put beside them."""
    folders = {path.parent for path in study.runs.glob("[!.]*/fit-*.safetensors")}
    described = (path.parent for path in study.runs.glob(f"[!.]*/{RUN_FILE}") if path.parent not in folders)
    return sorted(folders.union(filter(_describes_a_run, described)))


def run_folders_anywhere(study: Study) -> list[Path]:
    """Also those that were moved or copied elsewhere in the study, the innermost first."""
    moved = (folder for folder in folders_with(study, RUN_FILE) if folder != study.root and _describes_a_run(folder))
    return list(dict.fromkeys([*moved, *run_folders(study)]))


def _describes_a_run(folder: Path) -> bool:
    return (folder / RUN_FILE).is_file() and b'"tool_version"' in (folder / RUN_FILE).read_bytes()


def new_run_folder(study: Study, name: str | None, stem: str, overwrite: bool = False) -> Path:
    """The folder for `name`, which must be free, or for `stem` with the next free number."""
    taken = {name_key(folder.name) for folder in study.runs.glob("*")}
    name = name or next(free for n in range(1, len(taken) + 2) if name_key(free := f"{stem[:70]}-{n}") not in taken)
    name = checked_name("run", name)
    if name_key(name) in taken and not overwrite:
        raise GazekitError(
            f"The run {study.runs / name} exists. Choose another --name, or replace it with --overwrite."
        )
    return study.runs / name


def writing_runs(study: Study) -> FileLock:
    """One command at a time names and writes a run, or discards the fits that two of them may share."""
    return FileLock(study.cache / "runs.lock")
