"""Images or texts, one after another, each after a fixation cross."""

import random
from typing import Literal

from pydantic import Field

from gazekit.errors import GazekitError
from gazekit.protocols.cards import TOP_BAR_EM, is_dark
from gazekit.protocols.scene import INK, PAPER, WHITE, Box, Picture, Placement, Scene, Script, Stage
from gazekit.protocols.step import Step
from gazekit.protocols.stimulus import LETTER_PX, Stimulus
from gazekit.protocols.targets import seconds_to_ns, wait

MAX_SECONDS, MAX_TRIALS = 3600, 5000
MAX_LETTER_EM = 1.6


class Trials(Step):
    kind: Literal["trials"] = "trials"
    stimuli: str = Field(min_length=1)
    """A folder or a CSV file, from where the protocol's file is."""
    block: str | None = Field(None, min_length=1, max_length=80)
    seconds: float | None = Field(None, ge=0.1, le=MAX_SECONDS)
    until_press: bool = False
    """A press ends a trial early. One that has no seconds always waits for it."""
    cross_s: float = Field(1, ge=0, le=30)
    shuffle: bool = False
    background: str = Field(PAPER, pattern=r"^#[0-9a-fA-F]{6}$")
    loaded: tuple[Stimulus, ...] = ()
    """What `stimuli` held when the protocol was read."""

    def share_done(self, targets_done: int) -> float:
        return targets_done / max(len(self.loaded), 1)

    def introduction(self, stage: Stage) -> tuple[str, str]:
        press = "Tap" if stage.handheld else "Press OK" if stage.kind == "tv" else "Click or press a key"
        waits = self.until_press or any(not (each.seconds or self.seconds) for each in self.loaded)
        words = "Look at the cross, and then freely at what follows." if self.cross_s else "Look freely at each one."
        return "Look and see", words + f" {press} to go on." * waits

    def script(self, stage: Stage, rng: random.Random, done: int) -> Script:
        if not self.loaded:
            raise GazekitError(f"The stimuli of {self.stimuli} are not loaded. Pass the protocol as its file's path.")
        numbers = rng.sample(range(len(self.loaded)), len(self.loaded)) if self.shuffle else range(len(self.loaded))
        ink = WHITE if is_dark(self.background) else INK
        for place, number in list(enumerate(numbers))[done:]:
            if self.cross_s:
                duration_ns = seconds_to_ns(self.cross_s)
                yield from wait(Scene(_cross(stage, ink), self.background, duration_ns, "viewing", targets_done=place))
            stimulus = self.loaded[number]
            box, seconds = _fitted(stage, stimulus), stimulus.seconds or self.seconds
            scene = Scene(
                (Picture(box, stimulus.file),) if stimulus.file else tuple(stimulus.texts(box, ink)),
                self.background,
                seconds_to_ns(seconds) if seconds else None,
                "viewing",
                targets_done=place,
                trial=Placement(number, (box.x, box.y), (box.width, box.height)),
            )
            while (press := (yield scene)) and (press.kind == "text" or (seconds and not self.until_press)):
                pass


def _cross(stage: Stage, ink: str) -> tuple[Box, ...]:
    long, short = 2 * stage.em, 0.2 * stage.em
    return tuple(
        Box((stage.width - w) / 2, (stage.height - h) / 2, w, h, ink) for w, h in ((long, short), (short, long))
    )


def _fitted(stage: Stage, stimulus: Stimulus) -> Box:
    """Centred, and as large as there is room for, since a webcam tells only distant parts apart."""
    (width, height), margin = stimulus.size_px, TOP_BAR_EM * stage.em
    scale = min(stage.width / width, (stage.height - 2 * margin) / height)
    scale = scale if stimulus.file else min(scale, MAX_LETTER_EM * stage.em / LETTER_PX)
    width, height = max(1, round(width * scale)), max(1, round(height * scale))
    return Box((stage.width - width) // 2, (stage.height - height) // 2, width, height)


STEP = Trials
