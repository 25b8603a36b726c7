"""Writes a run aside and renames it into place, so that a run is whole or absent."""

import hashlib
import json
import shutil
from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from gazekit.errors import GazekitError
from gazekit.models.estimator import Estimator
from gazekit.recording.study import Study
from gazekit.runs.info import METRICS_FILE, REPORT_FILE, RUN_FILE, RUN_FILES, SCORES_FILE, RunInfo
from gazekit.runs.report import write_report
from gazekit.runs.run import Run
from gazekit.runs.scores import as_json
from gazekit.storage import hidden_beside, write_whole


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
    replaced, aside = folder.with_name(f".replaced-{folder.name}"), hidden_beside(folder)
    try:
        aside.mkdir(parents=True)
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
        if folder.exists() and not overwrite:
            raise GazekitError(f"Another command has made {folder} meanwhile. Run this again with another --name.")
        shutil.rmtree(replaced, ignore_errors=True)
        RUN_FILES.swap(aside, folder, replaced)
    finally:
        shutil.rmtree(aside, ignore_errors=True)
    shutil.rmtree(replaced, ignore_errors=True)
    return Run(study, folder, info)
