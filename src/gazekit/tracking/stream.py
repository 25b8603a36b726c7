"""Gaze from a camera or a video, frame by frame."""

from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Self

from gazekit.geometry.arrays import Image
from gazekit.runs.run import Run
from gazekit.threads import ahead
from gazekit.tracking.gaze import Gaze
from gazekit.tracking.learning import Learner
from gazekit.tracking.predictor import Predictor
from gazekit.tracking.smoothing import FixationFilter
from gazekit.video.camera import Camera, now_ns
from gazekit.video.decoder import Video


class GazeStream:
    """`for gaze in stream`, inside a `with` block.

    From a camera each step takes the newest frame, however long the loop's body took. From a video it takes every
    frame and ends with the last, unless `loop` makes the video stand in for a camera.
    """

    def __init__(
        self,
        run: Run,
        *,
        participant: str | None = None,
        device: str | None = None,
        camera: int | str | Path = 0,
        loop: bool = False,
        mirrored: bool | None = None,
    ) -> None:
        self.predictor = Predictor(run, participant=participant, device=device, mirrored=mirrored)
        self.is_live = loop or str(camera).isdecimal()
        if self.is_live:
            self.predictor.drop_stale_session()
        self.learner, self._smooth = Learner(self.predictor), FixationFilter()
        self.camera = Camera(camera, self.predictor.device.frame_px) if self.is_live else None
        self._frames = _newest(self.camera) if self.camera else ahead(_every(Video(Path(str(camera)))))

    def __iter__(self) -> Iterator[Gaze]:
        return self

    def __next__(self) -> Gaze:
        number, time_ns, frame_bgr = next(self._frames)
        if frame_bgr is None:
            return Gaze(number, time_ns, status="unreadable")
        gaze = self.predictor.predict(frame_bgr, time_ns, number)
        self.learner.remember(time_ns)
        return self._smooth(gaze)

    def recenter(self, point_px: tuple[float, float], start_ns: int, end_ns: int) -> bool:
        """Corrects drift, given that the person looked at this point between two times on the frames' clock.

        Calls that follow each other within ten seconds are averaged. A later one starts afresh.
        """
        return self.learner.recenter((point_px, start_ns, end_ns))

    def learn(self, click_px: tuple[float, float], time_ns: int | None = None) -> bool:
        """Adapts to a click, by default one of just now. False where the person seems not to have looked at it."""
        return self.learner.click(click_px, now_ns() if time_ns is None else time_ns)

    def close(self) -> None:
        self._frames.close()
        if self.camera:
            self.camera.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _newest(camera: Camera) -> Generator[tuple[int, int, Image | None], None, None]:
    while True:
        frame = camera.read()
        yield frame.number, frame.time_ns, frame.bgr


def _every(video: Video) -> Generator[tuple[int, int, Image | None], None, None]:
    for number, frame_bgr in video.frames(range(len(video))):
        yield number, int(video.elapsed_ns[number]), frame_bgr
