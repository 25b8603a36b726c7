"""What the person could change for a better estimate."""

from collections import Counter, deque

from gazekit.geometry.arrays import Floats, Image
from gazekit.models.uncertainty import Uncertainty

MIN_PX_PER_MM = 0.65
"""At the eyes. An iris is then 8 px wide."""
MIN_LEVEL = 30
MAX_SPREAD_DEG = 4.2
STEADY_FRAMES = 15
"""The advice is the one that most of this many latest frames gave, so that it doesn't flicker."""

DISTANCE = "Your eyes are small in the picture. Move closer to the camera"
LIGHT = "Your eyes are dark in the picture. Put more light on your face"
POSTURE = "You sit unlike any time that you calibrated. Sit as before, or record circles like this"
GLARE = "Your eyes are hard to read. With glasses, dim or tilt the screen against glare"


class Adviser:
    def __init__(self, uncertainty: Uncertainty) -> None:
        self._uncertainty = uncertainty
        self._latest: deque[str | None] = deque(maxlen=STEADY_FRAMES)

    def __call__(self, features: Floats, eye: Image, px_per_mm: float) -> str | None:
        causes = {
            DISTANCE: px_per_mm < MIN_PX_PER_MM,
            LIGHT: eye.mean() < MIN_LEVEL,
            POSTURE: self._uncertainty.is_new_posture(features),
            GLARE: self._uncertainty.spread_of(features) > MAX_SPREAD_DEG,
        }
        self._latest.append(next((words for words, holds in causes.items() if holds), None))
        return Counter(self._latest).most_common(1)[0][0]
