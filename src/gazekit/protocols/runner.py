"""A protocol as a pure state machine: presses, advice and the time go in, and a scene comes out."""

import random
from dataclasses import replace
from typing import NamedTuple

from gazekit.protocols.cards import (
    Advice,
    Card,
    card_buttons,
    card_scene,
    farewell_scene,
    pause_button,
    recording_signs,
)
from gazekit.protocols.protocol import Protocol
from gazekit.protocols.scene import SECOND_NS, Press, Scene, Stage

READY = Advice("Ready", good=True)
_PAUSED = Card("Paused", "Nothing is being recorded. Take a break for as long as you like.")
_INTERRUPTED = Card("One moment", "Recording has paused, and will go on by itself.", resumes_by_itself=True)


class Position(NamedTuple):
    """How far a protocol has come. `done` counts a step's targets, or an activity's seconds."""

    step: int = 0
    done: int = 0


START = Position()


class Runner:
    """The front end draws `scene` whenever `scene_id` changes, and reports with `shown` when it really appeared."""

    def __init__(
        self, protocol: Protocol, stage: Stage, seed: int, start: Position = START, last_scene_id: int = 0
    ) -> None:
        self.protocol, self.stage, self.seed = protocol, stage, seed
        self.scene, self.scene_id = Scene(()), last_scene_id
        self.finished = False
        self._advice = READY
        self._onset_ns: int | None = None
        self._last_tick_ns = self._active_ns = 0
        self._card: Card | None = None
        self._content = self.scene
        self._enter(start)

    @property
    def completed(self) -> bool:
        """Whether every step has been gone through."""
        return self._step_number >= len(self.protocol.step)

    @property
    def position(self) -> Position:
        if not self.completed and self.protocol.step[self._step_number].duration_s:
            return Position(self._step_number, self._active_ns // SECOND_NS)
        return Position(self._step_number, self._content.targets_done)

    @property
    def share_done(self) -> float:
        return 1 if self.completed else (self._step_number + min(1, self._share_of_step())) / len(self.protocol.step)

    def shown(self, scene_id: int, time_ns: int) -> None:
        if scene_id == self.scene_id and self._onset_ns is None:
            self._onset_ns = time_ns

    def pauses(self, press: Press) -> bool:
        button = pause_button(self.stage, self.scene)
        return press.key == "escape" or (button is not None and button.contains(press.point_px))

    def press(self, press: Press) -> None:
        if self.completed or self.finished:
            return
        if self._card:
            self._press_card(press)
        elif self.pauses(press):
            self.pause()
        elif self.scene.source == "implicit":  # quick typing runs ahead of the screen
            self._advance(press)
        elif self._onset_ns is not None and press.time_ns >= self._onset_ns:
            self._advance(replace(press, time_ns=press.time_ns - self._onset_ns))

    def tick(self, now_ns: int) -> None:
        passed_ns, self._last_tick_ns = now_ns - self._last_tick_ns, now_ns
        if self._card or self.finished:
            return
        self._active_ns += max(0, min(passed_ns, SECOND_NS))  # nobody plays through a lost connection
        onset_ns, duration_ns = self._onset_ns, self.scene.duration_ns
        expired = onset_ns is not None and duration_ns is not None and now_ns - onset_ns > duration_ns
        if self.completed:
            self.finished = self.finished or expired
        elif self.protocol.step[self._step_number].duration_s and self._share_of_step() >= 1:
            self._enter(Position(self._step_number + 1))
        elif expired:
            self._advance(None)

    def advise(self, advice: Advice) -> None:
        if advice == self._advice or self.completed or self.finished:
            return
        self._advice = advice
        if advice.blocks:
            self._show_card(self._card or _INTERRUPTED)
        elif self._card:
            self._show_card(None if self._card.resumes_by_itself else self._card)

    def pause(self) -> None:
        if not self._card and not self.completed:
            self._show_card(_PAUSED)

    def _enter(self, position: Position) -> None:
        self._step_number, self._active_ns = position.step, position.done * SECOND_NS
        if self.completed:
            self._card = None
            self._show(Scene((), duration_ns=1) if self.protocol.brief else farewell_scene(self.stage))
            return
        step = self.protocol.step[position.step]
        self._script = step.script(self.stage, random.Random(f"{self.seed}/{position.step}"), position.done)
        first = next(self._script, None)
        if first is None:
            self._enter(Position(position.step + 1))
            return
        self._content = first
        title, text = step.introduction(self.stage)
        card = Card(title, step.instructions or text, "Continue" if position.done else "Start")
        self._show_card(None if self.protocol.brief and not self._advice.blocks else card)

    def _press_card(self, press: Press) -> None:
        if press.kind == "text" or self._onset_ns is None:
            return
        if press.key == "escape" or card_buttons(self.stage)[1].contains(press.point_px):
            self.finished = True
        elif not self._advice.blocks:
            self._show_card(None)

    def _advance(self, press: Press | None) -> None:
        try:
            content = self._script.send(press)
        except StopIteration:
            self._enter(Position(self._step_number + 1))
            return
        if content != self._content:
            self._content = content
            self._show_card(None)

    def _show_card(self, card: Card | None) -> None:
        """Without a card the step's own scene shows, from its beginning."""
        self._card = card
        if card:
            self._show(card_scene(self.stage, card, self._advice))
        else:
            signs = recording_signs(self.stage, self._content, self._share_of_step())
            self._show(replace(self._content, shapes=signs + self._content.shapes))

    def _show(self, scene: Scene) -> None:
        self.scene, self.scene_id, self._onset_ns = scene, self.scene_id + 1, None

    def _share_of_step(self) -> float:
        step = self.protocol.step[self._step_number]
        if step.duration_s:
            return self._active_ns / (step.duration_s * SECOND_NS)
        return step.share_done(self._content.targets_done)
