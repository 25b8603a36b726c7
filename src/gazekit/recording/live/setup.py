"""`setup.json`: how a session was recorded, and what its participant agreed to."""

from datetime import datetime
from typing import Literal

from gazekit.choices import Toolkit
from gazekit.protocols.protocol import Protocol
from gazekit.protocols.scene import Stage
from gazekit.protocols.step import START, Position
from gazekit.storage import Settings, Stored

SETUP_FILE = "setup.json"

FrontEnd = Literal[Toolkit, "web", "background", "program", "simulated"]


class Consent(Settings):
    text: str
    given_utc: datetime
    how: Literal["asked", "stated"]
    """`stated` is the word of whoever ran the command."""


class Setup(Stored):
    front_end: FrontEnd
    consent: Consent | None
    """None for a simulated participant."""
    stage: Stage
    plan: Protocol | None = None
    """None for background logging, and for a tracker in a user's own program."""
    seed: int = 0
    start: Position = START
    continues: str | None = None
    """The id of the session whose rest this one is."""
    frame_px: tuple[int, int] | None = None
    """The size of frame that a browser has announced. Others are dropped."""
