"""`gazekit export`: from a study's video to tables, or to BIDS."""

import shutil
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import get_args

import pandas as pd

from gazekit.analysis.bids import BidsExport
from gazekit.analysis.csv_export import CsvExport
from gazekit.analysis.erase import forgotten_names, remember_export, remove_participants
from gazekit.analysis.export_folder import changing, replacing
from gazekit.analysis.findings import findings_of
from gazekit.analysis.gaze import gaze_of
from gazekit.analysis.left_out import LeftOut
from gazekit.analysis.quality import Exclusion
from gazekit.analysis.stimuli import StudyStimuli
from gazekit.choices import DriftFrom, ExportFormat
from gazekit.errors import DamagedFileError, GazekitError, unknown
from gazekit.parallel import Workers
from gazekit.progress import Progress, silent
from gazekit.recording.live.trials import stimuli_of
from gazekit.recording.session import Session
from gazekit.recording.stimuli import damaged_pictures
from gazekit.recording.study import Study, choose, in_order, open_session
from gazekit.runs.run import Run
from gazekit.storage import disk_bytes, validated

FORMATS: dict[str, type[CsvExport | BidsExport]] = {"csv": CsvExport, "bids": BidsExport}
CPU_S_A_SESSION, CPU_S_A_MEGABYTE = 0.5, 0.5


@dataclass(frozen=True, eq=False)
class Exported:
    folder: Path
    quality: pd.DataFrame
    """A row for each exported session and block, as in `quality.csv`."""
    doubtful_areas: Counter[str]
    """In how many of the trials that count an area is too small or too close, by stimulus and area."""
    has_areas: bool
    left_out: dict[str, str]
    """Why a session could not be exported, by participant/device/session."""
    excluded_trials: int = 0
    """Without the interrupted showings, since those trials were shown again."""


def export(
    study: Study,
    out: str | Path,
    run: Run | None = None,
    *,
    format: ExportFormat = "csv",
    participants: Sequence[str] = (),
    areas: str | Path | None = None,
    drift: DriftFrom = "both",
    max_error_deg: float = 4,
    max_data_loss: float = 0.3,
    jobs: int | None = None,
    cluster: str | None = None,
    progress: Progress = silent,
) -> Exported:
    """Every session that has video. Without `run`, each gets the best model that there is for it."""
    study, out = Study(study.root.absolute()), Path(out)
    rule = validated(Exclusion, {"max_error_deg": max_error_deg, "max_data_loss": max_data_loss}, "export")
    for what, given, known in (("format", format, list(FORMATS)), ("drift", drift, get_args(DriftFrom))):
        if given not in known:
            raise unknown(what, given, known)
    if out.resolve().is_relative_to(study.recordings.resolve()):
        raise GazekitError(f"Writing into {out} would change the recordings. Name a folder elsewhere.")
    names = [choose("participant", name, study.participant_names()) for name in participants]
    filmed = _filmed(study, names, left_out := LeftOut(study))
    sessions = [session for session in filmed if not names or session.participant in names]
    stimuli = StudyStimuli(filmed)
    if areas:
        stimuli.use_areas_of(Path(areas), sessions)
    run = run and replace(run, study=Study(run.study.root.absolute()), folder=run.folder.absolute())
    doubtful, qualities, excluded_trials = Counter[str](), [], 0
    _drop_forgotten_rows(study, out)  # also from a table that the researcher has added to
    with replacing(out, FORMATS[format].FILES) as new, Workers(jobs, cluster) as workers:
        workers.expect(sum(CPU_S_A_SESSION + CPU_S_A_MEGABYTE * disk_bytes(each.folder) / 1e6 for each in sessions))
        writer = FORMATS[format](new, rule)
        for gaze in gaze_of(study, sessions, run, drift, workers, progress, left_out):
            with left_out.if_it_fails(gaze.session.folder):
                findings = findings_of(gaze, stimuli.trials_of(gaze.session), rule)
                _copy_pictures(study, {trial.stimulus.file for trial in findings.trials}, new.folder / "stimuli")
                writer.add(findings)
                qualities.append(findings.tables["quality"].assign(participant=gaze.session.participant))
                excluded_trials += len(findings.tables["trials"].query("excluded and not interrupted"))
                doubtful.update(_doubtful_areas(findings.tables["areas"]))
        if not qualities and left_out.errors:
            name, error = next(iter(left_out.errors.items()))
            raise GazekitError(f"No session can be exported. The first is {name}: {error}") from error
        if not qualities:
            raise GazekitError(f"{study.root} has no session with video. Run: gazekit collect")
        writer.finish(left_out.reasons)
        new.session_ids = {name.partition("/")[0]: [] for name in left_out.errors}
        for session in sessions:
            new.session_ids.setdefault(session.participant, []).append(session.info.id)
    remember_export(study, out)
    _drop_forgotten_rows(study, out)  # they may have withdrawn while it ran
    quality = pd.concat(qualities, ignore_index=True)
    return Exported(out, quality, doubtful, stimuli.has_areas, left_out.reasons, excluded_trials)


def _drop_forgotten_rows(study: Study, out: Path) -> None:
    if forgotten_names(study, out):
        with changing(out):
            remove_participants(out, forgotten_names(study, out))


def _doubtful_areas(areas: pd.DataFrame) -> list[str]:
    doubtful = areas[areas[["too_small", "too_close"]].any(axis=1)].query("not excluded")
    return [f"{row.area} of {row.stimulus}" for row in doubtful.itertuples()]


def _filmed(study: Study, names: Sequence[str], left_out: LeftOut) -> list[Session]:
    """Everybody's that have video, and whose stimuli can be told. Damage is reported for those of `names`."""
    filmed = []
    for folder in study.session_folders():
        with left_out.if_it_fails(folder) if not names or folder.parts[-3] in names else suppress(GazekitError):
            if (session := open_session(folder)).info.content in ("live", "video"):
                stimuli_of(open_session(folder))  # apart, since a session keeps what it has read
                filmed.append(session)
    return in_order(filmed)


def _copy_pictures(study: Study, files: set[str | None], folder: Path) -> None:
    new = [file for file in files if file and not (folder / file).exists()]
    if faults := damaged_pictures(study, new):
        raise DamagedFileError(faults[0])
    for file in new:
        folder.mkdir(exist_ok=True)
        shutil.copyfile(study.stimuli / file, folder / file)
