"""Records one session at this computer."""

import logging
import math
import secrets
from dataclasses import dataclass
from pathlib import Path

from gazekit.choices import Kind, Toolkit
from gazekit.collector.face_check import FaceCheck
from gazekit.collector.feed import Feed
from gazekit.collector.hardware import (
    as_the_system_counts,
    describe_monitor,
    hardware_difference,
    kind_in_name,
    may_be_their_own,
    other_hardware,
)
from gazekit.collector.recorder import Destination, Recorder, session_info
from gazekit.collector.window_loop import ending, record_in_window
from gazekit.display.screens import Monitor, find_monitor
from gazekit.display.window import Window
from gazekit.errors import GazekitError
from gazekit.lettering import undrawable_letter
from gazekit.protocols.protocol import BACKGROUND, Protocol
from gazekit.protocols.scene import Stage
from gazekit.recording.devices.descriptions import changed
from gazekit.recording.devices.device import MM_PER_INCH, Device
from gazekit.recording.devices.plausibility import require_possible
from gazekit.recording.live.resuming import rest_of, resumable
from gazekit.recording.live.session import Recorded
from gazekit.recording.live.setup import Consent, FrontEnd, Setup
from gazekit.recording.live.writer import SessionWriter
from gazekit.recording.names import checked_name
from gazekit.recording.stimuli import protocol_for
from gazekit.recording.study import Study
from gazekit.video.camera import Camera, now_ns
from gazekit.workflows.judging import judge_for

SAME_SIZE_TOLERANCE = 0.04
"""A ruler and a monitor's own word differ by less, and two sizes of laptop by more."""

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Options:
    protocol: Protocol | str | Path = "explicit"
    ui: Toolkit = "pygame"
    camera: int | str | Path = 0
    monitor: int | None = None
    kind: Kind | None = None
    diagonal_in: float | None = None
    """This and `kind` describe a device that is new."""
    face_check: bool = True
    resume: bool = False
    """Goes on where this participant's last session at this device stopped, with its protocol."""


def collect(
    study: Study, participant: str, device_name: str, consent: Consent, options: Options | None = None
) -> Recorded | None:
    """None where the person left before anything was recorded."""
    options, participant = options or Options(), checked_name("participant", participant)
    course = _rest(study, participant, device_name) if options.resume else _fresh(study, options.protocol)
    _require_drawable(course["plan"])
    known = study.described(device_name, participant)
    with Camera(options.camera, known.frame_px if known else None) as camera:
        monitor = find_monitor(options.monitor, known)
        destination = _destination(study, participant, device_name, monitor, camera, options)
        check = FaceCheck(destination.device) if options.face_check else None
        stage = Stage(destination.device.kind, *monitor.size_px)
        front_end: FrontEnd = options.ui if course["plan"] else "background"
        setup = Setup(front_end=front_end, consent=consent, stage=stage).model_copy(update=course)
        if setup.plan:
            recorder = Recorder.start(destination, setup, session_info(setup.plan.name), now_ns())
            recorder.judge = judge_for(study)
            with (
                ending(recorder),
                _open_window(options.ui, stage, monitor) as window,
                Feed(camera, recorder.add_frame, check) as feed,
            ):
                window.stimuli = study.stimuli
                record_in_window(recorder, window, feed)
            writer = recorder.writer
        else:
            writer = _log_background(destination, setup, monitor, camera, check)
    return Recorded.read(writer.folder) if writer else None


def require_hardware(options: Options) -> None:
    """Raises where this computer can't record, so that nobody is asked for consent in vain. No frame is kept."""
    _require_drawable(options.protocol)
    Camera(options.camera).close()
    find_monitor(options.monitor)


def _require_drawable(plan: object) -> None:
    for text in plan.own_texts() if isinstance(plan, Protocol) else ():
        if letter := undrawable_letter(text):
            raise GazekitError(
                f'A window can\'t draw the letter {letter} of the text "{text[:60]}". A browser can: record with '
                "gazekit serve, also on this computer. Or show the text as a picture."
            )


def _log_background(
    destination: Destination, setup: Setup, monitor: Monitor, camera: Camera, check: FaceCheck | None
) -> SessionWriter | None:
    from gazekit.collector.background.logger import BackgroundLogger

    info = session_info(BACKGROUND)
    logger = BackgroundLogger(setup.stage, monitor, lambda: destination.new_session(setup, info), now_ns())
    with ending(logger), Feed(camera, logger.add_frame, check) as feed:
        logger.run(feed)
    return logger.writer


def _fresh(study: Study, protocol: Protocol | str | Path) -> dict[str, object]:
    plan = None
    if protocol != BACKGROUND:
        plan = protocol if isinstance(protocol, Protocol) else protocol_for(study, protocol)
    return {"plan": plan, "seed": secrets.randbits(32)}


def _rest(study: Study, participant: str, device_name: str) -> dict[str, object]:
    if last := resumable(study.sessions_at(participant, device_name)):
        return rest_of(last)
    raise GazekitError(f"{participant} has no unfinished session at '{device_name}'. Leave out --resume.")


def _destination(
    study: Study, participant: str, device_name: str, monitor: Monitor, camera: Camera, options: Options
) -> Destination:
    """Describes a device that is new, or new to this participant, and refuses other hardware under their names."""
    known, may_be_new = study.described(device_name, participant), may_be_their_own(study, participant, device_name)
    known = known and as_the_system_counts(known, monitor)
    difference = known and hardware_difference(known, monitor.size_px, camera.name)
    if difference and not may_be_new:
        raise other_hardware(participant, device_name, difference, monitor.size_px)
    restated = known and (options.kind not in (None, known.kind) or not _has_diagonal(known, options.diagonal_in))
    resized = known and monitor.size_mm and not _has_diagonal(known, math.hypot(*monitor.size_mm) / MM_PER_INCH)
    is_new = bool(may_be_new and (difference or restated or (resized and known and known.screen.width_mm)))
    if known and not is_new:
        device = known
        if restated:
            _log.warning("'%s' keeps its description. To change it, run: gazekit calibrate", device_name)
    else:
        kind = options.kind or kind_in_name(device_name) or monitor.likely_kind
        seen = {"name": camera.name, "width_px": camera.size_px[0], "height_px": camera.size_px[1]}
        device = changed(describe_monitor(monitor, kind, options.diagonal_in), camera=dict(seen))
        _log.info("%s's '%s' is new: a %s with %s.", participant, device_name, kind, monitor)
    require_possible(device, f"'{device_name}' (see --diagonal, --kind and gazekit calibrate)").intrinsics(
        camera.size_px
    )
    if device.guessed:
        guessed = ", ".join(device.guessed)
        _log.info("Guessed from its kind: %s. To measure, run: gazekit calibrate --device %s", guessed, device_name)
    return Destination(study, participant, checked_name("device", device_name), device, is_new)


def _has_diagonal(device: Device, diagonal_in: float | None) -> bool:
    described_in = math.hypot(*device.screen_size_mm) / MM_PER_INCH
    return diagonal_in is None or math.isclose(diagonal_in, described_in, rel_tol=SAME_SIZE_TOLERANCE)


def _open_window(ui: Toolkit, stage: Stage, monitor: Monitor) -> Window:
    """Each toolkit brings its own SDL, so a process imports only one."""
    if ui == "kivy":
        from gazekit.display.kivy_window import KivyWindow

        return KivyWindow(stage, monitor)
    from gazekit.display.pygame_window import PygameWindow

    return PygameWindow(stage, monitor)
