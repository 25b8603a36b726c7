"""EyeTrax on one device, for accuracy.py, which runs this with the Python of EyeTrax's own environment.

    python -m venv peer && peer/bin/pip install eyetrax==0.3.1 mediapipe==0.10.21

Later releases work too, but download their face model. It calibrates with its defaults, and prints its predictions.
"""

import csv
import json
import sys
from pathlib import Path

import cv2
import numpy as np
from eyetrax import GazeEstimator


def seen(estimator: GazeEstimator, session: Path) -> list[tuple[dict[str, str], np.ndarray]]:
    """Its tracker expects video, so it gets each still twice. It is not held to its blink flag, which drops stills."""
    found = []
    for row in csv.DictReader((session / "labels.csv").read_text().splitlines()):
        image = cv2.imread(str(session / row["image"]))
        features, _ = [estimator.extract_features(image) for _ in range(2)][-1]
        if features is not None:
            found.append((row, features))
    return found


def main() -> None:
    estimator = GazeEstimator()
    train, test = (seen(estimator, Path(session)) for session in sys.argv[1:3])
    predictions = []
    if train and test:
        targets_px = np.array([(float(row["x_px"]), float(row["y_px"])) for row, _ in train])
        estimator.train(np.array([features for _, features in train]), targets_px)
        points_px = estimator.predict(np.array([features for _, features in test])).tolist()
        predictions = [[row["image"], *point_px] for (row, _), point_px in zip(test, points_px, strict=True)]
    print(json.dumps(predictions))


if __name__ == "__main__":
    main()
