"""The values that options take. Nothing heavy is imported here, so the command line shares them and starts quickly."""

from typing import Literal

Kind = Literal["phone", "tablet", "laptop", "desktop", "tv"]
Toolkit = Literal["pygame", "kivy"]
Source = Literal["explicit", "implicit"]

Align = Literal["window", "same-frame"]
LandmarkerName = Literal["mediapipe", "dlib"]

RecipeName = Literal["default", "quick", "paper"]
Sources = Literal[Source, "all"]
Holdout = Literal["auto", "none"]
CovarianceForm = Literal["intercept", "diagonal", "low-rank", "full"]
UnseenForm = Literal["linear", "nonlinear"]
InputKind = Literal["eyes", "face"]
Loss = Literal["huber", "squared"]

ExperimentName = Literal[
    "leave-one-device-out",
    "add-device",
    "contribution",
    "leave-one-person-out",
    "k-fold",
    "within-person",
    "cross-dataset",
    "mixed-dataset",
    "personalisation",
    "convergence",
]

RANDOM_WEIGHTS, IMAGENET_WEIGHTS = "random", "imagenet"

ExportFormat = Literal["csv", "bids"]
DriftFrom = Literal["both", "before", "none"]
