"""Finds and removes what runs and unfinished fits hold of a participant."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from gazekit.errors import DamagedFileError
from gazekit.recording.identity import Identity
from gazekit.recording.names import name_key
from gazekit.recording.study import Study
from gazekit.runs.folders import run_folders_anywhere, writing_runs
from gazekit.runs.info import RUN_FILE, RUN_FILES, RunInfo
from gazekit.runs.run import Run
from gazekit.runs.unfinished import fits_cache, seen_by_unfinished, unfinished_fits
from gazekit.storage import remove_while_in_use


def stored_participants(study: Study) -> Iterator[tuple[str, list[str]]]:
    """Each name that a run or an unfinished fit has, with the ids of the sessions under it."""
    for run in _readable_runs(study):
        yield from ((name, list(each.seen)) for name, each in run.info.participants.items())
        yield from (pair for fit in run.info.fits for pair in run.info.sessions_seen_by(fit).items())
    for folder in unfinished_fits(study):
        yield from (seen_by_unfinished(folder) or {}).items()


def fits_of(study: Study, identity: Identity) -> list[Path]:
    """The files and folders that `forget_participant` removes. What is unreadable may hold anybody."""
    found = [*study.runs.glob(".staged-*"), *study.runs.glob(".replaced-*")]
    found += [
        path for path in unfinished_fits(study) if (saw := seen_by_unfinished(path)) is None or identity.is_among(saw)
    ]
    for folder in run_folders_anywhere(study):
        try:
            info = RunInfo.read(folder / RUN_FILE)
        except DamagedFileError:
            found.append(folder)
            continue
        theirs = [folder / fit.file for fit in info.fits if identity.is_among(info.sessions_seen_by(fit))]
        found += [folder] if len(theirs) == len(info.fits) else theirs
    return list(dict.fromkeys(found))


def forget_participant(study: Study, identity: Identity) -> None:
    """A run that also has other people's own fits keeps those, with a new report."""
    with writing_runs(study):
        for folder in filter(Path.is_dir, fits_of(study, identity)):
            if folder.is_relative_to(fits_cache(study)):
                remove_while_in_use(folder)
            else:
                RUN_FILES.remove(folder)
        for run in _readable_runs(study):
            theirs = {name for name, each in run.info.participants.items() if identity.matches(name, each.seen)}
            if theirs or any(identity.is_among(run.info.sessions_seen_by(fit)) for fit in run.info.fits):
                _rewrite_without(run, identity, theirs)


def _readable_runs(study: Study) -> Iterator[Run]:
    for folder in run_folders_anywhere(study):
        with suppress(DamagedFileError):
            yield Run(study, folder, RunInfo.read(folder / RUN_FILE))


def _rewrite_without(run: Run, identity: Identity, names: set[str]) -> None:
    from gazekit.runs.scores import stored_scores
    from gazekit.runs.writer import write_run

    fits = [fit for fit in run.info.fits if not identity.is_among(run.info.sessions_seen_by(fit))]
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
