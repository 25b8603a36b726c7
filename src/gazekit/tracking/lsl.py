"""Gaze as a Lab Streaming Layer stream."""

import logging
import time

from gazekit.errors import GazekitError, import_extra
from gazekit.models.readout import Grouping
from gazekit.tracking.gaze import Gaze
from gazekit.video.camera import now_ns

CHANNELS = [
    ("x_px", "ScreenX", "pixels"),
    ("y_px", "ScreenY", "pixels"),
    ("confidence", "Confidence", "normalized"),
    ("raw_x_px", "ScreenX", "pixels"),
    ("raw_y_px", "ScreenY", "pixels"),
]
"""Each one's label, type and unit. The label is the field of `Gaze` that it carries."""
READER_WAIT_S, LINGER_S = 15, 0.5

logger = logging.getLogger(__name__)


class GazeOutlet:
    """Samples carry their capture time on LSL's clock. A video's own time 0 is put at the moment that it starts."""

    def __init__(self, grouping: Grouping, live: bool) -> None:
        try:
            pylsl = import_extra("pylsl", "pylsl", "--lsl")
        except RuntimeError as error:
            raise GazekitError("pylsl can't find its library, liblsl. Install that, or set PYLSL_LIB to it.") from error
        source = f"gazekit/{grouping.participant}/{grouping.device}"
        info = pylsl.StreamInfo("gazekit", "Gaze", len(CHANNELS), pylsl.IRREGULAR_RATE, "float32", source)
        channels = info.desc().append_child("channels")
        for label, kind, unit in CHANNELS:
            channel = channels.append_child("channel")
            for key, value in {"label": label, "eye": "both", "type": kind, "unit": unit}.items():
                channel.append_child_value(key, value)
        self._outlet = pylsl.StreamOutlet(info)
        if not live:  # a video would be over before anybody had connected
            logger.info("Waiting up to %d s for a program to read the stream.", READER_WAIT_S)
            self._outlet.wait_for_consumers(READER_WAIT_S)
        self._zero_s = pylsl.local_clock() - (now_ns() / 1e9 if live else 0)

    def __call__(self, gaze: Gaze) -> None:
        values = [getattr(gaze, label) for label, _, _ in CHANNELS]
        self._outlet.push_sample(values, self._zero_s + (gaze.time_ns or 0) / 1e9)

    def close(self) -> None:
        """LSL sends from a thread, and drops what is unsent when an outlet goes."""
        if self._outlet.have_consumers():
            time.sleep(LINGER_S)
        del self._outlet
