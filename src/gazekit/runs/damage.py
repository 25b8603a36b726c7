"""Names a study's damaged runs."""

from gazekit.errors import GazekitError
from gazekit.models.estimator import Estimator
from gazekit.recording.study import Study
from gazekit.runs.folders import run_folders
from gazekit.runs.run import Run


def damaged(study: Study) -> list[str]:
    from gazekit.runs.scores import stored_scores

    faults = []
    for folder in run_folders(study):
        try:
            run = Run.open(study, folder.name)
            for fit in run.info.fits:
                Estimator.read(folder / fit.file)
            stored_scores(run)
        except GazekitError as error:
            faults.append(str(error))
    return faults
