"""`log.jsonl`: what a recorded session showed and what was pressed, one record a line, each with its checksum."""

import re
import zlib
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, TypeAdapter, ValidationError, field_validator

from gazekit.protocols.scene import Placement, Point, SceneSource, Target
from gazekit.protocols.step import START, Position
from gazekit.storage import Settings

LOG_FILE = "log.jsonl"
ENDED_FILE = "ended"
"""Empty, and made after the log's last line. It tells a log that was cut later from one that a crash cut."""
_LINE = re.compile(rb'(\{.*),"crc":(\d+)\}')
MAX_NUMBER = 2**61
"""Sums of three such times still fit into 64 bits."""
Number = Annotated[int, Field(gt=-MAX_NUMBER, lt=MAX_NUMBER)]


class Issued(Settings):
    """A scene that was handed to the front end, with its points in screen pixels. Its text is never stored."""

    type: Literal["scene"] = "scene"
    scene: int
    source: SceneSource | None = None
    target: Target | None = None
    focus_px: Point | None = None
    position: Position = START
    trial: Placement | None = None

    @field_validator("target")
    @classmethod
    def _has_times_in_range(cls, target: Target | None) -> Target | None:
        if target and max(abs(target.ready_ns), abs(target.hold_ns)) >= MAX_NUMBER:
            raise ValueError("its times are out of range")
        return target


class Shown(Settings):
    """A scene really appeared. One that was never issued stands for anything that covered the stage."""

    type: Literal["shown"] = "shown"
    time_ns: Number
    scene: int


class Pressed(Settings):
    """Never says which key."""

    type: Literal["press"] = "press"
    time_ns: Number
    kind: Literal["click", "touch", "key"]
    point_px: Point | None = None


class Marked(Settings):
    """A user's own program has said what happens now."""

    type: Literal["mark"] = "mark"
    time_ns: Number
    text: str


class Disturbed(Settings):
    """The device turned, or the window changed its size or place."""

    type: Literal["disturbed"] = "disturbed"
    time_ns: Number


class Dropped(Settings):
    """Frames that were lost, or that only repeated the one before."""

    type: Literal["dropped"] = "dropped"
    time_ns: Number
    count: Number


class Ended(Settings):
    """The last record of a session that was closed in good order."""

    type: Literal["end"] = "end"
    completed: bool
    video_sha256: dict[Annotated[str, Field(pattern=r"^video-[^/\\]{1,100}$")], str]


Record = Annotated[Issued | Shown | Pressed | Marked | Disturbed | Dropped | Ended, Field(discriminator="type")]
_RECORD: TypeAdapter[Record] = TypeAdapter(Record)


def encode_record(record: Record) -> bytes:
    body = record.model_dump_json(exclude_none=True).encode()[:-1]
    return b'%s,"crc":%d}\n' % (body, zlib.crc32(body))


def read_log(path: Path) -> list[Record | None]:
    """None stands for a garbled line. A last line that a crash has cut is left out."""
    return [_decode(line) for line in path.read_bytes().split(b"\n")[:-1]]


def read_ending(path: Path) -> Ended | None:
    """Without decoding the other lines."""
    lines = path.read_bytes().split(b"\n")[:-1]
    ends = (_decode(line) for line in reversed(lines) if line.startswith(b'{"type":"end"'))
    return next((record for record in ends if isinstance(record, Ended)), None)


def _decode(line: bytes) -> Record | None:
    match = _LINE.fullmatch(line.rstrip(b"\r"))
    if not match or b"%d" % zlib.crc32(match[1]) != match[2]:
        return None
    try:
        return _RECORD.validate_json(match[1] + b"}")
    except ValidationError:
        return None
