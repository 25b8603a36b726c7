"""The one rule by which a run is chosen where none is named."""

from collections.abc import Sequence
from pathlib import Path

from gazekit.errors import unknown
from gazekit.recording.names import name_key
from gazekit.recording.study import Study
from gazekit.runs.run import Run, readable_runs


def choose_run(study: Study, participant: str | None, device: str | None = None, frames: bool = True) -> Run | None:
    """The newest run that has learned from the participant on that device, or else on another.

    A `participant` or `device` of None stands for any. With `frames`, the run must have learned from camera frames, and
    not only from imported patches.
    """
    runs = [run for run in reversed(readable_runs(study)) if _learned_devices(run, participant, device, frames)]
    return next((run for run in runs if has_learned(run, participant, device)), runs[0] if runs else None)


def has_learned(run: Run, participant: str | None, device: str | None) -> bool:
    """Whether it has learned from the participant on that very device."""
    return any(_is_meant(device, name) for name in _learned_devices(run, participant, device, frames=False))


def run_to_predict_with(
    study: Study, name: str | Path | None, participant: str | None, device: str | None, frames: bool = True
) -> Run:
    """The named run, or else the chosen one. Somebody whom no run knows gets the newest, if that serves new people."""
    if name is None and (chosen := choose_run(study, participant, device, frames)):
        return chosen
    run = Run.open(study, name)
    if name is None and participant and run.is_personal:
        runs = {person: each for each in readable_runs(study) for person in each.people}
        for person, theirs in runs.items():
            if _is_meant(participant, person):
                return theirs  # it will say why it can't predict for this device or input
        adapt = f"To add them, run: gazekit adapt {run.name} --participant {participant}"
        raise unknown("participant", participant, runs, adapt)
    return run


def run_to_work_on(study: Study, name: str | Path | None, participants: Sequence[str]) -> Run:
    """For `adapt` and `evaluate`: the named run, the newest of the one who is named, or else the newest of all."""
    chosen = choose_run(study, participants[0], frames=False) if name is None and len(participants) == 1 else None
    return chosen or Run.open(study, name)


def _learned_devices(run: Run, participant: str | None, device: str | None, frames: bool) -> set[str]:
    """The devices on which the run has learned from the participant. Only fits that can predict for `device` count."""
    return {
        name
        for person in run.people
        if _is_meant(participant, person)
        for fit in run.info.fits
        if fit.participant in (None, person) and (fit.device is None or _is_meant(device, fit.device))
        for name in fit.devices
        if run.info.devices.get(name) or not frames
    }


def _is_meant(typed: str | None, name: str) -> bool:
    return typed is None or name_key(typed) == name_key(name)
