"""Keeps the five dots of a window as a session, so that the model improves with each day of use."""

import secrets
from collections.abc import Callable

from gazekit.calibration.looks import Look
from gazekit.collector.consent import consent_text, earlier_consent
from gazekit.collector.feed import Feed
from gazekit.collector.hardware import as_the_system_counts, hardware_difference
from gazekit.collector.recorder import Destination, Recorder, session_info
from gazekit.collector.window_loop import ending, record_in_window
from gazekit.display.screens import Monitor
from gazekit.display.window import Window
from gazekit.protocols.protocol import FIVE_DOTS
from gazekit.recording.live.setup import Setup
from gazekit.recording.study import Study, open_session
from gazekit.tracking.stream import GazeStream
from gazekit.video.camera import now_ns


def dots_recorder(
    study: Study, tracker: GazeStream, window: Window, monitor: Monitor
) -> Callable[[], list[Look]] | None:
    """None unless the participant has agreed to the study's consent text, and sits at the described hardware."""
    (participant, device_name, _), device, camera = tracker.predictor.grouping, tracker.predictor.device, tracker.camera
    consent = earlier_consent(study, participant, consent_text(study))
    if not (camera and consent) or hardware_difference(
        as_the_system_counts(device, monitor), monitor.size_px, camera.name
    ):
        return None
    destination = Destination(study, participant, device_name, device)

    def record() -> list[Look]:
        setup = Setup(
            front_end="pygame", consent=consent, stage=window.stage, plan=FIVE_DOTS, seed=secrets.randbits(32)
        )
        recorder = Recorder.start(destination, setup, session_info(FIVE_DOTS.name), now_ns())
        with ending(recorder), Feed(camera, recorder.add_frame, None) as feed:
            record_in_window(recorder, window, feed)
        return tracker.learner.looks_in(open_session(recorder.writer.folder)) if recorder.writer else []

    return record
