"""An experiment's folder, and whose results it has."""

import hashlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from filelock import FileLock

from gazekit.dataset.reader import Dataset
from gazekit.errors import DamagedFileError, GazekitError
from gazekit.own_files import OwnFiles
from gazekit.recording.identity import Identity
from gazekit.recording.names import checked_name, name_key
from gazekit.recording.search import folders_with
from gazekit.recording.study import Study
from gazekit.runs.folders import writing_runs
from gazekit.storage import Stored, digest

EXPERIMENT_FILE = "experiment.json"
EXPERIMENT_FILES = OwnFiles(
    r"experiment\.json|report\.html|methods\.txt|(results|summary|tests|trials)\.csv|(splits|predictions)\.parquet"
    r"|plot-\d+\.(svg|pdf)|trials/[0-9a-f]{24}\.parquet"
)


class ExperimentInfo(Stored):
    name: str
    participants: list[str]
    session_ids: list[str] = []
    settings: dict[str, object]
    dataset: str = "dataset"
    samples_sha256: str
    """Of what it ran on. With other samples it is another experiment."""
    methods: dict[str, str] = {}
    """Those that it runs itself, each with a key of all that decides its fits."""


def samples_sha256(dataset: Dataset, session_ids: Iterable[str]) -> str:
    wanted = set(session_ids)
    return hashlib.sha256(repr([s.keys.rows for s in dataset.sessions if s.id in wanted]).encode()).hexdigest()


@contextmanager
def claimed_folder(study: Study, info: ExperimentInfo, name: str | None, overwrite: bool) -> Iterator[Path]:
    """That of the same experiment on the same samples, or a new one: other results are not written over unasked.

    Nothing changes unless the block succeeds.
    """
    names = [checked_name("experiment", name)] if name else (f"{info.name}-{number}" for number in count(1))
    with writing_runs(study):
        taken = {name_key(path.name): path for path in study.experiments.glob("*")}
        for each in names:
            folder = taken.get(name_key(each), study.experiments / each)
            if (is_same := _holds(folder, info)) or _is_free(folder):
                break
        if not (is_same or overwrite or _is_free(folder)):
            raise GazekitError(f"{folder} holds another experiment. Choose another --name, or pass --overwrite.")
        yield folder
        if not is_same:
            EXPERIMENT_FILES.remove(folder)
            info.write(folder / EXPERIMENT_FILE)


def running(study: Study, folder: Path) -> FileLock:
    """The same experiment, started twice, would share its unfinished fits. The second waits, and finds them done."""
    return FileLock(study.cache / f"experiment-{digest(name_key(folder.name))}.lock")


def _is_free(folder: Path) -> bool:
    """A kill or a full disk may leave an empty one."""
    return not folder.is_file() and not any(folder.glob("[!.]*"))


def _holds(folder: Path, info: ExperimentInfo) -> bool:
    with suppress(DamagedFileError, NotADirectoryError):
        return ExperimentInfo.read(folder / EXPERIMENT_FILE) == info
    return False


def stored_experiments(study: Study, anywhere: bool = False) -> Iterator[tuple[Path, ExperimentInfo | None]]:
    """None for a damaged one. A folder of the user's own has no trials. With `anywhere`, also those that were moved."""
    folders = folders_with(study, EXPERIMENT_FILE) if anywhere else sorted(study.experiments.glob("*/"))
    for path in filter(Path.is_file, (folder / EXPERIMENT_FILE for folder in folders)):
        try:
            yield path.parent, ExperimentInfo.read(path)
        except DamagedFileError:
            if any(path.parent.glob("trials/*.parquet")):
                yield path.parent, None


def experiments_of(study: Study, participant: Identity) -> list[Path]:
    """Those that have results of theirs. A damaged one may have anybody's."""
    return [
        folder
        for folder, info in stored_experiments(study, anywhere=True)
        if info is None or participant.is_among(dict.fromkeys(info.participants, info.session_ids))
    ]


def forget_participant(study: Study, participant: Identity) -> None:
    with writing_runs(study):
        for folder in experiments_of(study, participant):
            EXPERIMENT_FILES.remove(folder)
