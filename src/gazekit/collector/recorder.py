"""Joins a protocol to a session on disk. Every front end, and the simulated participant, drives this one class."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Self

from gazekit.protocols.cards import Advice
from gazekit.protocols.runner import Runner
from gazekit.protocols.scene import Press, Question, Verdict
from gazekit.protocols.step import Position
from gazekit.recording.devices.device import Device
from gazekit.recording.live.log import LOG_FILE, Disturbed, Issued, Pressed, Shown, read_log
from gazekit.recording.live.resuming import position_after
from gazekit.recording.live.session import LiveSession
from gazekit.recording.live.setup import Setup
from gazekit.recording.live.writer import SessionWriter
from gazekit.recording.session import SessionInfo
from gazekit.recording.study import Study
from gazekit.recording.tombstones import ForgottenError, any_forgotten
from gazekit.video.camera import Frame

Judge = Callable[[Path, Question], Verdict]
"""Answers a scene's question from the folder of one session that is being recorded. It may take seconds."""


@dataclass(frozen=True)
class Destination:
    """Where a recording is stored: its study, participant and device."""

    study: Study
    participant: str
    device_name: str
    device: Device
    is_new_hardware: bool = False
    """The device is not the one that the study knows under this name."""

    def __post_init__(self) -> None:
        _ = self._earlier_ids

    @cached_property
    def _earlier_ids(self) -> list[str]:
        return self.study.session_ids(self.participant)

    def new_session(self, setup: Setup, info: SessionInfo) -> SessionWriter:
        """A new device joins the study only now, so a start that fails leaves none behind."""
        if any_forgotten(self.study, *self._earlier_ids):
            raise ForgottenError(f"{self.participant} has been forgotten meanwhile, so nothing is recorded.")
        if self.study.described(self.device_name, self.participant) is None:
            self.study.describe_device(self.device_name, self.device)
        elif self.is_new_hardware:
            self.study.describe_device(self.device_name, self.device, self.participant)
        return SessionWriter.create(self.study, self.participant, self.device_name, self.device, setup, info)


def session_info(protocol: str) -> SessionInfo:
    """For a session whose clock starts now."""
    return SessionInfo(content="live", protocol=protocol, started_utc=datetime.now(UTC))


class Recorder:
    """Times are on the caller's clock, on which the session starts at `zero_ns`.

    The session's folder is made with the first scene that is recorded, so leaving at the preview leaves nothing.
    """

    def __init__(
        self, setup: Setup, runner: Runner, open_writer: Callable[[], SessionWriter], zero_ns: int = 0
    ) -> None:
        self.setup, self.runner = setup, runner
        self.writer: SessionWriter | None = None
        self.judge: Judge = lambda folder, question: Verdict(None)
        self._verdict: Future[Verdict] | None = None
        self._asked_ns: int | None = None
        self._open_writer, self._zero_ns = open_writer, zero_ns
        self._issued = self._implicit_events = 0
        self._may_be_ahead = False
        """Whether the runner may have counted a target that the log does not, or the reverse."""

    @classmethod
    def start(cls, destination: Destination, setup: Setup, info: SessionInfo, zero_ns: int = 0) -> Self:
        assert setup.plan is not None
        runner = Runner(setup.plan, setup.stage, setup.seed, setup.start)
        return cls(setup, runner, lambda: destination.new_session(setup, info), zero_ns)

    @classmethod
    def reopen(cls, session: LiveSession) -> Self:
        """Goes on in the same session and on the same clock, as a page does after its server has restarted."""
        setup, last = session.setup, max((r.scene for r in session.records if isinstance(r, Issued)), default=0)
        assert setup.plan is not None
        runner = Runner(setup.plan, setup.stage, setup.seed, position_after(setup, session.protocol_records), last)
        runner.pause()
        recorder = cls(setup, runner, lambda: writer)
        recorder.writer = writer = SessionWriter(session)
        recorder._may_be_ahead = True
        recorder._issue()
        return recorder

    @property
    def completed(self) -> bool:
        return self.runner.completed

    @property
    def samples(self) -> int:
        """About how many events count so far, without reading the log."""
        assert self.setup.plan is not None
        steps = self.setup.plan.step

        def targets(position: Position) -> int:
            before = sum(getattr(step, "targets", 0) for step in steps[: position.step])
            return before + sum(position.done for step in steps[position.step :][:1] if hasattr(step, "targets"))

        return targets(self.runner.position) - targets(self.setup.start) + self._implicit_events

    def shown(self, scene_id: int, time_ns: int) -> None:
        self._issue()
        self.runner.shown(scene_id, time_ns)
        if self.writer:
            self.writer.add(Shown(time_ns=time_ns - self._zero_ns, scene=scene_id))
            self._may_be_ahead |= self.runner.scene.target is not None
            if scene_id == self.runner.scene_id and self.runner.scene.source is None:
                self._follow_the_log()

    def press(self, press: Press) -> None:
        time_ns = press.time_ns - self._zero_ns
        if self.writer and self.writer.source_at(time_ns) and self.runner.is_event(press):
            point_px = press.point_px or press.focus_px
            point_px = point_px and self.runner.stage.to_screen_px(point_px)
            self.writer.add(Pressed(time_ns=time_ns, kind=press.kind, point_px=point_px))
            self._implicit_events += self.writer.source_at(time_ns) == "implicit"
        self.runner.press(press)
        self._issue()

    def tick(self, now_ns: int) -> None:
        self.runner.tick(now_ns)
        if self.writer and (question := self.runner.scene.question):
            self._ask(self.writer, question, now_ns - self._zero_ns)
        self._issue()

    def advise(self, advice: Advice) -> None:
        self.runner.advise(advice)
        self._issue()

    def disturb(self, time_ns: int) -> None:
        """The stage is no longer where the session says. Pauses, and voids the moments before."""
        if self.writer:
            self.writer.add(Disturbed(time_ns=time_ns - self._zero_ns))
        self.runner.pause()
        self._issue()
        self._may_be_ahead = True
        self._follow_the_log()

    def add_frame(self, frame: Frame) -> None:
        """May be called from another thread than the rest."""
        if self.writer:
            self.writer.add_frame(replace(frame, time_ns=frame.time_ns - self._zero_ns))

    def _ask(self, writer: SessionWriter, question: Question, now_ns: int) -> None:
        """The judge begins once the video has caught up, and works beside the recording."""
        self._asked_ns = now_ns if self._asked_ns is None else self._asked_ns
        if self._verdict is None and writer.last_frame_ns > self._asked_ns:
            thread = ThreadPoolExecutor(1, "judge")
            self._verdict = thread.submit(self.judge, writer.folder, question)
            thread.shutdown(wait=False)
        elif self._verdict and self._verdict.done():
            verdict, self._verdict, self._asked_ns = self._verdict, None, None
            self.runner.answer(verdict.result())

    def _follow_the_log(self) -> None:
        """A turn voids the last targets, and a press may come just as a card does. All before is in the log by now."""
        if self.writer and self._may_be_ahead:
            self._may_be_ahead, position = False, position_after(self.setup, read_log(self.writer.folder / LOG_FILE))
            if position[:2] != self.runner.position[:2]:
                self._verdict = self._asked_ns = None
                self.runner.go_to(position)
                self.runner.pause()
                self._issue()

    def _issue(self) -> None:
        runner, scene = self.runner, self.runner.scene
        if runner.scene_id == self._issued or not (self.writer or scene.source):
            return
        self.writer, self._issued = self.writer or self._open_writer(), runner.scene_id
        to_screen_px = runner.stage.to_screen_px
        target = scene.target and replace(scene.target, point_px=to_screen_px(scene.target.point_px))
        focus_px = scene.focus_px and to_screen_px(scene.focus_px)
        trial = scene.trial and replace(scene.trial, corner_px=to_screen_px(scene.trial.corner_px))
        logged = {"source": scene.source, "target": target, "focus_px": focus_px, "trial": trial}
        self.writer.add(Issued.model_validate(logged | {"scene": self._issued, "position": runner.position}))
