"""An accurate webcam gaze estimator for one person on every device they use. docs/python.md describes this API."""

import importlib
import os
from typing import TYPE_CHECKING

from gazekit.version import __version__ as __version__

# With these transforms some webcams take a minute to open on Windows. OpenCV reads the setting when it is imported.
os.environ.setdefault("OPENCV_VIDEOIO_MSMF_ENABLE_HW_TRANSFORMS", "0")

if TYPE_CHECKING:
    from gazekit.errors import GazekitError as GazekitError
    from gazekit.evaluation.evaluate import evaluate as evaluate
    from gazekit.recording.importing.recordings import import_recordings as import_recordings
    from gazekit.recording.study import Study as Study
    from gazekit.runs.run import Run as Run
    from gazekit.tracking.gaze import Gaze as Gaze
    from gazekit.tracking.prediction import predict as predict
    from gazekit.tracking.predictor import Predictor as Predictor
    from gazekit.tracking.tracker import Tracker as Tracker
    from gazekit.training.adapt import adapt as adapt
    from gazekit.workflows.datasets import dataframe as dataframe
    from gazekit.workflows.datasets import torch_dataset as torch_dataset
    from gazekit.workflows.models import build_dataset as build_dataset
    from gazekit.workflows.models import load_run as load_run
    from gazekit.workflows.models import train as train
else:
    # Each name is imported when first used, so that the command line and a tracker start quickly.
    _HOMES = {
        "Gaze": "tracking.gaze",
        "GazekitError": "errors",
        "Predictor": "tracking.predictor",
        "Run": "training.run",
        "Study": "recording.study",
        "Tracker": "tracking.tracker",
        "adapt": "training.adapt",
        "build_dataset": "api.models",
        "dataframe": "api.datasets",
        "evaluate": "training.evaluation",
        "import_recordings": "recording.importers.formats",
        "load_run": "api.models",
        "predict": "tracking.prediction",
        "torch_dataset": "api.datasets",
        "train": "api.models",
    }
    __all__ = list(_HOMES)

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'gazekit' has no attribute '{name}'")
        return getattr(importlib.import_module(f"gazekit.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
