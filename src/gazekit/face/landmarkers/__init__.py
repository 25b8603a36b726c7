"""The face models that find landmarks."""

from gazekit.choices import LandmarkerName
from gazekit.face.landmarks import Landmarker
from gazekit.face.pipelines import NEWEST_PIPELINE, Pipeline


def open_landmarker(name: LandmarkerName = "mediapipe", pipeline: Pipeline = NEWEST_PIPELINE) -> Landmarker:
    """A landmarker has state and is not thread-safe: open one for each stream of frames."""
    if name == "dlib":
        from gazekit.face.landmarkers.dlib import DlibLandmarker

        return DlibLandmarker()
    from gazekit.face.landmarkers.mediapipe import MeshLandmarker

    return MeshLandmarker(pipeline)
