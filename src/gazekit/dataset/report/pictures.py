"""The pictures of a dataset's report, each for one device."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import cv2
import numpy as np

from gazekit.dataset.manifest import BuiltSession
from gazekit.dataset.reader import Dataset, open_shard
from gazekit.geometry.angles import vector_from_pitch_yaw
from gazekit.geometry.arrays import Floats
from gazekit.reports.page import Gallery, Picture, Plots
from gazekit.reports.templates import template
from gazekit.video.images import decode_image, encode_jpeg

CONTACT_SHEET_SAMPLES, MAX_PLOTTED = 8, 100_000
PANEL_PX, THUMBNAIL_PX = 220, 160
ARROW_BGR = (0, 210, 255)
_PLOTTED = ["head_yaw_rad", "head_pitch_rad", "yaw_rad", "pitch_rad", "target_x_px", "target_y_px"]


class _Axis(NamedTuple):
    name: str
    first: float
    """At the left, or at the top."""
    last: float
    unit: str

    def tick(self, share: float) -> str:
        return f"{self.first + share * (self.last - self.first):.0f}{self.unit}"


@dataclass(frozen=True, eq=False)
class _HeatMap:
    title: str
    points: Floats
    x: _Axis
    y: _Axis
    bins: int
    size_px: tuple[float, float] = (PANEL_PX, PANEL_PX)

    @property
    def cells(self) -> list[tuple[int, int, float]]:
        """Column, row and count as a share of the highest, for each cell with a point."""
        first, last = np.array([[self.x.first, self.y.first], [self.x.last, self.y.last]])
        x, y = ((self.points[np.isfinite(self.points).all(axis=1)] - first) / (last - first)).T
        counts = np.histogram2d(x, y, self.bins, [[0, 1], [0, 1]])[0]
        return [
            (column, row, float(counts[column, row] / counts.max())) for column, row in np.argwhere(counts).tolist()
        ]


def distributions(dataset: Dataset, device_name: str, sessions: Sequence[BuiltSession]) -> Plots:
    """Head and gaze angles, as in figure 4 of the multi-device paper, and where on the screen the targets were.

    They are drawn as SVG: matplotlib would add two seconds to every build, which no second core could share.
    """
    step = 1 + sum(session.samples for session in sessions) // MAX_PLOTTED
    points = np.concatenate([_points(dataset, session)[::step].copy() for session in sessions])
    head_deg, gaze_deg, targets_percent = points.transpose(1, 0, 2)
    reach_deg = max(30, 10 * np.ceil(np.quantile(np.abs([head_deg, gaze_deg]), 0.995) / 10))
    angle_axes = _Axis("yaw", -reach_deg, reach_deg, "°"), _Axis("pitch", reach_deg, -reach_deg, "°")
    panels = [_HeatMap("Head", head_deg, *angle_axes, bins=30), _HeatMap("Gaze", gaze_deg, *angle_axes, bins=30)]
    if screens := [session.device.screen for session in sessions if session.device]:
        aspect = screens[-1].width_px / screens[-1].height_px
        width_px = min(1.2 * PANEL_PX, aspect * PANEL_PX)
        screen_axes = _Axis("of the width", 0, 100, "%"), _Axis("of the height", 0, 100, "%")
        panels.append(
            _HeatMap("Targets", targets_percent, *screen_axes, bins=10, size_px=(width_px, width_px / aspect))
        )
    drawing = template("gazekit.dataset.report", "heat_map.svg")
    pictures = [Picture(drawing.render(panel=panel).encode(), media_type="image/svg+xml") for panel in panels]
    return Plots(pictures, f"{device_name}: {sum(s.samples for s in sessions):,} samples. Darker cells have more.")


def contact_sheet(dataset: Dataset, device_name: str, sessions: Sequence[BuiltSession]) -> Gallery:
    """Samples from evenly spread shards, so that few need reading."""
    shards = [(path, shard.rows) for s in sessions for path, shard in zip(dataset.paths(s), s.data, strict=True)]
    places = (np.arange(CONTACT_SHEET_SAMPLES) + 0.5) / CONTACT_SHEET_SAMPLES * len(shards)
    pictures = []
    for index in np.unique(places.astype(int)):
        with open_shard(shards[index][0]) as shard:
            rows = shard.read_row_group(shard.num_row_groups // 2, use_threads=False)
        chosen = np.unique((places[places.astype(int) == index] % 1 * len(rows)).astype(int))
        pictures += [_thumbnail(rows.slice(row, 1).to_pylist()[0]) for row in chosen.tolist()]
    return Gallery(pictures, f"{device_name}. Each arrow shows the label, and should point where the eyes do.")


def _points(dataset: Dataset, session: BuiltSession) -> Floats:
    """(samples, 3, 2): head and gaze in degrees, and the target in percent of the screen. Unknown values are NaN."""
    columns = dataset.table(_PLOTTED, sessions=[session]).to_pydict().values()
    points = np.array(list(columns), np.float32).T.reshape(-1, 3, 2)
    points[:, :2] = np.degrees(points[:, :2])
    if session.device:
        points[:, 2] *= 100 / np.array([session.device.screen.width_px, session.device.screen.height_px])
    return points


def _thumbnail(row: dict[str, Any]) -> Picture:
    image = decode_image((row["face"] or row["left_eye"] or row["right_eye"])["bytes"])
    height_px = max(round(THUMBNAIL_PX * image.shape[0] / image.shape[1]), 1)
    image = cv2.resize(image, (THUMBNAIL_PX, height_px), interpolation=cv2.INTER_AREA)
    image_bgr = image if image.ndim == 3 else cv2.cvtColor(image, cv2.COLOR_GRAY2BGR)
    start_px = np.array([THUMBNAIL_PX / 2, height_px * (0.39 if row["face"] else 0.5)])
    end_px = start_px + THUMBNAIL_PX * vector_from_pitch_yaw(np.array([row["pitch_rad"], row["yaw_rad"]]))[:2]
    start, end = (point.round().astype(int).tolist() for point in (start_px, end_px))
    cv2.arrowedLine(image_bgr, start, end, ARROW_BGR, 2, cv2.LINE_AA, tipLength=0.2)
    return Picture(encode_jpeg(image_bgr, 80), f"{row['participant']}/{row['session']} {row['frame']}", "image/jpeg")
