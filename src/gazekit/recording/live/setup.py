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


Touch = Literal["none", "also", "only"]
"""Whether a device has a touch screen, and whether that is its only pointer."""


class Hardware(Settings):
    """What tells one device of a link's participant from another. It holds nothing that identifies either."""

    sides_px: tuple[int, int]
    """Of the screen, the shorter first."""
    pixel_ratio: float
    touch: Touch | None = None
    camera_key: str | None = None
    """A hash of the random id that the browser gives this camera, for this site alone."""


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
    hardware: Hardware | None = None
    """For a link that asks for several devices."""
