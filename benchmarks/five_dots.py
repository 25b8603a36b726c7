"""How often five dots are believed, and whether `error_deg` is honest after them, on the real people.

    python benchmarks/five_dots.py PEOPLE

PEOPLE is as for `real_people.py`. A person's model learns from their first session. From each of their fourth and later
sessions, five stills are drawn several times as the dots, and the others are scored. For wandering eyes, the dots get
other stills of that session, and for resting eyes all get the same one.
"""

import argparse
import tempfile
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import pandas as pd

import gazekit
from gazekit.calibration.calibrate import Calibrated, calibrate
from gazekit.calibration.looks import Look, Looks

DOTS, DRAWS = 5, 8


def looks_in(session: Path, predictor: gazekit.Predictor) -> list[Look]:
    looks = []
    for row in pd.read_csv(session / "labels.csv").itertuples():
        predictor.predict(cv2.imread(str(session / row.image)))
        looks.append(Look.of(predictor.screen, (row.x_px, row.y_px), filter(None, [predictor.observation])))
    return list(filter(None, looks))


def draws(predictor: gazekit.Predictor, looks: list[Look], rng: np.random.Generator) -> Iterator[dict[str, float]]:
    def calibrated(dots: list[Look], shown: list[Look]) -> Calibrated:
        seen = [dot._replace(observation=look.observation) for dot, look in zip(dots, shown, strict=False)]
        change = "anew" if predictor.run.is_uncalibrated else "session"
        return calibrate(predictor.estimator, predictor.grouping, Looks.of(seen), change)

    for _ in range(DRAWS):
        shuffled = [looks[number] for number in rng.permutation(len(looks))]
        dots, others = shuffled[:DOTS], shuffled[DOTS:]
        found, tested = calibrated(dots, dots), Looks.of(others)
        features = tested.features + found.shift
        missed_deg = np.degrees(
            np.linalg.norm(found.model.readout(features, predictor.grouping) - tested.gaze_rad, axis=1)
        )
        yield {
            "following, believed": found.is_believed,
            "wandering, believed": calibrated(dots, others).is_believed,
            "resting, believed": calibrated(dots, others[-1:] * DOTS).is_believed,
            "within twice error_deg": np.mean(missed_deg < 2 * found.model.error_deg(features, predictor.grouping)),
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("people", type=Path)
    rng, rows = np.random.default_rng(0), []
    for person in sorted(parser.parse_args().people.glob("p*")):
        sessions = max((sorted(device.iterdir()) for device in sorted(person.iterdir())), key=len)
        with tempfile.TemporaryDirectory() as folder:
            gazekit.import_recordings(study := gazekit.Study(folder), sessions[0], participant="p", device="laptop")
            gazekit.build_dataset(study, jobs=1)
            runs = {"own": gazekit.train(study, holdout="none", jobs=1), "shipped": gazekit.shipped_run(study)}
            for model, run in runs.items():
                predictor = gazekit.Predictor(run, device="laptop")
                for looks in (looks_in(session, predictor) for session in sessions[3:]):
                    if len(looks) >= 2 * DOTS:
                        rows += [{"model": model, "person": person.name} | row for row in draws(predictor, looks, rng)]
    print(pd.DataFrame(rows).groupby(["model", "person"]).mean().round(2).to_string())


if __name__ == "__main__":
    main()
