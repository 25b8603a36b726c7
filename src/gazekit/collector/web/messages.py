"""What the page may send, with its limits, and how a scene goes back. Times are on the page's own clock."""

import io
import struct
from collections.abc import Iterator
from dataclasses import asdict
from typing import Annotated, Any, Literal

import cv2
import numpy as np
import PIL.Image
from pydantic import Field

from gazekit.choices import Kind
from gazekit.errors import GazekitError
from gazekit.protocols.scene import Key, Point, Scene
from gazekit.storage import Settings
from gazekit.video.camera import Frame

MAX_BODY_BYTES = 8_000_000
MAX_JSON_BYTES = 256_000
MAX_FRAMES_A_REQUEST = 30
MAX_TIME_NS = 7 * 24 * 3600 * 10**9
FRAME_HEADER = struct.Struct("<qII")
"""Before each JPEG: its time in ns, its number and its length."""

Time = Annotated[int, Field(ge=0, le=MAX_TIME_NS)]
Side = Annotated[int, Field(ge=240, le=16384)]
FrameSide = Annotated[int, Field(ge=64, le=4096)]
Edge = Literal["top", "left", "bottom", "right"]


class Layout(Settings):
    """In the screen's own pixels, as the device is held now."""

    screen_px: tuple[Side, Side]
    stage_px: tuple[Side, Side]
    corner_px: Point
    quarter_turns: int = Field(ge=0, le=3)
    """Anticlockwise, from the device's natural way up."""


class NewDevice(Settings):
    name: str
    kind: Kind
    layout: Layout
    mm_per_px: float | None = Field(None, gt=0.01, lt=3)
    diagonal_in: float | None = Field(None, ge=2, le=400)
    camera_edge: Edge = "top"
    is_new: bool = False
    """The name is meant, though it resembles a known one."""


class Opening(Settings):
    device: str
    layout: Layout
    frame_px: tuple[FrameSide, FrameSide]
    participant: str
    """Whom the page has greeted. The host may have moved on to another since."""
    agreed_to: str | None = None
    five_dots: bool = False
    """Record those, and not the host's protocol."""
    after_dots: str | None = None
    """For watching: the id of the five dots that have just been recorded."""


class Report(Settings):
    """`covered`: the page's own notice hides the scene. `disturbed`: that, because the layout has changed."""

    kind: Literal["shown", "covered", "disturbed", "finish", "click", "touch", "key", "text"]
    time_ns: Time
    scene: int = 0
    point_px: Point | None = None
    key: Key = "other"
    text: str = Field("", max_length=8)


class Sync(Settings):
    """Reports have rising times, by which one that is sent twice is known."""

    now_ns: Time
    scene: int
    reports: tuple[Report, ...] = Field(max_length=500)


def scene_message(scene_id: int, scene: Scene) -> dict[str, Any]:
    shapes = [{"type": type(shape).__name__, **asdict(shape)} for shape in scene.shapes]
    return {"id": scene_id, "background": scene.background, "recorded": scene.source is not None, "shapes": shapes}


def read_frames(body: bytes, size_px: tuple[int, int]) -> Iterator[Frame]:
    """Leaves out a picture that is broken or of another size, as it is while a phone turns."""
    stream = io.BytesIO(body)
    for _ in range(MAX_FRAMES_A_REQUEST):
        if len(header := stream.read(FRAME_HEADER.size)) < FRAME_HEADER.size:
            break
        time_ns, number, length = FRAME_HEADER.unpack(header)
        jpeg = stream.read(length)
        if len(jpeg) < length or not 0 <= time_ns <= MAX_TIME_NS:
            raise GazekitError("A frame is cut short, or has no valid time.")
        if _jpeg_size_px(jpeg) == size_px:
            frame_bgr = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR | cv2.IMREAD_IGNORE_ORIENTATION)
            if frame_bgr is not None:
                yield Frame(number, time_ns, frame_bgr)
    if stream.tell() < len(body):
        raise GazekitError(f"A request holds at most {MAX_FRAMES_A_REQUEST} frames.")


def _jpeg_size_px(jpeg: bytes) -> tuple[int, int] | None:
    try:
        return PIL.Image.open(io.BytesIO(jpeg), formats=["JPEG"]).size
    except (OSError, PIL.Image.DecompressionBombError):
        return None
