"""Draws eyes that are open, shut or covered, and shows them as poor cameras and glaring glasses would."""

import cv2
import numpy as np
from eyes import (
    HEIGHT_PX,
    PX_PER_MM,
    WIDTH_PX,
    Dice,
    Light,
    eyeball,
    falling,
    lids,
    mixed,
    rotations,
    shaded_skin,
    skin_surface,
    soft_step,
)

from gazekit.face.visibility.eye_state import COVERED, CROP_PX, OPEN, SHUT
from gazekit.geometry.angles import vector_from_pitch_yaw
from gazekit.geometry.arrays import Floats, Image, Ints

_X_MM, _Y_MM = np.meshgrid(
    *((np.arange(size, dtype=np.float32) - (size - 1) / 2) / PX_PER_MM for size in (WIDTH_PX, HEIGHT_PX))
)


def draw_scenes(rng: np.random.Generator, count: int) -> tuple[Floats, Ints]:
    """(count, height, width) brightnesses of about 1, and each one's state."""
    dice, states = Dice(rng, count), rng.choice([OPEN, SHUT, COVERED], count, p=[0.43, 0.17, 0.4])
    covered = (states == COVERED)[:, None, None]
    # A cover misleads the landmarker, so that the crop may miss the eye, and show only the cover's edge.
    astray_mm = covered * dice.chance(0.2) * np.sign(dice.around(0, 1)) * dice.between(3, 22)
    pictures, skins = _eyes(dice, (states == SHUT)[:, None, None], astray_mm)
    cover, share = _cover(dice, skins), _outline(dice, astray_mm)
    # An open eye keeps its state beside a cover: a fringe, a rim or a finger on the cheek.
    beside = dice.chance(0.15) * soft_step(np.abs(_Y_MM + dice.between(-4, 4) + dice.around(0, 0.15) * _X_MM) - 10, 1)
    return mixed(pictures, cover, np.where(covered, share, beside)), states


def _eyes(dice: Dice, shut: Floats, astray_mm: Floats) -> tuple[Floats, Floats]:
    """The pictures, with a mean of 1, and the brightness of each one's skin."""
    head_rad = np.radians(np.hstack([dice.around(0, 12), dice.around(0, 14)]))[..., 0]
    eye_in_head = vector_from_pitch_yaw(np.radians(np.hstack([dice.around(-3, 11), dice.around(0, 15)]))[..., 0])
    camera_from_head = rotations(head_rad)
    gaze = (camera_from_head @ eye_in_head[..., None])[..., 0].astype(np.float32)
    inner = np.array([dice.around(-14.5, 1.2), dice.around(3.4, 1), dice.around(-8, 1.5)])
    outer = np.array([dice.around(12.5, 1.2), dice.around(2, 1.5), dice.around(-3.5, 1.5)])
    axes = camera_from_head.transpose(1, 2, 0)[..., None, None]
    middle, scale = (axes * (inner + outer) / 2).sum(axis=1), dice.around(1, 0.1)
    jitter_mm = 1.2 + 2 * dice.chance(0.3)
    u = middle[0] + jitter_mm * dice.around(0, 1) + scale * _X_MM
    v = middle[1] + jitter_mm * dice.around(0, 1) + scale * (_Y_MM + astray_mm)
    x, y, depth = skin_surface(u, v, axes, dice)
    under_upper, over_lower, along = lids(x, y, inner, outer, eye_in_head.T[..., None, None], dice, dice, dice)
    gap_mm = under_upper + over_lower
    widest_mm = gap_mm.max(axis=(1, 2), keepdims=True)
    lowered = np.where(shut, dice.between(0.88, 1.05), dice.chance(0.3) * dice.between(0, 1) * (1 - 4.5 / widest_mm))
    raised = dice.between(0, 0.5) ** 2 * 2
    under_upper = under_upper - (1 - raised) * lowered.clip(0) * gap_mm
    over_lower = over_lower - raised * lowered.clip(0) * gap_mm
    light = Light(dice)
    skin = shaded_skin(under_upper, over_lower, along, y, depth * (PX_PER_MM / scale), light, dice, dice)
    lashes = falling(np.abs(under_upper - 1), dice.between(1, 3.5)) * (6 * along * (1 - along)).clip(0, 1)
    skin *= 1 - shut * dice.between(0, 0.7) * lashes
    eye = eyeball(u, v, gaze.T[..., None, None], light, dice, dice)
    eye *= 1 - dice.between(0, 0.8) * falling(under_upper, dice.between(1, 5))
    eye *= (1 - dice.between(0, 0.7) * (2 * along - 1) ** 2) * dice.between(0.5, 1.1)
    opening = soft_step(under_upper) * soft_step(over_lower, dice.between(0.7, 2.5)) * (along > 0) * (along < 1)
    pictures = mixed(skin, eye, opening)
    means = pictures.mean(axis=(1, 2), keepdims=True)
    return pictures / means, skin.mean(axis=(1, 2), keepdims=True) / means


def _outline(dice: Dice, astray_mm: Floats) -> Floats:
    """Where a cover lies: an ellipse or a box around the eye, a bar, or everywhere."""
    x, y = _turned(dice.around(0, 0.12), _X_MM + dice.around(0, 1.5), _Y_MM + astray_mm + dice.around(0, 1.5))
    half_width = dice.between(13, 26) + 40 * dice.chance(0.25)
    half_height, power = dice.between(6.5, 15) + 40 * dice.chance(0.25), 2 + 6 * dice.chance(0.3)
    radius = (np.abs(x / half_width) ** power + np.abs(y / half_height) ** power) ** (1 / power)
    return soft_step((1 - radius) * np.minimum(half_height, half_width), 0.5 + 4 * dice.between(0, 1) ** 3)


def _cover(dice: Dice, skins: Floats) -> Floats:
    """Of the skin's brightness or any other: plain, shaded, mottled, striped, checked, or with the gaps of fingers."""
    level = skins * np.exp(np.where(dice.chance(0.4), dice.around(0.1, 0.2), dice.between(-4, 1.3)))
    across, along = _turned(dice.between(0, np.pi), _X_MM, _Y_MM)
    logs = dice.chance(0.4) * (dice.around(0, 0.015) * across + dice.between(0, 0.15) * dice.clouds(3))
    for columns in (5, 8, 12, 24, 60):
        logs += dice.chance(0.18) * dice.between(0.1, 0.8) ** 2 * dice.clouds(columns)
    period_mm, phase = dice.between(2, 16), dice.between(0, 7)
    waves = np.sin(2 * np.pi * across / period_mm + phase)
    waves *= np.where(dice.chance(0.5), np.sin(2 * np.pi * along / period_mm + phase), 1)
    logs += dice.chance(0.15) * dice.between(0.05, 1) * (waves * dice.between(1, 6)).clip(-1, 1)
    finger_mm = dice.between(10, 22)
    from_gap_mm = np.abs((across + dice.between(0, 22) + 0.5 * dice.clouds(4)) % finger_mm - finger_mm / 2)
    logs -= dice.chance(0.25) * dice.between(0.1, 1) * np.exp(-from_gap_mm / dice.between(0.4, 3))
    window = dice.chance(0.12) * _box(dice, dice.between(1, 8), dice.between(0.7, 4))
    from_lamp_mm = np.hypot((_X_MM + dice.around(0, 7)) * dice.between(0.3, 1.2), _Y_MM + dice.around(0, 4))
    lamp = dice.chance(0.15) * np.exp(-((from_lamp_mm / dice.between(1, 5)) ** 2))
    return level * np.exp(logs) + dice.between(0.1, 2) * (window + lamp)


def _box(dice: Dice, half_width_mm: Floats, half_height_mm: Floats) -> Floats:
    x, y = _turned(dice.around(0, 0.2), _X_MM + dice.around(0, 9), _Y_MM + dice.around(0, 7))
    return soft_step(np.minimum(half_width_mm - np.abs(x), half_height_mm - np.abs(y)), dice.between(0.5, 3))


def _turned(angle_rad: Floats, x: Floats, y: Floats) -> tuple[Floats, Floats]:
    return np.cos(angle_rad) * x + np.sin(angle_rad) * y, np.cos(angle_rad) * y - np.sin(angle_rad) * x


def photograph(rng: np.random.Generator, scenes: Floats, states: Ints) -> Image:
    """Crops as `eye_crops` cuts them. Glasses add rims, a veil and the reflection of a screen."""
    dice = Dice(rng, len(scenes))
    glasses = dice.chance(0.45) * np.where((states == OPEN)[:, None, None], 1, dice.chance(0.4))
    rim_mm = _Y_MM + dice.around(0, 0.1) * _X_MM + dice.around(0, 0.005) * _X_MM**2
    rim = falling(np.abs(np.abs(rim_mm + dice.between(-3, 3)) - dice.between(7, 16)), dice.between(0.8, 3))
    pictures = scenes * (1 - glasses * dice.between(-0.3, 0.9) * rim)
    for _ in range(2):
        screen = _box(dice, dice.between(3, 14), dice.between(3, 10)) * (1 + dice.between(0, 0.25) * dice.clouds(10))
        pictures += glasses * dice.chance(0.6) * 2.5 * dice.between(0.1, 1) ** 2 * screen
    pictures += (dice.chance(0.2) + glasses * dice.chance(0.6)) * dice.between(0, 2) ** 2
    pictures *= np.exp(dice.between(0, 0.5) ** 2 * dice.clouds(3) + dice.around(0, 0.008) * _X_MM)
    pictures = pictures.clip(1e-3) ** dice.between(0.45, 1.2)
    # The exposure is the face's, so a black or white cover stays black or white.
    means = pictures.mean(axis=(1, 2), keepdims=True)
    levels = pictures / np.where((states == COVERED)[:, None, None], means.clip(0.9), means) * dice.between(25, 175)
    return np.array([_captured(rng, each) for each in levels.astype(np.float32)])


def _captured(rng: np.random.Generator, levels: Floats) -> Image:
    """Through a lens, a sensor of few pixels, its noise, and perhaps compression."""
    scale = rng.uniform(0.22, 1)
    size_px = (round(scale * WIDTH_PX), round(scale * HEIGHT_PX))
    small = cv2.resize(cv2.GaussianBlur(levels, (0, 0), rng.uniform(0.3, 1.5)), size_px, interpolation=cv2.INTER_AREA)
    noise = rng.uniform(0, 1) ** 3 * (1 + 0.25 * float(small.std()) + 3 * (rng.random() < 0.3))
    image = (small + noise * rng.standard_normal(small.shape, np.float32)).clip(0, 255).astype(np.uint8)
    if rng.random() < 0.5:
        image = cv2.imdecode(cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, rng.integers(55, 95)])[1], 0)
    return cv2.resize(image, CROP_PX)
