"""`adapt`: a new run that is an old one plus one participant on one device."""

from pathlib import Path
from typing import NamedTuple

import pandas as pd

from gazekit.dataset.reader import Dataset
from gazekit.errors import GazekitError
from gazekit.training.adaptation import adapted
from gazekit.training.catalogue import as_seen, catalogue, current_dataset, merged, name_in, without
from gazekit.training.estimator import Estimator
from gazekit.training.evaluation import score_rows, stored_scores
from gazekit.training.readout import Who
from gazekit.training.run import Fit, Run, RunInfo, new_run_folder
from gazekit.training.run_writer import devices_of, mended_mirrors, participants_of, write_run, writing_runs
from gazekit.training.samples import Samples

SAMPLES_TO_COMPARE_FITS = 40


class Adapted(NamedTuple):
    run: Run
    who: Who
    samples: int


def adapt(
    run: Run,
    participant: str | None = None,
    device: str | None = None,
    samples: int | None = None,
    name: str | None = None,
    overwrite: bool = False,
) -> Adapted:
    """From the earliest `samples` that the run has not seen, or from all."""
    study, old = run.study, run.info
    stem = f"{run.name}-adapted"
    new_run_folder(study, name, stem, overwrite)
    dataset = current_dataset(study, old.settings)
    run.require_normalization(dataset.settings)
    rows = catalogue(dataset)
    participant = name_in(rows, "participant", participant)
    rows = rows[rows["participant"] == participant]
    device = name_in(rows, "device", device)
    rows = without(rows[rows["device"] == device], old.seen)[:samples]
    if rows.empty:
        raise GazekitError(
            f"{run.name} has seen all samples of {participant} on {device}. Record more, and build the dataset."
        )
    who = Who(participant, device, rows["dataset"].iloc[0])
    own = run.fit_for(participant, device)
    base = own or _nearest_fit(run, dataset, rows, participant)
    estimator = run.load(base)
    known = {
        "participant": base.participant == participant if base.participant else participant in base.saw,
        "device": device in base.devices,
        "dataset": who.level("dataset") in estimator.readout.effects,
    }
    new = [factor for factor, is_known in known.items() if not is_known]
    estimator = adapted(estimator, Samples.load(dataset, rows, estimator.features.spec.inputs), who, new)

    fit = base.model_copy(update={"saw": sorted({*base.saw, participant}), "devices": sorted({*base.devices, device})})
    if not own:
        number = 1 + max(int(other.file.removeprefix("fit-").partition(".")[0]) for other in old.fits)
        owner = {"participant": participant, "device": device if base.device else None}
        fit = fit.model_copy(update={"file": f"fit-{number}.safetensors", **owner})
    info = RunInfo(
        settings=old.settings,
        build=old.build,
        fits=[*(other for other in old.fits if other != own), fit],
        participants=old.participants | participants_of(dataset, {participant}, merged(old.seen, as_seen(rows))),
        devices=old.devices | devices_of(study, dataset, rows),
        mended_mirrors=old.mended_mirrors | mended_mirrors(dataset, rows),
        adapted_from=run.name,
    )
    files: dict[str, Estimator | Path] = {other.file: run.folder / other.file for other in old.fits}
    scores = stored_scores(run)
    if scores is not None:
        scores = scores[(scores["participant"] != participant) | (scores["device"] != device)]
    with writing_runs(study):
        folder = new_run_folder(study, name, stem, overwrite)
        return Adapted(write_run(study, folder, info, files | {fit.file: estimator}, scores, overwrite), who, len(rows))


def _nearest_fit(run: Run, dataset: Dataset, rows: pd.DataFrame, participant: str) -> Fit:
    """Where a run has no fit for them: of their own on other devices, or else of all, the one that suits them best."""
    fits = [fit for fit in run.info.fits if fit.participant == participant] or run.info.fits
    if len(fits) == 1:
        return fits[0]
    few = rows[:SAMPLES_TO_COMPARE_FITS]
    return min(fits, key=lambda fit: score_rows(run.load(fit), dataset, few)["error_deg"].mean())
