"""The options of a build. Sessions built with other settings are built again."""

from pydantic import Field

from gazekit.choices import Align, LandmarkerName
from gazekit.face.normalization import Normalization
from gazekit.storage import Settings


class BuildSettings(Settings):
    align: Align = "window"
    landmarks: LandmarkerName = "mediapipe"
    normalization: Normalization = Normalization()
    max_gap_ms: float = Field(100, gt=0, le=10_000)
    """How far in time a frame may be from the moment that it stands for."""

    @property
    def max_gap_ns(self) -> int:
        return round(self.max_gap_ms * 1e6)
