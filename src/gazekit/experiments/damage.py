"""Names a study's damaged experiments."""

from gazekit.errors import GazekitError
from gazekit.experiments.folders import EXPERIMENT_FILE, stored_experiments
from gazekit.experiments.results import PREDICTIONS_FILE, SPLITS_FILE, Experiment
from gazekit.recording.study import Study


def damaged(study: Study) -> list[str]:
    """One that has not finished lacks files, which is no damage."""
    faults = []
    for folder, info in stored_experiments(study):
        if info is None:
            faults.append(f"{folder / EXPERIMENT_FILE} is damaged. Remove the folder, and run the experiment again.")
            continue
        experiment = Experiment(study, folder, info)
        for file, read in ((SPLITS_FILE, experiment.splits), (PREDICTIONS_FILE, experiment.predictions)):
            try:
                if (folder / file).exists():
                    read()
            except GazekitError as error:
                faults.append(str(error))
    return faults
