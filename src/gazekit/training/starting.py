"""`--init`: fits whose network starts from that of an earlier run."""

from dataclasses import replace

from gazekit.dataset.schema import PAIR
from gazekit.errors import GazekitError
from gazekit.registries import MODELS
from gazekit.runs.run import Run
from gazekit.training.jobs import FitJob


def starting_from(start: Run | None, job: FitJob) -> FitJob:
    """From the run's only fit, or else from the one for the job's participant and device."""
    if start is None:
        return job
    model, fits = MODELS[job.settings.model], start.info.fits
    participant, device = (job.rows[key].iloc[0] if key in model.one_fit_for else "" for key in PAIR)
    if (fit := fits[0] if len(fits) == 1 else start.fit_for(participant, device)) is None:
        raise GazekitError(
            f"{start.name} has several fits and none is for {participant or 'everybody'}. Pass --init a run across "
            "people, such as one of --model plain."
        )
    theirs = start.info.settings
    if not (MODELS[theirs.model].has_network and model.has_network) or theirs.backbone != job.settings.backbone:
        raise GazekitError(
            f"--init needs both runs to have a network on one backbone; {start.name}'s is another or none."
        )
    theirs_spec, own_spec = start.load(fit).features.spec.inputs, job.input_spec()
    if (theirs_spec.kind, theirs_spec.size_px) != (own_spec.kind, own_spec.size_px):
        raise GazekitError(f"{start.name} takes images of another size than these samples'. Leave out --init.")
    return replace(job, start=start.folder.absolute() / fit.file, start_saw=start.info.sessions_seen_by(fit))
