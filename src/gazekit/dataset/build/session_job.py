"""One session as a build sees it: its events, the frames that they need, and what was measured in those."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from gazekit.dataset.build.candidates import Candidates, find_candidates, frames_to_measure
from gazekit.dataset.build.measurements import Measurements, Records
from gazekit.dataset.build.measuring import Chunk, keep_to_participant
from gazekit.dataset.keys import Keys
from gazekit.dataset.quality.frames import frame_reasons
from gazekit.dataset.reasons import Reason
from gazekit.dataset.settings import BuildSettings
from gazekit.face.normalization import gaze_in_camera, normalized_pitch_yaw, normalizing_rotation
from gazekit.geometry.angles import unit
from gazekit.geometry.arrays import Floats, Ints
from gazekit.recording.devices.descriptions import with_frame_size, with_mirrored
from gazekit.recording.devices.device import Device, same_shape
from gazekit.recording.imported.sessions import StillsSession
from gazekit.recording.session import Event, Session

CHUNK_STILLS = 100
CHUNK_VIDEO_FRAMES = 900
"""Of the video, measured or not. Each chunk starts decoding at a keyframe, so shorter ones waste more."""


@dataclass(frozen=True, eq=False)
class SessionJob:
    """All that a worker needs. The events are read once, so a session that is still growing does no harm."""

    session: Session
    keys: Keys
    settings: BuildSettings
    frames_folder: Path
    device: Device
    events: Sequence[Event]
    frame_times_ns: Ints | None
    candidates: list[Candidates]

    @classmethod
    def make(cls, session: Session, keys: Keys, settings: BuildSettings, frames_folder: Path) -> "SessionJob":
        assert session.device is not None
        events, times_ns = session.events(), session.frame_times_ns()
        candidates = find_candidates(events, times_ns, session.device.screen_geometry(), settings)
        return cls(session, keys, settings, frames_folder, session.device, events, times_ns, candidates)

    def flipped(self) -> "SessionJob":
        """For a camera that mirrors its frames although its description says it does not, or the reverse."""
        return replace(self, device=with_mirrored(self.device, not self.device.camera.mirrored))

    def chunks(self) -> list[Chunk]:
        frames = frames_to_measure(self.candidates)
        stretches = frames // (CHUNK_STILLS if self.frame_times_ns is None else CHUNK_VIDEO_FRAMES)
        chunks: list[Chunk] = []
        for part in np.split(frames, np.flatnonzero(np.diff(stretches)) + 1) if len(frames) else []:
            name = f"{part[0]}-{part[-1]}-{len(part)}{'-flipped' if self.device.camera.mirrored else ''}.npz"
            before = chunks[-1].frames[-1] if chunks else None
            source = self.session.folder, self.keys.frames, self.device, self.settings
            chunks.append(
                Chunk(*source, tuple(part.tolist()), before, self.frames_folder / name, part[-1] == frames[-1])
            )
        return chunks


class MeasuredSession:
    """A plan whose chunks have been measured. A row is an index into `records`."""

    def __init__(self, job: SessionJob) -> None:
        self.job = job
        keep_to_participant(chunks := job.chunks())
        self.measurements = Measurements([chunk.path for chunk in chunks])
        self.records = self.measurements.records.copy()
        self.times_ns = None if job.frame_times_ns is None else job.frame_times_ns[self.records["frame"]]
        self.device = _keep_to_one_camera_mode(job.device, self.records)
        """With the size of its frames, where the description gave none."""
        self.reasons: NDArray[np.str_] = frame_reasons(self.records, self.times_ns)
        self.fit = self.reasons == ""

    def rows(self, event: int) -> Ints:
        """The event's candidates, in their order."""
        return self.measurements.rows_of(self.job.candidates[event].frames)

    def fit_rows(self, event: int) -> Ints:
        rows = self.rows(event)
        return np.asarray(rows[self.fit[rows]])

    @cached_property
    def targets_camera_mm(self) -> Floats:
        """(events, 3). NaN for an event without a target."""
        session = self.job.session
        if isinstance(session, StillsSession) and (given := session.targets_camera_mm()) is not None:
            return given
        if (angles_rad := self.given_angles_rad) is not None:
            return self._targets_along(angles_rad)
        targets_px = np.array([event.target_px or (np.nan, np.nan) for event in self.job.events]).reshape(-1, 2)
        return self.job.device.screen_geometry().to_camera_mm(targets_px)

    @cached_property
    def given_angles_rad(self) -> Floats | None:
        """Where the labels are directions, and so hold whatever the screen and the lens."""
        return self.job.session.angles_rad() if isinstance(self.job.session, StillsSession) else None

    def _targets_along(self, angles_rad: Floats) -> Floats:
        """As far from the eyes as the camera is. A still's event has the number of its frame."""
        targets_mm, with_face = np.full((len(angles_rad), 3), np.nan), self.records[self.records["reason"] == ""]
        for frame, origin_mm in zip(with_face["frame"], with_face["origin_camera_mm"], strict=True):
            gaze = gaze_in_camera(normalizing_rotation(origin_mm, np.eye(3)), angles_rad[frame])
            targets_mm[frame] = origin_mm + np.linalg.norm(origin_mm) * gaze
        return targets_mm

    def gaze_camera(self, events: Ints, rows: Ints) -> Floats:
        """Unit vectors from the eyes in those rows to the targets of those events."""
        return unit(self.targets_camera_mm[events] - self.records["origin_camera_mm"][rows])

    def labels_rad(self, events: Ints, rows: Ints) -> Floats:
        """The same as normalized pitch and yaw."""
        return normalized_pitch_yaw(self.records["normalized_from_camera"][rows], self.gaze_camera(events, rows))


def _keep_to_one_camera_mode(device: Device, records: Records) -> Device:
    """A camera without a described size has that of most frames. The others are unknown crops, and get their reason."""
    sizes_px = Counter((width, height) for width, height in records["frame_px"][records["reason"] == ""].tolist())
    if device.frame_px or not sizes_px:
        return device
    (usual_px, _), *others = sizes_px.most_common()
    for size_px, _ in others:
        if device.camera.fx or not same_shape(size_px, usual_px):  # a focal length in pixels fits only one size
            records["reason"][(records["frame_px"] == size_px).all(axis=1)] = Reason.FRAME_SHAPE
    return with_frame_size(device, usual_px)
