"""A device as `device.toml` describes it: a screen, and a camera beside it."""

import math
from typing import Literal, NamedTuple, Self

import cv2
import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from gazekit.choices import Kind
from gazekit.errors import GazekitError
from gazekit.geometry.camera import Intrinsics, focal_from_fov
from gazekit.geometry.screen import Screen
from gazekit.storage import Settings

MM_PER_INCH = 25.4
ASPECT_TOLERANCE = 0.01
FOV_RANGE_DEG = (12, 150)
"""Along a frame's long side."""
MAX_PRINCIPAL_OFFSET = 0.2
"""How far a lens's axis can be from the middle of a frame, as a share of the frame's side."""


class Preset(NamedTuple):
    diagonal_in: float
    camera_above_mm: float
    tilt_deg: float
    long_side_fov_deg: float
    diagonal_range_in: tuple[float, float]
    """From the smallest such screen to the largest, which for a TV is a projector's."""
    distance_range_mm: tuple[float, float]
    """From the camera to the eyes, in ordinary use."""


PRESETS: dict[Kind, Preset] = {
    "phone": Preset(6.1, 3, 0, 68, (3, 10.5), (180, 600)),
    "tablet": Preset(10.9, 7, 0, 68, (5.5, 22), (250, 750)),
    "laptop": Preset(14, 8, 0, 65, (6.5, 22), (330, 900)),
    "desktop": Preset(24, 25, 5, 70, (10, 60), (400, 1100)),
    "tv": Preset(55, 30, 8, 70, (18, 400), (700, 3500)),
}


class ScreenDescription(Settings):
    width_px: PositiveInt
    height_px: PositiveInt
    width_mm: PositiveFloat | None = None
    height_mm: PositiveFloat | None = None
    diagonal_in: PositiveFloat | None = None


class CameraDescription(Settings):
    name: str | None = None
    """What the system calls the camera, by which other hardware is noticed."""
    x_mm: float | None = None
    y_mm: float | None = None
    tilt_deg: float | None = Field(None, gt=-90, lt=90)
    screen_rvec: tuple[float, float, float] | None = None
    screen_tvec_mm: tuple[float, float, float] | None = None
    place_guessed: Literal[True] | None = None
    """The place was worked out from a guess, as it is for a phone that is held sideways."""
    width_px: PositiveInt | None = None
    height_px: PositiveInt | None = None
    fx: PositiveFloat | None = None
    fy: PositiveFloat | None = None
    cx: float | None = None
    cy: float | None = None
    distortion: tuple[float, ...] | None = None
    fov_deg: float | None = Field(None, gt=1, lt=179)
    mirrored: bool = False

    @model_validator(mode="after")
    def _complete(self) -> Self:
        for first, second in [("screen_rvec", "screen_tvec_mm"), ("width_px", "height_px")]:
            if (getattr(self, first) is None) != (getattr(self, second) is None):
                raise ValueError(f"give both {first} and {second}, or neither")
        if self.fx is None and (self.fy, self.cx, self.cy, self.distortion) != (None,) * 4:
            raise ValueError("fy, cx, cy and distortion need fx")
        if self.distortion is not None and len(self.distortion) not in (4, 5, 8, 12, 14):
            raise ValueError("distortion has 4, 5, 8, 12 or 14 coefficients, as in OpenCV")
        return self


class Device(Settings):
    """Holds only what was measured or stated. The kind's preset supplies the rest, and `guessed` says what."""

    kind: Kind
    screen: ScreenDescription
    camera: CameraDescription = CameraDescription()

    @property
    def guessed(self) -> list[str]:
        screen, camera = self.screen, self.camera
        has_place = camera.screen_rvec is not None or None not in (camera.x_mm, camera.y_mm)
        known = {
            "screen size": bool(screen.width_mm or screen.height_mm or screen.diagonal_in),
            "camera place": has_place and not camera.place_guessed,
            "focal length": bool(camera.fx or camera.fov_deg),
        }
        return [what for what, is_known in known.items() if not is_known]

    @property
    def screen_size_mm(self) -> tuple[float, float]:
        screen = self.screen
        diagonal_mm = (screen.diagonal_in or PRESETS[self.kind].diagonal_in) * MM_PER_INCH
        mm_per_px = diagonal_mm / math.hypot(screen.width_px, screen.height_px)
        if screen.width_mm:
            mm_per_px = screen.width_mm / screen.width_px
        elif screen.height_mm:
            mm_per_px = screen.height_mm / screen.height_px
        return screen.width_mm or screen.width_px * mm_per_px, screen.height_mm or screen.height_px * mm_per_px

    def screen_geometry(self) -> Screen:
        camera, preset = self.camera, PRESETS[self.kind]
        size_px, size_mm = (self.screen.width_px, self.screen.height_px), self.screen_size_mm
        if camera.screen_rvec is not None:
            camera_from_screen = np.asarray(cv2.Rodrigues(np.array(camera.screen_rvec))[0], np.float64)
            return Screen(size_px, size_mm, camera_from_screen, np.array(camera.screen_tvec_mm))
        x_mm = size_mm[0] / 2 if camera.x_mm is None else camera.x_mm
        y_mm = -preset.camera_above_mm if camera.y_mm is None else camera.y_mm
        tilt_deg = preset.tilt_deg if camera.tilt_deg is None else camera.tilt_deg
        return Screen.with_camera_at(size_px, size_mm, (x_mm, y_mm), math.radians(tilt_deg))

    @property
    def screen_px(self) -> tuple[int, int]:
        return self.screen.width_px, self.screen.height_px

    @property
    def frame_px(self) -> tuple[int, int] | None:
        """The size of the camera's frames, where it is described."""
        camera = self.camera
        return (camera.width_px, camera.height_px) if camera.width_px and camera.height_px else None

    def require_frame_shape(self, frame_size_px: tuple[int, int]) -> None:
        """Frames may be scaled, but must have the described camera's shape, if it has one."""
        if self.frame_px and not same_shape(frame_size_px, self.frame_px):
            raise GazekitError(
                "The frames are {}×{}, but the camera is described at {}×{}. ".format(*frame_size_px, *self.frame_px)
                + "Another shape means an unknown crop or rotation: use that camera mode, or describe this one "
                "(gazekit calibrate --frame-px, or width_px and height_px in device.toml)."
            )

    def intrinsics(self, frame_size_px: tuple[int, int]) -> Intrinsics:
        """The lens for frames of this width and height. Refuses frames that the described camera can't have made."""
        self.require_frame_shape(frame_size_px)
        camera, (width, height) = self.camera, frame_size_px
        if camera.fx is None:
            fov_deg = camera.fov_deg or PRESETS[self.kind].long_side_fov_deg
            focal_px = focal_from_fov(fov_deg, width if camera.fov_deg else max(width, height))
            return _possible(Intrinsics.centred(focal_px, frame_size_px))
        described_px = self.frame_px or frame_size_px
        cx = (described_px[0] - 1) / 2 if camera.cx is None else camera.cx
        cy = (described_px[1] - 1) / 2 if camera.cy is None else camera.cy
        matrix = np.array([[camera.fx, 0, cx], [0, camera.fy or camera.fx, cy], [0, 0, 1]])
        lens = Intrinsics(matrix, described_px, np.array(camera.distortion or np.zeros(5)))
        return _possible(lens).resized(frame_size_px)


def same_shape(first_px: tuple[int, int], second_px: tuple[int, int]) -> bool:
    return math.isclose(first_px[0] / first_px[1], second_px[0] / second_px[1], rel_tol=ASPECT_TOLERANCE)


def _possible(lens: Intrinsics) -> Intrinsics:
    (fx, _, cx), (_, fy, cy), _ = lens.matrix.tolist()
    (width, height), (narrowest_deg, widest_deg) = lens.size_px, FOV_RANGE_DEG
    fovs_deg = [math.degrees(2 * math.atan(max(width, height) / 2 / focal_px)) for focal_px in (fx, fy)]
    if odd_deg := next((fov_deg for fov_deg in fovs_deg if not narrowest_deg <= fov_deg <= widest_deg), None):
        raise GazekitError(
            f"The described lens would see {odd_deg:.0f}° across frames of {width}×{height}, as no webcam does. "
            "Give fx and fy in pixels of those frames, or fov_deg in degrees."
        )
    if max(abs(cx / width - 0.5), abs(cy / height - 0.5)) > MAX_PRINCIPAL_OFFSET:
        raise GazekitError(
            f"The described lens has its centre at {cx:.0f},{cy:.0f}, far from the middle of frames of "
            f"{width}×{height}. Give the frame size that it was calibrated at, as width_px and height_px."
        )
    return lens
