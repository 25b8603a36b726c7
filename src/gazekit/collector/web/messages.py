"""What the page may send, with its limits, and how a scene goes back. Times are on the page's own clock."""

import io
import json
import struct
from collections.abc import Callable, Iterator
from typing import Annotated, Any, Literal

import cv2
import numpy as np
import PIL.Image
from pydantic import Field

from gazekit.choices import Kind
from gazekit.errors import GazekitError
from gazekit.geometry.arrays import Image
from gazekit.protocols.scene import Key, Scene
from gazekit.recording.devices.device import same_shape
from gazekit.recording.live.setup import Touch
from gazekit.storage import Settings
from gazekit.video.camera import Frame
from gazekit.video.muxer import Codec, EncodedFrame, as_annex_b

MAX_BODY_BYTES = 1_000_000
"""What nginx lets through by default."""
MAX_JSON_BYTES = 256_000
MAX_FRAMES_A_REQUEST = 300
MAX_TIME_NS = 7 * 24 * 3600 * 10**9
MIN_SIDE_PX = 64
MAX_JPEG_PIXELS_A_BYTE = 256
"""Even a blank picture takes two bits for a block of 64. One with fewer is cut, and would cost as much as a whole."""
MAX_LAG_NS = 10**9
FRAME_HEADER = struct.Struct("<qIIB?")
"""Before each frame: its time in ns, its number, its length, its place in `FORMATS`, and whether it is a keyframe."""
FORMATS: tuple[Literal["jpeg", Codec], ...] = ("jpeg", "h264", "vp9")

Time = Annotated[int, Field(ge=0, le=MAX_TIME_NS)]
Side = Annotated[int, Field(ge=240, le=16384)]
FrameSide = Annotated[int, Field(ge=MIN_SIDE_PX, le=4096)]
Coordinate = Annotated[float, Field(ge=-100_000, le=100_000)]
Point = tuple[Coordinate, Coordinate]
"""In pixels. A drag may leave the screen."""
SceneNumber = Annotated[int, Field(ge=0, lt=2**31)]
Edge = Literal["top", "left", "bottom", "right"]


class Layout(Settings):
    """In the screen's own pixels, as the device is held now."""

    screen_px: tuple[Side, Side]
    stage_px: tuple[Side, Side]
    corner_px: Point
    quarter_turns: int = Field(ge=0, le=3)
    """Anticlockwise, from the device's natural way up."""
    pixel_ratio: float = Field(1, gt=0.1, lt=20)


class NewDevice(Settings):
    name: str
    kind: Kind
    layout: Layout
    mm_per_px: float | None = Field(None, gt=0.01, lt=3)
    diagonal_in: float | None = Field(None, ge=2, le=400)
    camera_edge: Edge = "top"
    is_new: bool = False
    """The name is meant, though it resembles a known one."""
    corrects: bool = False
    """It takes the place of the participant's description of that name."""
    only_check: bool = False
    touch: Touch | None = None


class Opening(Settings):
    device: str
    layout: Layout
    frame_px: tuple[FrameSide, FrameSide]
    participant: str
    """Whom the page has greeted. The host may have moved on to another since."""
    agreed_to: str | None = None
    resumes: bool = False
    """Record the rest of the last session."""
    five_dots: bool = False
    """Record those, and not the host's protocol."""
    after_dots: str | None = None
    """For watching: the id of the five dots that have just been recorded."""
    touch: Touch | None = None
    camera_id: str = Field("", max_length=200)


class Report(Settings):
    """`covered`: the page's own notice hides the scene. `disturbed`: that, because the layout has changed."""

    kind: Literal["shown", "covered", "disturbed", "finish", "click", "touch", "key", "text"]
    time_ns: Time
    scene: SceneNumber = 0
    point_px: Point | None = None
    key: Key = "other"
    text: str = Field("", max_length=8)
    shift: bool = False
    focus_px: Point | None = None


class Sync(Settings):
    """Reports have rising times, by which one that is sent twice is known."""

    now_ns: Time
    scene: SceneNumber
    reports: tuple[Report, ...] = Field(max_length=500)
    lag_ns: Time = 0
    """Of a round trip."""
    unsent_bytes: int = Field(0, ge=0, lt=2**53)
    is_leftover: bool = False
    """It is from a page that was closed. Its reports are logged, and the protocol goes no further."""


class OutsideId(Settings):
    id: str = Field("", max_length=1000)


class Address(Settings):
    url: str = Field(max_length=1000)


def scene_message(scene_id: int, scene: Scene) -> dict[str, Any]:
    drawn = {"background": scene.background, "shapes": scene.shapes, "echoes": scene.echoes, "typing": scene.typing}
    about = {"recorded": scene.source is not None, "hides_pointer": scene.is_for_looking}
    return {"id": scene_id, "awaits_video": scene.question is not None, **about, **drawn}


def as_json(message: object) -> str:
    """A shape, or any other dataclass, becomes its fields and its `type`."""
    return json.dumps(message, default=lambda part: {"type": type(part).__name__, **vars(part)}, separators=(",", ":"))


def read_frames(body: bytes, size_px: tuple[int, int]) -> Iterator[Frame | EncodedFrame]:
    """Leaves out a JPEG that is broken or of another size, as it is while a phone turns."""
    for time_ns, number, format, is_keyframe, content in _parts(body):
        if format != "jpeg":
            yield EncodedFrame(
                number, time_ns, format, is_keyframe, as_annex_b(content) if format == "h264" else content
            )
        elif (frame_bgr := _decoded(content, lambda found_px: found_px == size_px)) is not None:
            yield Frame(number, time_ns, frame_bgr)


def read_snapshot(body: bytes, size_px: tuple[int, int]) -> Frame | None:
    """One JPEG, which may be scaled down."""
    for time_ns, number, _, _, content in _parts(body)[:1]:
        frame_bgr = _decoded(
            content, lambda found_px: MIN_SIDE_PX <= found_px[0] <= size_px[0] and same_shape(found_px, size_px)
        )
        return None if frame_bgr is None else Frame(number, time_ns, frame_bgr)
    return None


def _parts(body: bytes) -> list[tuple[int, int, Literal["jpeg", Codec], bool, bytes]]:
    stream = io.BytesIO(body)
    parts: list[tuple[int, int, Literal["jpeg", Codec], bool, bytes]] = []
    while header := stream.read(FRAME_HEADER.size):
        time_ns, number, length, format, is_keyframe = FRAME_HEADER.unpack(header.ljust(FRAME_HEADER.size, b"\xff"))
        content = stream.read(length)
        if len(content) < length or not 0 <= time_ns <= MAX_TIME_NS or format >= len(FORMATS):
            raise GazekitError("A frame is cut short, or has no valid time or format.")
        if len(parts) == MAX_FRAMES_A_REQUEST:
            raise GazekitError(f"A request holds at most {MAX_FRAMES_A_REQUEST} frames.")
        parts.append((time_ns, number, FORMATS[format], is_keyframe, content))
    return [part for part in parts if part[-1]]


def _decoded(jpeg: bytes, is_expected: Callable[[tuple[int, int]], bool]) -> Image | None:
    try:
        width, height = PIL.Image.open(io.BytesIO(jpeg), formats=["JPEG"]).size
    except (OSError, PIL.Image.DecompressionBombError):
        return None
    if not is_expected((width, height)) or width * height > MAX_JPEG_PIXELS_A_BYTE * len(jpeg):
        return None
    return cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR | cv2.IMREAD_IGNORE_ORIENTATION)
