"""A predictor's gaze for each frame of a file. Many images are shared out among workers."""

import math
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from gazekit.errors import GazekitError
from gazekit.face.visibility.people import People
from gazekit.face.visibility.stretches import Following, of_one_participant
from gazekit.geometry.arrays import Image
from gazekit.parallel import Workers
from gazekit.registries import BACKBONES
from gazekit.threads import ahead
from gazekit.tracking.gaze import Gaze
from gazekit.tracking.predictor import Predictor
from gazekit.tracking.sources import Frames

STILLS_A_STRETCH, MIN_STRETCHES = 250, 2
"""Fewer would not repay starting the workers."""
STILL_CPU_S = 0.008


class Answer(NamedTuple):
    gaze: Gaze
    advice: str | None = None
    shape_error: GazekitError | None = None
    change: float = math.inf


class _Stretch(NamedTuple):
    predictor: Predictor
    before: Sequence[Path]
    """The image before, by which a first one that repeats it is noticed."""
    paths: Sequence[Path]


def answers(
    predictor: Predictor, frames: Frames, jobs: int | None = None, draw: Callable[[Image, Gaze], None] | None = None
) -> Generator[Answer, None, None]:
    """They are the same for any `jobs`. A large network has all the cores, or the GPU, to itself."""
    paths, is_small = frames.paths, BACKBONES[predictor.estimator.features.spec.backbone].is_small
    if len(paths) < MIN_STRETCHES * STILLS_A_STRETCH or not is_small:
        yield from _one_by_one(predictor, replace(frames, images=ahead(frames.images)), draw)
        return
    stretches = [
        _Stretch(predictor, paths[max(start - 1, 0) : start], paths[start : start + STILLS_A_STRETCH])
        for start in range(0, len(paths), STILLS_A_STRETCH)
    ]
    with Workers(jobs) as workers:
        workers.expect(STILL_CPU_S * len(paths))
        yield from chain.from_iterable(of_one_participant(workers.in_order(_of_stretch, stretches), _of_stretch))


def _of_stretch(stretch: _Stretch, people: People | None = None) -> tuple[list[Answer], Following]:
    predictor, frames = stretch.predictor.for_stretch(people), Frames.of_files([*stretch.before, *stretch.paths])
    return list(islice(_one_by_one(predictor, frames), len(stretch.before), None)), predictor.faces.end_stretch()


def _one_by_one(
    predictor: Predictor, frames: Frames, draw: Callable[[Image, Gaze], None] | None = None
) -> Iterator[Answer]:
    for name, time_ns, image in zip(frames.names, frames.times_ns, frames.images, strict=True):
        if image is None:
            yield Answer(Gaze(name, time_ns, status="unreadable"))
            continue
        try:
            predictor.lens_for((image.shape[1], image.shape[0]))
        except GazekitError as error:
            yield Answer(Gaze(name, time_ns, status="frame_shape"), shape_error=error)
            continue
        gaze = predictor.predict(image, time_ns, name)
        if draw:
            draw(image, gaze)
        yield Answer(gaze, predictor.advice if gaze.point_px else None, change=predictor.faces.change)
