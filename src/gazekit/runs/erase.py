"""Finds and removes what runs and experiments hold of a participant, and names damaged runs."""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from gazekit.errors import DamagedFileError, GazekitError
from gazekit.own_files import OwnFiles
from gazekit.recording.identity import Identity
from gazekit.recording.names import name_key
from gazekit.recording.study import Study
from gazekit.runs.run import RUN_FILES, Run, readable_runs, run_folders
from gazekit.storage import Stored, remove_while_in_use

EXPERIMENT_FILE = "experiment.json"
EXPERIMENT_FILES = OwnFiles(r"experiment\.json|report\.html|(results|summary|tests)\.csv|trials/[0-9a-f]{24}\.parquet")
SAW_FILE = "saw.json"
"""Beside an unfinished fit: its participants, each with the ids of their sessions."""


class ExperimentInfo(Stored):
    name: str
    participants: list[str]
    session_ids: list[str] = []
    settings: dict[str, object]
    samples_sha256: str
    """Of what it ran on. With other samples it is another experiment."""


def fits_cache(study: Study) -> Path:
    """Checkpoints, and fits that are not in a run yet."""
    return study.cache.absolute() / "fits"


def experiments_folder(study: Study) -> Path:
    return study.root / "experiments"


def stored_participants(study: Study) -> Iterator[tuple[str, list[str]]]:
    """Each name that a run, an unfinished fit or an experiment has, with the ids of the sessions under it."""
    for run in readable_runs(study):
        yield from ((name, list(each.seen)) for name, each in run.info.participants.items())
        yield from (pair for fit in run.info.fits for pair in run.info.sessions_seen_by(fit).items())
    for folder in _unfinished_fits(study):
        yield from (_saw(folder) or {}).items()
    for _, info in _experiments(study):
        yield from ((name, []) for name in (info.participants if info else []))


def fits_of(study: Study, who: Identity) -> list[Path]:
    """The files and folders that `forget_participant` removes. What is unreadable may hold anybody."""
    found = [*study.runs.glob(".staged-*"), *study.runs.glob(".replaced-*")]
    found += [path for path in _unfinished_fits(study) if (saw := _saw(path)) is None or _has(who, saw)]
    for folder in run_folders(study):
        try:
            info = Run.open(study, folder.name).info
        except DamagedFileError:
            found.append(folder)
            continue
        theirs = [folder / fit.file for fit in info.fits if _has(who, info.sessions_seen_by(fit))]
        found += [folder] if len(theirs) == len(info.fits) else theirs
    return found + [folder for folder, experiment in _experiments(study) if _is_of(who, experiment)]


def forget_participant(study: Study, who: Identity) -> None:
    """A run that also has other people's own fits keeps those, with a new report."""
    from gazekit.runs.writer import writing_runs

    with writing_runs(study):
        for folder in filter(Path.is_dir, fits_of(study, who)):
            if folder.is_relative_to(fits_cache(study)):
                remove_while_in_use(folder)
            else:
                (RUN_FILES if folder.parent == study.runs else EXPERIMENT_FILES).remove(folder)
        for run in readable_runs(study):
            theirs = {name for name, each in run.info.participants.items() if who.matches(name, each.seen)}
            if theirs or any(_has(who, run.info.sessions_seen_by(fit)) for fit in run.info.fits):
                _rewrite_without(run, who, theirs)


def _rewrite_without(run: Run, who: Identity, names: set[str]) -> None:
    from gazekit.evaluation.evaluate import stored_scores
    from gazekit.runs.writer import write_run

    fits = [fit for fit in run.info.fits if not _has(who, run.info.sessions_seen_by(fit))]
    orphans = {fit.participant for fit in run.info.fits} - {fit.participant for fit in fits}
    kept = set(run.info.participants) - names - orphans
    named = tuple(name for name in run.info.settings.participants if name_key(name) in map(name_key, kept))
    adapted_to = run.info.adapted_to
    changes = {
        "fits": fits,
        "participants": {name: each for name, each in run.info.participants.items() if name in kept},
        "settings": run.info.settings.model_copy(update={"participants": named}),
        "adapted_to": adapted_to if adapted_to and adapted_to[0] in kept else None,
    }
    scores = stored_scores(run)
    if scores is not None:
        scores = scores[scores["participant"].isin(kept)]
    files = {fit.file: run.folder / fit.file for fit in fits}
    write_run(run.study, run.folder, run.info.model_copy(update=changes), files, scores, overwrite=True)


def _has(who: Identity, saw: Mapping[str, list[str]]) -> bool:
    return any(who.matches(name, ids) if ids else who.was_called(name) for name, ids in saw.items())


def _is_of(who: Identity, experiment: ExperimentInfo | None) -> bool:
    return experiment is None or _has(who, dict.fromkeys(experiment.participants, experiment.session_ids))


def _unfinished_fits(study: Study) -> list[Path]:
    files = (path for pattern in (SAW_FILE, "*.safetensors") for path in fits_cache(study).rglob(pattern))
    return sorted({path.parent for path in files})


def _saw(folder: Path) -> dict[str, list[str]] | None:
    with suppress(OSError, ValueError):
        return dict(json.loads((folder / SAW_FILE).read_bytes()))
    return None


def _experiments(study: Study) -> Iterator[tuple[Path, ExperimentInfo | None]]:
    """None for a damaged one. A folder of the user's own has no trials."""
    for path in sorted(experiments_folder(study).glob(f"*/{EXPERIMENT_FILE}")):
        try:
            yield path.parent, ExperimentInfo.read(path)
        except DamagedFileError:
            if any(path.parent.glob("trials/*.parquet")):
                yield path.parent, None


def damaged(study: Study) -> list[str]:
    from gazekit.evaluation.evaluate import stored_scores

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
