"""An experiment's folder, and whose results it has."""

from collections.abc import Iterator
from pathlib import Path

from gazekit.errors import DamagedFileError
from gazekit.own_files import OwnFiles
from gazekit.recording.identity import Identity
from gazekit.recording.study import Study
from gazekit.runs.folders import writing_runs
from gazekit.storage import Stored

EXPERIMENT_FILE = "experiment.json"
EXPERIMENT_FILES = OwnFiles(r"experiment\.json|report\.html|(results|summary|tests)\.csv|trials/[0-9a-f]{24}\.parquet")


class ExperimentInfo(Stored):
    name: str
    participants: list[str]
    session_ids: list[str] = []
    settings: dict[str, object]
    samples_sha256: str
    """Of what it ran on. With other samples it is another experiment."""


def experiments_folder(study: Study) -> Path:
    return study.root / "experiments"


def stored_experiments(study: Study) -> Iterator[tuple[Path, ExperimentInfo | None]]:
    """None for a damaged one. A folder of the user's own has no trials."""
    for path in sorted(experiments_folder(study).glob(f"*/{EXPERIMENT_FILE}")):
        try:
            yield path.parent, ExperimentInfo.read(path)
        except DamagedFileError:
            if any(path.parent.glob("trials/*.parquet")):
                yield path.parent, None


def experiments_of(study: Study, grouping: Identity) -> list[Path]:
    """Those that have results of theirs. A damaged one may have anybody's."""
    return [
        folder
        for folder, info in stored_experiments(study)
        if info is None or grouping.is_among(dict.fromkeys(info.participants, info.session_ids))
    ]


def forget_participant(study: Study, grouping: Identity) -> None:
    with writing_runs(study):
        for folder in experiments_of(study, grouping):
            EXPERIMENT_FILES.remove(folder)
