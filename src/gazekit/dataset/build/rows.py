"""The last step for a session: its picks become shards, and its summary marks it as finished."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from gazekit.dataset.alignment.align import Alignment
from gazekit.dataset.build.normalized_rows import normalized_rows
from gazekit.dataset.build.picks import Pick, first_fit
from gazekit.dataset.build.session_job import MeasuredSession, SessionJob
from gazekit.dataset.build.shards import Row, image_cell, session_cells, write_shards
from gazekit.dataset.keys import Keys
from gazekit.dataset.manifest import BuiltSession
from gazekit.dataset.quality.ignored_dots import IGNORED_WEIGHT
from gazekit.dataset.reasons import Reason
from gazekit.dataset.schema import GAZE, HEAD
from gazekit.dataset.settings import BuildSettings
from gazekit.recording.imported.sessions import ArraysSession, StillsSession
from gazekit.recording.live.session import LiveSession
from gazekit.recording.session import Session
from gazekit.video.images import encode_png

SUMMARY_FILE = "summary.json"
_GEOMETRY_COLUMNS = ("origin_x_mm", "origin_y_mm", "origin_z_mm", "gaze_x", "gaze_y", "gaze_z", *GAZE, *HEAD)


@dataclass
class SessionOutput:
    """A session's way through a build. Patches that are normalized already need no plan."""

    session: Session
    keys: Keys
    settings: BuildSettings
    folder: Path
    job: SessionJob | None = None
    left_out: Reason | None = None
    mirror_tested: bool = False
    dots_ignored: bool = False
    alignment: Alignment = field(default_factory=Alignment)
    notices: list[str] = field(default_factory=list)


def write_session(output: SessionOutput) -> BuiltSession:
    session = output.session
    if output.job is None:
        assert isinstance(session, ArraysSession)
        rows = normalized_rows(session, output.settings.normalization)
        results = {"device": None, "data": write_shards(output.folder, "data", session, rows)}
    else:
        results = _write_measured(output, MeasuredSession(output.job))
    described = session.info.model_dump(include={"id", "content", "protocol", "dataset", "split", "scaled_labels"})
    names = {"participant": session.participant, "device_name": session.device_name, "name": session.name}
    built = BuiltSession.model_validate({"keys": output.keys, **names, **described, **results})
    built.write(output.folder / SUMMARY_FILE)
    return built


def _write_measured(output: SessionOutput, measured: MeasuredSession) -> dict[str, Any]:
    job, session = measured.job, output.session
    picks = [output.alignment.picks.get(event) or first_fit(measured, event) for event in range(len(job.events))]
    if output.left_out:
        picks = [pick if job.candidates[n].reason else Pick(pick.row, output.left_out) for n, pick in enumerate(picks)]
    if output.dots_ignored:
        is_dot = [event.source == "explicit" for event in job.events]
        picks = [replace(pick, weight=IGNORED_WEIGHT) if is_dot[n] else pick for n, pick in enumerate(picks)]
    rows = _Rows(measured, picks)
    kept = [(event, pick) for event, pick in enumerate(picks) if not pick.reason]
    samples = [(event, pick.row) for event, pick in kept if pick.row is not None]
    extras = [(event, row) for event, pick in kept for row in pick.extras]
    times_ns = job.frame_times_ns
    return {
        "device": measured.device,
        "mirror_mended": job.device != session.device,
        "mirror_tested": output.mirror_tested,
        "dots_ignored": output.dots_ignored,
        "recorded_s": session.recorded_s(),
        "damage": session.damage() if isinstance(session, LiveSession) else [],
        "duration_s": None if times_ns is None or not len(times_ns) else float(np.ptp(times_ns)) / 1e9,
        "dropped": Counter(str(pick.reason) for pick in picks if pick.reason),
        "lags": output.alignment.lags,
        "notices": [*output.notices, *output.alignment.notices, *measured.measurements.notices, *rows.notices()],
        "data": write_shards(output.folder, "data", session, rows.samples(samples, with_face=True)),
        "extras": write_shards(output.folder, "extras", session, rows.samples(extras, with_face=False)),
        "rejected": write_shards(output.folder, "rejected", session, rows.rejected()),
    }


class _Rows:
    def __init__(self, measured: MeasuredSession, picks: Sequence[Pick]) -> None:
        self._measured, self._picks, self._session = measured, picks, measured.job.session
        self._frame_names = self._session.frame_names()

    def samples(self, pairs: Sequence[tuple[int, int]], with_face: bool) -> Iterator[Row]:
        """For pairs of an event and a row of the measurements."""
        measured = self._measured
        events, rows = np.array(pairs, np.int64).reshape(-1, 2).T
        records = measured.records[rows]
        numbers = np.hstack(
            [
                records["origin_camera_mm"],
                measured.gaze_camera(events, rows),
                measured.labels_rad(events, rows),
                records["head_pitch_yaw_rad"],
            ]
        )
        frames = measured.measurements.images(records["frame"].tolist())
        for (event, row), record, values, images in zip(pairs, records, numbers, frames, strict=True):
            yield {
                **self._event_cells(event, row),
                **dict(zip(_GEOMETRY_COLUMNS, values.tolist(), strict=True)),
                "weight": self._picks[event].weight,
                "picture_hash": str(record["picture_hash"]),
                "normalized_from_camera": record["normalized_from_camera"].ravel().tolist(),
                "landmarks": images.landmarks.tolist() or None,
                "face": image_cell(images.face_jpeg) if with_face else None,
                "left_eye": image_cell(encode_png(images.eyes[0])) if record["eyes_seen"][0] else None,
                "right_eye": image_cell(encode_png(images.eyes[1])) if record["eyes_seen"][1] else None,
            }

    def rejected(self) -> Iterator[Row]:
        for event, pick in enumerate(self._picks):
            if pick.reason:
                yield self._event_cells(event, pick.row) | {"reason": str(pick.reason)}

    def notices(self) -> Iterator[str]:
        """Names the images that a user can look at and replace."""
        for reason, fault in ((Reason.UNREADABLE, "can't read"), (Reason.NO_FACE, "no face was found in")):
            events = [event for event, pick in enumerate(self._picks) if pick.reason == reason]
            if events and isinstance(self._session, StillsSession):
                more = f" and {len(events) - 1:,} more" if len(events) > 1 else ""
                yield f"{fault} {self._session.image_paths()[events[0]]}{more}. Such images are left out."

    def _event_cells(self, index: int, row: int | None) -> Row:
        job = self._measured.job
        event = job.events[index]
        frame = event.frame if row is None else int(self._measured.records["frame"][row])
        target_x_px, target_y_px = event.target_px or (None, None)
        return {
            **session_cells(self._session),
            "sample": index,
            "source": event.source,
            "event": event.kind,
            "frame": None if frame is None else self._frame_names[frame],
            "time_ns": None if frame is None or job.frame_times_ns is None else int(job.frame_times_ns[frame]),
            "event_time_ns": event.time_ns,
            "target_x_px": target_x_px,
            "target_y_px": target_y_px,
            "fixation_frames": len(job.candidates[index].frames) if event.kind == "hold" else None,
        }
