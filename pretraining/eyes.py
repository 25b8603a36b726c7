"""Draws normalized patches of made-up left eyes, under any light, with their exact gaze.

Lengths are mm. The head's frame has its origin at the eyeball's centre, and the camera's axes when it faces the camera,
so the nose is towards -x and the brow towards -y. Arrays are (N, 1, 1) for a patch, (N, height, width) for a pixel.
"""

from typing import NamedTuple

import cv2
import numpy as np

from gazekit.face.normalization import Normalization
from gazekit.geometry.angles import pitch_yaw_from_vector, vector_from_pitch_yaw
from gazekit.geometry.arrays import Floats, Image
from gazekit.models.descriptors import gaussian_rows

WIDTH_PX, HEIGHT_PX = Normalization().eye_size_px
PX_PER_MM = Normalization().eye_px_per_mm
EYEBALL_MM, CORNEA_MM, CORNEA_AHEAD_MM = 12.0, 7.8, 5.3
EDGE_MM = 0.7
"""The width over which one colour gives way to the next: about a pixel."""


class Patches(NamedTuple):
    images: Image
    head_rad: Floats
    """As landmarks would estimate it."""
    gaze_rad: Floats


class Dice:
    """Random values, each shared by `repeats` patches in a row."""

    def __init__(self, rng: np.random.Generator, count: int, repeats: int = 1) -> None:
        self._rng, self._shape, self._repeats = rng, (count // repeats, 1, 1), repeats

    def between(self, low: float, high: float) -> Floats:
        return self._rng.uniform(low, high, self._shape).astype(np.float32).repeat(self._repeats, 0)

    def around(self, mean: float, deviation: float) -> Floats:
        values = mean + deviation * self._rng.standard_normal(self._shape, np.float32).clip(-2.5, 2.5)
        return values.repeat(self._repeats, 0)

    def chance(self, share: float) -> Floats:
        return (self.between(0, 1) < share).astype(np.float32)

    def clouds(self, columns: int) -> Floats:
        """Smooth noise of about unit strength, with this many blobs across."""
        rows = round(columns * HEIGHT_PX / WIDTH_PX) + 1
        down, across = (
            gaussian_rows(np.linspace(0, cells - 1, size), 0.5, cells)
            for cells, size in ((rows, HEIGHT_PX), (columns, WIDTH_PX))
        )
        cells = self._rng.standard_normal((self._shape[0], rows, columns), np.float32)
        return (1.5 * down @ cells @ across.T).repeat(self._repeats, 0)


def draw(rng: np.random.Generator, people: int, each: int, a_session: int = 1) -> Patches:
    """`each` patches in a row show one person, and `a_session` in a row share their light, posture and lids."""
    person, moment = Dice(rng, people * each, each), Dice(rng, people * each)
    session = Dice(rng, people * each, a_session)
    head_rad = np.radians(np.hstack([session.around(0, 9) + moment.around(0, 4) for _ in range(2)]))[..., 0]
    eye_in_head = vector_from_pitch_yaw(  # people look at the screen whatever their posture
        np.radians(np.hstack([moment.around(-8, 10), moment.around(0, 13)]))[..., 0] - 0.5 * head_rad
    )
    camera_from_head = rotations(head_rad)
    gaze = (camera_from_head @ eye_in_head[..., None])[..., 0].astype(np.float32)

    inner = np.array([person.around(-14.5, 1.2), person.around(3.4, 1), person.around(-8, 1.5)])
    outer = np.array([person.around(12.5, 1.2), person.around(2, 1), person.around(-3.5, 1.5)])
    down_mm = EYEBALL_MM * eye_in_head[:, 1, None, None].astype(np.float32)
    inner[1] += person.between(0, 0.2) * down_mm  # the corners go a little with the lids
    outer[1] += person.between(0, 0.35) * down_mm
    axes = camera_from_head.transpose(1, 2, 0)[..., None, None]
    middle = (axes * (inner + outer) / 2).sum(axis=1)
    scale = person.around(0.97, 0.07) * session.around(1, 0.02) * moment.around(1, 0.01) / PX_PER_MM
    columns, rows = (np.arange(size, dtype=np.float32) - (size - 1) / 2 for size in (WIDTH_PX, HEIGHT_PX))
    jitter_mm = 0.35 + 0.8 * session.chance(0.2) + 2 * moment.chance(0.05)
    u = middle[0] + person.around(0, 0.8) + session.around(0, 0.4) + jitter_mm * moment.around(0, 1) + scale * columns
    v = (
        middle[1]
        + person.around(0, 1)
        + session.around(0, 0.4)
        + jitter_mm * moment.around(0, 1)
        + scale * rows[:, None]
    )

    x, y, depth = skin_surface(u, v, axes, person)
    under_upper, over_lower, along = lids(x, y, inner, outer, eye_in_head.T[..., None, None], person, session, moment)
    light = Light(session)
    skin = shaded_skin(under_upper, over_lower, along, y, depth * (1 / scale), light, person, session)
    eye = eyeball(u, v, gaze.T[..., None, None], light, person, session)
    eye *= 1 - session.between(0, 0.8) * falling(under_upper, session.between(1, 5))  # the upper lid's shadow
    eye *= 1 - person.between(0, 0.7) * (2 * along - 1) ** 2
    eye = mixed(eye, skin * person.between(0.6, 1.1), soft_step(x - inner[0] - person.between(0.5, 4), -1.5))
    opening = soft_step(under_upper) * soft_step(over_lower, person.between(EDGE_MM, 2.5)) * (along > 0) * (along < 1)
    picture = mixed(skin, eye, opening)
    misjudged_rad = np.radians(
        np.hstack([person.around(0, sd) + session.around(0, 2.5) + moment.around(0, 1.5) for sd in (5, 2)])
    )[..., 0]
    return Patches(
        _photographed(picture, u, v, person, session, moment), head_rad + misjudged_rad, pitch_yaw_from_vector(gaze)
    )


def rotations(head_rad: Floats) -> Floats:
    """Normalization leaves the head's x axis level."""
    z = -vector_from_pitch_yaw(head_rad)
    x = np.cross([0, 1, 0], z)
    x /= np.linalg.norm(x, axis=1, keepdims=True)
    return np.stack([x, np.cross(z, x), z], axis=2).astype(np.float32)


def skin_surface(u: Floats, v: Floats, axes: Floats, person: Dice) -> tuple[Floats, Floats, Floats]:
    """Where each pixel's ray meets lids, socket, nose, brow or cheek: x and y on the head, and the ray's depth."""
    lid_mm, socket_mm = EYEBALL_MM + person.between(0.8, 3), person.between(6, 9.5)
    nose, temple, brow, cheek = (person.between(*slopes) for slopes in ((0.4, 1.2), (0.3, 0.8), (0.2, 1), (0.1, 0.6)))
    start_x, start_y, start_z = (axes[0, axis] * u + axes[1, axis] * v for axis in range(3))
    ray, height = axes[2], np.float32(10)
    for _ in range(4):
        depth = (-height - start_z) / ray[2]
        x, y = start_x + depth * ray[0], start_y + depth * ray[1]
        face = socket_mm + nose * _ramp(-x - 14) - temple * _ramp(x - 4) + brow * _ramp(-y - 6) + cheek * _ramp(y - 5)
        lids = lid_mm - (x * x + y * y) / (1.7 * lid_mm)
        height = 0.3 * height + 0.7 * (face + _ramp(lids - face))
    return x, y, (-height - start_z) / ray[2]


def lids(
    x: Floats, y: Floats, inner: Floats, outer: Floats, eye_in_head: Floats, person: Dice, session: Dice, moment: Dice
) -> tuple[Floats, Floats, Floats]:
    """How far a pixel is below the upper lid's edge and above the lower one's, and its share of the way across."""
    along = ((x - inner[0]) / (outer[0] - inner[0])).clip(0, 1)
    below_corners = y - inner[1] - along * (outer[1] - inner[1])
    aside_mm, down_mm = EYEBALL_MM * eye_in_head[:2].astype(np.float32)
    upper_mm = (
        person.around(6.4, 1.1) + session.around(0, 0.45) + moment.around(0, 0.25) - person.between(0.25, 1) * down_mm
    )
    lower_mm = person.around(2.6, 0.9) + session.around(0, 0.25) + person.between(-0.15, 0.35) * down_mm
    squint_mm = moment.chance(0.08) * moment.between(0, 1.5)
    upper_mm, lower_mm = upper_mm - squint_mm, lower_mm - squint_mm

    def arch(lean: Floats) -> Floats:
        return 4 * along * (1 - along) * (1 + lean * (2 * along - 1))

    return (
        below_corners + upper_mm.clip(0.8, 10.5) * arch(person.around(-0.05, 0.2) + 0.02 * aside_mm),
        lower_mm.clip(0.5, 6) * arch(person.around(0.2, 0.2)) - below_corners,
        along,
    )


class Light:
    """A lamp or window from anywhere in front, a second one, and the room's glow."""

    def __init__(self, moment: Dice) -> None:
        self._glow = moment.between(0.1, 0.8)
        self.lamps = []
        for strength in (moment.between(0.2, 1), moment.between(0, 0.6) * moment.chance(0.5)):
            towards = np.array([moment.around(0, 0.8), moment.around(-0.3, 0.55), -moment.between(0.3, 1.2)])
            self.lamps.append((towards / np.linalg.norm(towards, axis=0), strength))

    def on(self, x: Floats, y: Floats, z: Floats) -> Floats:
        """For a surface's unit normal."""
        lit = (strength * np.maximum(to[0] * x + to[1] * y + to[2] * z, 0) for to, strength in self.lamps)
        return self._glow + sum(lit)


def shaded_skin(
    under_upper: Floats,
    over_lower: Floats,
    along: Floats,
    y: Floats,
    depth_px: Floats,
    light: Light,
    person: Dice,
    moment: Dice,
) -> Floats:
    slope_y, slope_x = np.gradient(depth_px, axis=(1, 2))
    length = 1 / np.sqrt(1 + slope_x * slope_x + slope_y * slope_y)
    colour = person.between(0.3, 1.3) * (1 + person.between(0, 0.12) * person.clouds(8))
    between_corners = (8 * along * (1 - along) + 0.15).clip(0, 1)
    lashes = falling(np.abs(under_upper), person.between(0.5, 3)) * (1 + person.between(0, 0.4) * moment.clouds(30))
    crease = falling(np.abs(under_upper + person.between(1.5, 5.5)), person.between(0.5, 1.5))
    rim = falling(np.abs(over_lower + person.between(0.2, 1.5)), person.between(0.5, 1.2))
    bag = falling(np.abs(over_lower + person.between(3, 6)), 1.5)
    socket = falling(-np.minimum(under_upper, over_lower), person.between(3, 10))
    colour *= 1 - person.between(-0.1, 0.5) * moment.between(0.3, 1.3) * socket
    for mark, low, high in ((lashes, 0.1, 0.95), (crease, -0.15, 0.55), (rim, -0.15, 0.5), (bag, -0.1, 0.25)):
        colour = colour * (1 - person.between(low, high) * between_corners * mark.clip(0, 1))
    colour *= 1 - person.between(0.1, 0.8) * soft_step(y + person.between(8, 17), -3)  # the brow
    return colour * light.on(slope_x * length, slope_y * length, -length)


def eyeball(u: Floats, v: Floats, gaze: Floats, light: Light, person: Dice, moment: Dice) -> Floats:
    x, y = u / EYEBALL_MM, v / EYEBALL_MM
    on_ball = light.on(x, y, -np.sqrt(np.maximum(1 - x * x - y * y, 0)))
    iris_ahead_mm = person.between(9.8, 11)
    off_x, off_y = u - iris_ahead_mm * gaze[0], v - iris_ahead_mm * gaze[1]
    off_z = (off_x * gaze[0] + off_y * gaze[1]) / gaze[2]
    radius_mm, iris_mm = np.sqrt(off_x * off_x + off_y * off_y + off_z * off_z), person.between(5.3, 6.5)
    iris = person.between(0.3, 0.8) ** 3 * (1 - person.between(0, 0.6) * falling(iris_mm - radius_mm, 1.5))
    iris = mixed(0.02, iris, soft_step(radius_mm - moment.between(1, 3.2)))
    picture = on_ball * mixed(iris, person.between(0.6, 0.95), soft_step(radius_mm - iris_mm, person.between(0.6, 2)))
    for towards, strength in light.lamps:
        normal = towards - np.array([0, 0, 1], np.float32)[:, None, None, None]
        glint_mm = CORNEA_AHEAD_MM * gaze + CORNEA_MM * normal / np.linalg.norm(normal, axis=0)
        apart_mm = np.hypot(u - glint_mm[0], v - glint_mm[1])
        picture += strength * moment.between(-0.4, 1.3).clip(0) * falling(apart_mm, moment.between(0.7, 1.8))
    return picture


def _photographed(picture: Floats, u: Floats, v: Floats, person: Dice, session: Dice, moment: Dice) -> Image:
    """Through glasses for some, and a camera with its own haze, exposure, curve and grain."""
    glasses = person.chance(0.45)
    across, down = (
        (u + session.around(0, 3)) / person.between(20, 27),
        (v - session.around(2, 4)) / person.between(12, 19),
    )
    power = person.between(2, 4)
    beyond_mm = 15 * ((np.abs(across) ** power + np.abs(down) ** power) ** (1 / power) - 1)
    frame = soft_step(beyond_mm, 1) * soft_step(beyond_mm - 0.8 - 5 * person.between(0, 1) ** 2, -1)
    picture = mixed(picture, person.between(0, 0.8) ** 3, glasses * frame * person.between(0.6, 1))
    soft_mm, lean = session.between(0.7, 4), session.around(0, 0.12)
    screen = soft_step(
        session.between(4, 16) - np.abs(u + lean * v - session.around(0, 11) - moment.around(0, 4)), soft_mm
    )
    screen *= soft_step(
        session.between(3, 10) - np.abs(v - lean * u - session.around(2, 8) - moment.around(0, 2.5)), soft_mm
    )
    level = picture.mean(axis=(1, 2), keepdims=True)
    picture += glasses * level * session.between(-0.5, 1.2).clip(0) ** 2 * screen * (1 + 0.2 * session.clouds(9))
    picture += level * session.between(0, 1) ** 3 * (0.5 + glasses)
    picture += glasses * session.between(-0.2, 0.4).clip(0) * (session.clouds(7) - 1).clip(0, 1) + session.between(
        0, 0.06
    )
    picture *= np.exp(session.between(0, 0.3) * session.clouds(4))
    picture = (picture / picture.mean(axis=(1, 2), keepdims=True)) ** session.between(0.5, 1.4)
    blurs_px, equalized = (0.4 + 1.4 * session.between(0, 1) ** 2).ravel().tolist(), person.chance(0.1).ravel()
    picture = np.array([cv2.GaussianBlur(each, (0, 0), blur) for each, blur in zip(picture, blurs_px, strict=True)])
    levels = session.between(35, 200) * picture + session.between(0, 1.8) ** 2 * moment.clouds(30)
    levels = levels.clip(0, 255).astype(np.uint8)
    for index in np.flatnonzero(equalized):  # as the public data sets' patches are
        levels[index] = cv2.equalizeHist(levels[index])
    return levels


def mixed(first: Floats | float, second: Floats, share: Floats) -> Floats:
    return first + (second - first) * share


def soft_step(distance_mm: Floats, width_mm: Floats | float = EDGE_MM) -> Floats:
    """From 0 to 1 as the distance passes zero; with a negative width, the other way."""
    return (0.5 + distance_mm / width_mm).clip(0, 1)


def falling(distance_mm: Floats, reach_mm: Floats | float) -> Floats:
    """1 at and below zero, and 0 from `reach_mm` on."""
    return 1 - (distance_mm / reach_mm).clip(0, 1) ** 2


def _ramp(values_mm: Floats) -> Floats:
    """max(values, 0), with a rounded knee."""
    return (values_mm + np.sqrt(values_mm * values_mm + 3)) / 2
