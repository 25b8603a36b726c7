"""The face models that find landmarks."""

from gazekit.choices import LandmarkerName
from gazekit.face.landmarks import Landmarker


def open_landmarker(name: LandmarkerName = "mediapipe") -> Landmarker:
    """A landmarker has state and is not thread-safe: open one for each stream of frames."""
    if name == "dlib":
        from gazekit.face.landmarkers.dlib import DlibLandmarker

        return DlibLandmarker()
    from gazekit.face.landmarkers.mediapipe import MeshLandmarker

    return MeshLandmarker()
