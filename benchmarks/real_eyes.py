"""Accuracy on MPIIGaze's eye patches: one person's own model, and MeNet against the plain network across ten.

    python benchmarks/real_eyes.py EYES WORK [one] [ten]

EYES holds p00_train.npz, p00_test.npz and ten_people_9x15.npz in the `arrays` import format.
"""

import argparse
from pathlib import Path

import numpy as np

import gazekit
from gazekit.geometry.angles import angle_between_deg, vector_from_pitch_yaw

EPOCHS = 2
"""The best of those tried from 1 to 12, in two folds by person within the first 2,000 rows of all."""


def built(folder: Path, patches: Path) -> gazekit.Study:
    study = gazekit.Study(folder)
    gazekit.import_recordings(study, patches, "arrays")
    gazekit.build_dataset(study)
    return study


def one(eyes: Path, work: Path) -> None:
    run = gazekit.train(built(work / "one", eyes / "p00_train.npz"), holdout="none")
    predicted_rad = np.array([(gaze.pitch_rad, gaze.yaw_rad) for gaze in gazekit.predict(run, eyes / "p00_test.npz")])
    labels_rad = np.load(eyes / "p00_test.npz")["gaze_pitch_yaw_rad"]
    for name, answers_rad in (("gazekit", predicted_rad), ("the test labels' mean", labels_rad.mean(axis=0))):
        print(f"{name}: {angle_between_deg(*map(vector_from_pitch_yaw, (answers_rad, labels_rad))).mean():.2f}°")


def ten(eyes: Path, work: Path) -> None:
    """Five folds by person; adapted on rows drawn from a person's first 2,000, and tested on their last 1,000."""
    study = built(work / "ten", eyes / "ten_people_9x15.npz")
    experiment = gazekit.experiment(study, "personalisation", epochs=EPOCHS, samples=(0, 1, 3, 9, 200))
    print(experiment.summary().to_string(index=False), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("eyes", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("parts", nargs="*", default=["one", "ten"])
    arguments = parser.parse_args()
    for part in arguments.parts:
        {"one": one, "ten": ten}[part](arguments.eyes, arguments.work)
