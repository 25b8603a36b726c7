"""Finds and removes what runs and experiments hold of a participant, and names damaged runs."""

import shutil
from pathlib import Path

from gazekit.errors import DamagedFileError, GazekitError
from gazekit.recording.study import Study
from gazekit.storage import Stored
from gazekit.training.run import Run, readable_runs, run_folders

EXPERIMENT_FILE = "experiment.json"


class ExperimentInfo(Stored):
    name: str
    participants: list[str]
    settings: dict[str, object]
    samples_sha256: str
    """Of what it ran on. With other samples it is another experiment."""


def fits_cache(study: Study) -> Path:
    """Checkpoints, and fits that are not in a run yet."""
    return study.cache.absolute() / "fits"


def experiments_folder(study: Study) -> Path:
    return study.root / "experiments"


def fits_of(study: Study, participant: str) -> list[Path]:
    """The files and folders that `forget_participant` removes. What is unfinished or unreadable may hold anybody."""
    unfinished = [*fits_cache(study).glob("*"), *study.runs.glob(".staged-*"), *study.runs.glob(".replaced-*")]
    found = [path for path in unfinished if path.is_dir()]
    for folder in run_folders(study):
        try:
            fits = Run.open(study, folder.name).info.fits
        except DamagedFileError:
            fits = []
        theirs = [folder / fit.file for fit in fits if participant in fit.saw]
        found += [folder] if len(theirs) == len(fits) else theirs
    for folder in sorted(path.parent for path in experiments_folder(study).glob(f"*/{EXPERIMENT_FILE}")):
        try:
            if participant in ExperimentInfo.read(folder / EXPERIMENT_FILE).participants:
                found.append(folder)
        except DamagedFileError:
            found.append(folder)
    return found


def forget_participant(study: Study, participant: str) -> None:
    """A run that also has other people's own fits keeps those, with a new report."""
    from gazekit.training.evaluation import stored_scores
    from gazekit.training.run_writer import write_run

    doomed = fits_of(study, participant)
    for folder in filter(Path.is_dir, doomed):
        shutil.rmtree(folder)
    for run in (run for run in readable_runs(study) if participant in run.info.participants):
        fits = [fit for fit in run.info.fits if participant not in fit.saw]
        orphans = {fit.participant for fit in run.info.fits} - {fit.participant for fit in fits}
        kept = set(run.info.participants) - {participant} - orphans
        named = tuple(person for person in run.info.settings.participants if person in kept)
        changes = {
            "fits": fits,
            "participants": {person: each for person, each in run.info.participants.items() if person in kept},
            "settings": run.info.settings.model_copy(update={"participants": named}),
        }
        scores = stored_scores(run)
        if scores is not None:
            scores = scores[scores["participant"].isin(kept)]
        files = {fit.file: run.folder / fit.file for fit in fits}
        write_run(study, run.folder, run.info.model_copy(update=changes), files, scores, overwrite=True)


def damaged(study: Study) -> list[str]:
    from gazekit.training.evaluation import stored_scores

    faults = []
    for folder in run_folders(study):
        try:
            run = Run.open(study, folder.name)
            for fit in run.info.fits:
                run.load(fit)
            stored_scores(run)
        except GazekitError as error:
            faults.append(str(error))
    return faults
