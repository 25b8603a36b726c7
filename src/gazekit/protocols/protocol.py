"""Protocols as lists of steps: the built-in ones, and a user's own TOML file."""

from pathlib import Path
from typing import Annotated

from pydantic import BeforeValidator, Field, SerializeAsAny

from gazekit.errors import GazekitError, unknown
from gazekit.protocols.scene import Placement
from gazekit.protocols.step import Position, Step, of_its_kind
from gazekit.protocols.steps.activity import Activity
from gazekit.protocols.steps.circles import Circles
from gazekit.protocols.steps.holds import Holds
from gazekit.protocols.steps.trials import Trials
from gazekit.registries import STEPS
from gazekit.storage import Settings, validated
from gazekit.toml_file import read_toml

BACKGROUND = "background"
"""Not a list of steps: the person uses their own programs."""
MAX_DONE = 10**6
"""More targets, or seconds, than any step has."""


class Protocol(Settings):
    name: str = Field(max_length=80)
    step: tuple[Annotated[SerializeAsAny[Step], BeforeValidator(of_its_kind)], ...] = Field(
        min_length=1, max_length=100
    )
    brief: bool = False
    """No screen comes before a step, or after the last."""

    def has(self, position: Position, trial: Placement | None = None) -> bool:
        """Whether that is a place in one of its steps, which can show this trial."""
        if not (0 <= position.step < len(self.step) and 0 <= position.done <= MAX_DONE):
            return False
        step = self.step[position.step]
        return trial is None or (isinstance(step, Trials) and 0 <= trial.number < len(step.loaded))

    def own_texts(self) -> list[str]:
        """What its author has written for the participant to read."""
        stimuli = (stimulus for step in self.step if isinstance(step, Trials) for stimulus in step.loaded)
        return [step.instructions for step in self.step if step.instructions] + [
            " ".join(stimulus.lines) for stimulus in stimuli if stimulus.lines
        ]

    def share_done(self, position: Position) -> float:
        if position.step >= len(self.step):
            return 1
        step = self.step[position.step]
        share = position.done / step.duration_s if step.duration_s else step.share_done(position.done)
        return (position.step + min(share, 1)) / len(self.step)


FIVE_DOTS = Protocol(name="five-dots", step=(Holds(targets=5, hold_s=0.3),), brief=True)
"""Corrects a model for the light and posture of the moment."""


BUILT_IN = {
    protocol.name: protocol
    for protocol in (
        Protocol(name="explicit", step=(Circles(),)),
        Protocol(name="one-point", step=(Circles(targets=1),)),
        Protocol(name="validation", step=(Holds(),)),
        Protocol(name="implicit", step=(Activity(),)),
        Protocol(
            name="paper",
            step=(Circles(targets=200, head_prompt_every=20), Activity(), Circles(targets=100, head_prompt_every=20)),
        ),
    )
}


def load_protocol(name_or_file: str | Path) -> Protocol:
    """A file's protocol is called by its `name` key, or else after the file."""
    if name_or_file in BUILT_IN:
        return BUILT_IN[str(name_or_file)]
    if name_or_file == BACKGROUND:
        raise GazekitError("A browser can't see other programs. Run: gazekit collect --protocol background")
    path = Path(name_or_file)
    if not path.is_file() and path.suffix != ".toml":
        raise unknown("protocol", str(name_or_file), [*BUILT_IN, BACKGROUND], "Or give the path of a TOML file.")
    protocol = validated(Protocol, {"name": path.stem} | read_toml(path), path)
    try:
        for step in protocol.step:
            STEPS.checked(step.kind)
    except GazekitError as error:
        raise GazekitError(f"{path}: {error}") from error
    return protocol
