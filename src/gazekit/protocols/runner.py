"""A protocol as a pure state machine: presses, advice and the time go in, and a scene comes out."""

import random
from dataclasses import replace

from gazekit.protocols.card_input import SETTLE_NS, Arrival, CardInput
from gazekit.protocols.cards import (
    CONFIRMATION,
    Advice,
    Card,
    card_scene,
    farewell_scene,
    pause_button,
    recording_signs,
)
from gazekit.protocols.protocol import Protocol
from gazekit.protocols.scene import SECOND_NS, Press, Scene, Stage, Verdict
from gazekit.protocols.step import START, Position

READY = Advice("Ready", good=True)
TYPING_NS = 700_000_000
"""A key this soon after a letter belongs to some text, and not to a target."""
_PAUSED = Card("Paused", "Nothing is being recorded. Take a break for as long as you like.")
_INTERRUPTED = Card("One moment", "Recording has paused, and will go on by itself.", resumes_by_itself=True)
_LOOKING = Card("Get ready", "The dots begin as soon as the camera sees your face.", resumes_by_itself=True)


class Runner:
    """The front end draws `scene` whenever `scene_id` changes, and reports with `shown` when it really appeared."""

    def __init__(
        self, protocol: Protocol, stage: Stage, seed: int, start: Position = START, last_scene_id: int = 0
    ) -> None:
        self.protocol, self.stage, self.seed = protocol, stage, seed
        self.scene, self.scene_id = Scene(()), last_scene_id
        self.finished = False
        self.lag_ns = 0
        """How long a scene takes to reach a distant front end. A scene without a target is cut short by this."""
        self.advice = READY
        self._onset_ns: int | None = None
        self._last_tick_ns = self._active_ns = 0
        self._typed_ns = -TYPING_NS
        self._heeded_ns = -SETTLE_NS
        """When a press last changed the scene. The second half of a double tap must not end the trial that follows."""
        self._last_press: Press | None = None
        self._has_recorded = last_scene_id > 0
        self._has_shown_content = self._has_recorded
        self._card: Card | None = None
        self._card_input = CardInput(stage, "first")
        self._confirmation: CardInput | None = None
        """While the question whether to finish stands in the card's place."""
        self._content = self.scene
        self.go_to(start)

    @property
    def completed(self) -> bool:
        """Whether every step has been gone through."""
        return self._step_number >= len(self.protocol.step)

    @property
    def position(self) -> Position:
        if self.completed:
            return Position(self._step_number)
        if self.protocol.step[self._step_number].duration_s:
            return Position(self._step_number, self._active_ns // SECOND_NS)
        return Position(self._step_number, self._content.targets_done)

    @property
    def is_paused(self) -> bool:
        return self._card in (_PAUSED, _INTERRUPTED)

    @property
    def share_done(self) -> float:
        return self.protocol.share_done(self.position)

    @property
    def expires_ns(self) -> int | None:
        """After this time a tick ends the scene."""
        if self._onset_ns is None or self.scene.duration_ns is None:
            return None
        is_wait = self.scene.source in ("explicit", "viewing") and self.scene.target is None
        return self._onset_ns + self.scene.duration_ns - self.lag_ns * is_wait

    def shown(self, scene_id: int, time_ns: int) -> None:
        if scene_id == self.scene_id and self._onset_ns is None:
            self._onset_ns = time_ns
            self._has_shown_content |= self._card is None
            if self._card and (waiting := self._confirmation or self._card_input).shown_ns is None:
                waiting.shown_ns = time_ns

    def is_event(self, press: Press) -> bool:
        """Whether it could tell where the person looks. A pause does not, nor typing or tapping that runs on."""
        if self.scene.trial and press.time_ns - self._heeded_ns < SETTLE_NS:
            return False
        is_typing = press.key == "other" and not press.point_px and press.time_ns - self._typed_ns < TYPING_NS
        return press.kind != "text" and not self._pauses(press) and not (is_typing and self.scene.source == "explicit")

    def press(self, press: Press) -> None:
        if self.completed or self.finished:
            return
        scene_id = self.scene_id
        if self._card:
            self._press_card(self._card, press)
        elif self._pauses(press):
            self._show_card(_PAUSED, "expected")
        elif self.scene.source == "implicit":  # quick typing runs ahead of the screen
            self._advance(press)
        elif self._onset_ns is not None and press.time_ns >= self._onset_ns and (press.text or self.is_event(press)):
            self._advance(replace(press, time_ns=press.time_ns - self._onset_ns))
        if self.scene_id != scene_id:
            self._heeded_ns = press.time_ns
        self._last_press, self._typed_ns = press, press.time_ns if press.text.strip() else self._typed_ns

    def tick(self, now_ns: int) -> None:
        passed_ns, self._last_tick_ns = now_ns - self._last_tick_ns, now_ns
        if self._card or self.finished:
            return
        self._active_ns += max(0, min(passed_ns, 2 * SECOND_NS))  # nobody plays through a lost connection
        expired = self.expires_ns is not None and now_ns > self.expires_ns
        if self.completed:
            self.finished = self.finished or expired
        elif self.protocol.step[self._step_number].duration_s and self._share_of_step() >= 1:
            self.go_to(Position(self._step_number + 1))
        elif expired:
            self._advance(None)

    def answer(self, verdict: Verdict) -> None:
        """To a scene with a question."""
        self._advance(verdict)

    def advise(self, advice: Advice) -> None:
        if advice == self.advice or self.completed or self.finished:
            return
        self.advice = advice
        if self._card:
            self._show_again(self._card)
        elif advice.blocks:
            self._show_card(_INTERRUPTED if self._has_shown_content else _LOOKING)

    def pause(self) -> None:
        if not self._card and not self.completed:
            self._show_card(_PAUSED)

    def go_to(self, position: Position) -> None:
        """Shows the screen before that step, or goes on to the next if nothing of it is left."""
        self._step_number, self._active_ns = position.step, position.done * SECOND_NS
        if self.completed:
            self._card = None
            self._show(Scene((), duration_ns=1) if self.protocol.brief else farewell_scene(self.stage))
            return
        step = self.protocol.step[position.step]
        if not self._begin_script(position):
            self.go_to(Position(position.step + 1))
            return
        title, text = step.introduction(self.stage)
        if self.protocol.brief and not (self.advice.blocks or self._card):
            self._show_content()
        else:
            self._show_card(Card(title, step.instructions or text, "Continue" if position.done else "Start"))

    def _begin_script(self, position: Position) -> bool:
        """False if nothing of the step is left."""
        rng = random.Random(f"{self.seed}/{position.step}")
        self._script = self.protocol.step[position.step].rest(self.stage, rng, position)
        first = next(self._script, None)
        self._content = first or self._content
        return first is not None

    def _pauses(self, press: Press) -> bool:
        """Some remotes send Backspace for Back. So on a TV it erases only for somebody who types on a keyboard."""
        is_writing = self.scene.typing is not None and self._typed_ns >= 0
        is_back = press.key == "backspace" and self.stage.kind == "tv" and not is_writing
        button = pause_button(self.stage, self.scene)
        is_on_button = button is not None and button.contains(press.point_px)
        return press.kind != "text" and (press.key in ("escape", "back") or is_back or is_on_button)

    def _press_card(self, card: Card, press: Press) -> None:
        asking, waiting = self._confirmation, self._confirmation or self._card_input
        focus = waiting.focus
        choice = waiting.choice(
            replace(press, key="back") if self._pauses(press) and press.key == "backspace" else press
        )
        if choice == "leave" or (
            choice == "action" if asking else choice in ("other", "back") and not self._has_recorded
        ):
            self.finished = True
        elif choice == "action" and not self.advice.blocks:
            self._show_content()
        elif choice in ("other", "back"):
            self._confirmation = None if asking else CardInput(self.stage, "first", focus=1)
            self._card_input = self._card_input.anew() if asking else self._card_input
            self._show_again(card)
        elif waiting.focus != focus:
            self._show_again(card)

    def _advance(self, press: Press | Verdict | None) -> None:
        try:
            content = self._script.send(press)
        except StopIteration:
            self.go_to(Position(self._step_number + 1))
            return
        if content != self._content:
            self._content = content
            self._show_content()

    def _show_card(self, card: Card, arrival: Arrival | None = None) -> None:
        is_pressing = self.scene.source == "implicit"
        usual: Arrival = "unasked" if is_pressing else "expected" if self._has_recorded else "first"
        if self._content.trial:  # it is shown again from its fixation cross
            self._begin_script(self.position)
        self._card, self._confirmation = card, None
        self._card_input = CardInput(self.stage, arrival or usual, self._last_press)
        self._show_again(card)

    def _show_again(self, card: Card) -> None:
        """With the advice, the focus and the question as they are now."""
        if self._confirmation:
            self._show(card_scene(self.stage, CONFIRMATION, self.advice, self._confirmation.focus))
        elif card.resumes_by_itself and not self.advice.blocks:
            self._show_content()
        else:
            self._show(card_scene(self.stage, card, self.advice, self._card_input.focus))

    def _show_content(self) -> None:
        """The step's own scene, from its beginning."""
        self._card, self._has_recorded = None, True
        signs = recording_signs(self.stage, self._content, self._share_of_step())
        self._show(replace(self._content, shapes=signs + self._content.shapes))

    def _show(self, scene: Scene) -> None:
        self.scene, self.scene_id, self._onset_ns = scene, self.scene_id + 1, None

    def _share_of_step(self) -> float:
        step = self.protocol.step[self._step_number]
        if step.duration_s:
            return self._active_ns / (step.duration_s * SECOND_NS)
        return step.share_done(self._content.targets_done)
