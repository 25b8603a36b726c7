"""Writes a run aside and renames it into place, so that a run is whole or absent."""

import hashlib
import json
import shutil
from collections.abc import Mapping
from itertools import groupby
from pathlib import Path

import pandas as pd
from filelock import FileLock

from gazekit.dataset.reader import Dataset
from gazekit.errors import GazekitError
from gazekit.recording.device import Device
from gazekit.recording.study import Study
from gazekit.storage import staged, write_whole
from gazekit.training.catalogue import Seen, sessions_of
from gazekit.training.estimator import Estimator
from gazekit.training.report import write_report
from gazekit.training.run import METRICS_FILE, REPORT_FILE, RUN_FILE, SCORES_FILE, Participant, Run, RunInfo
from gazekit.training.scores import as_json


def write_run(
    study: Study,
    folder: Path,
    info: RunInfo,
    estimators: Mapping[str, Estimator | Path],
    scores: pd.DataFrame | None,
    overwrite: bool = False,
) -> Run:
    """`estimators` has, for each fit's file name, the fit or a file that holds it."""
    scores = scores if scores is not None and len(scores) else None
    replaced = folder.with_name(f".replaced-{folder.name}")
    with staged(folder) as aside:
        aside.mkdir()
        for fit in info.fits:
            source = estimators[fit.file]
            if isinstance(source, Path):
                shutil.copyfile(source, aside / fit.file)
            else:
                source.write(aside / fit.file)
        content = None if scores is None else scores.to_parquet(index=False)
        info = info.model_copy(update={"scores_sha256": content and hashlib.sha256(content).hexdigest()})
        info.write(aside / RUN_FILE)
        if scores is not None and content:
            write_whole(aside / SCORES_FILE, content)
            write_whole(aside / METRICS_FILE, json.dumps(as_json(scores), indent=2).encode())
        write_report(aside / REPORT_FILE, folder.name, Run(study, aside, info), scores)
        if folder.exists():
            if not overwrite:
                raise GazekitError(f"Another command has made {folder} meanwhile. Run this again with another --name.")
            shutil.rmtree(replaced, ignore_errors=True)
            folder.rename(replaced)
    shutil.rmtree(replaced, ignore_errors=True)
    return Run(study, folder, info)


def participants_of(dataset: Dataset, names: set[str], seen: Seen) -> dict[str, Participant]:
    """What a run keeps of these participants, having learned from `seen`."""
    participants = {}
    for name, group in groupby(dataset.sessions, lambda session: session.participant):
        if name in names:
            sessions = list(group)
            participants[name] = Participant(
                dataset=sessions[-1].dataset,
                seen={session.id: seen.get(session.id, []) for session in sessions},
                devices={
                    session.device_name: session.device for session in sessions if session.device and session.samples
                },
            )
    return participants


def mended_mirrors(dataset: Dataset, rows: pd.DataFrame) -> dict[str, bool]:
    last = {session.device_name: session for session in sessions_of(dataset, rows)}
    return {name: session.flipped for name, session in last.items() if session.mirror_mended}


def writing_runs(study: Study) -> FileLock:
    """One command at a time names and writes a run, or discards the fits that two of them may share."""
    return FileLock(study.cache / "runs.lock")


def devices_of(study: Study, dataset: Dataset, rows: pd.DataFrame) -> dict[str, Device | None]:
    of_sessions = {session.device_name: session.device for session in sessions_of(dataset, rows)}
    return {
        name: study.device(name) if device and study.device_file(name).is_file() else device
        for name, device in of_sessions.items()
    }
