"""The columns of a dataset's shards. The card and the shards are both written from this list."""

import json
from typing import NamedTuple

import pyarrow as pa

IMAGE = pa.struct([("bytes", pa.binary()), ("path", pa.string())])
"""What Hugging Face `datasets` decodes as an image."""
IMAGE_COLUMNS = ("face", "left_eye", "right_eye")


class Column(NamedTuple):
    names: list[str]
    type: pa.DataType
    meaning: str


def _column(names: str, type: pa.DataType, meaning: str) -> Column:
    return Column(names.split(), type, meaning)


EVENT_COLUMNS = [
    _column("participant device session", pa.string(), "Names, as in the study's folders."),
    _column("dataset", pa.string(), "Where the session comes from: gazekit, or an imported data set."),
    _column("sample", pa.int64(), "The event's index in its session. It joins `extras` to `data`."),
    _column("source", pa.string(), "explicit (the participant was told where to look) or implicit."),
    _column("event", pa.string(), "click, touch, key, hold, gaze or still."),
    _column("frame", pa.string(), "The image's base name, or the number of the video frame or array row."),
    _column("time_ns event_time_ns", pa.int64(), "Of the frame and of the event, on the session's clock."),
    _column("target_x_px target_y_px", pa.float64(), "On the screen, from its top-left corner."),
    _column("fixation_frames", pa.int64(), "For a hold: how many frames the camera gave during it."),
]
SAMPLE_COLUMNS = [
    _column("origin_x_mm origin_y_mm origin_z_mm", pa.float64(), "The mean of the four eye corners, camera frame."),
    _column("gaze_x gaze_y gaze_z", pa.float64(), "The unit vector from the origin to the target, camera frame."),
    _column("pitch_rad yaw_rad", pa.float64(), "The gaze, normalized."),
    _column("head_pitch_rad head_yaw_rad", pa.float64(), "The direction of the face, normalized."),
    _column("weight", pa.float64(), "How far the label can be trusted, above 0 and at most 1."),
    _column("picture_hash", pa.string(), "Of the frame's pixels. Rows that share one must share a side of any split."),
    _column("normalized_from_camera", pa.list_(pa.float64()), "The normalizing rotation R, row by row."),
    _column("landmarks", pa.list_(pa.float32()), "Eyelid, iris and face points: the right side, then its mirror twin."),
    _column("face", IMAGE, "The normalized face, as JPEG. Null in `extras`."),
    _column("left_eye right_eye", IMAGE, "The participant's own: one channel, unmirrored, PNG. Null if not seen."),
]
REASON_COLUMN = _column("reason", pa.string(), "Why the event has no sample.")


def _schema(columns: list[Column]) -> pa.Schema:
    fields = [pa.field(name, column.type) for column in columns for name in column.names]
    images = {field.name: {"_type": "Image"} for field in fields if field.name in IMAGE_COLUMNS}
    return pa.schema(fields, {"huggingface": json.dumps({"info": {"features": images}})} if images else None)


SCHEMAS = {
    "data": _schema(EVENT_COLUMNS + SAMPLE_COLUMNS),
    "extras": _schema(EVENT_COLUMNS + SAMPLE_COLUMNS),
    "rejected": _schema([*EVENT_COLUMNS, REASON_COLUMN]),
}

GAZE, HEAD = ["pitch_rad", "yaw_rad"], ["head_pitch_rad", "head_yaw_rad"]
TARGET, ORIGIN = ["target_x_px", "target_y_px"], ["origin_x_mm", "origin_y_mm", "origin_z_mm"]

PAIR = ["participant", "device"]
KEY = [*PAIR, "session", "sample"]
"""What tells one sample from all others."""
