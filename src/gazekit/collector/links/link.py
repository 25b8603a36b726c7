"""A link, and the terms on which it records."""

from datetime import UTC, datetime
from urllib.parse import urlsplit

from pydantic import AwareDatetime, Field, PositiveFloat, PositiveInt, field_validator

from gazekit.choices import Kind
from gazekit.collector.state import new_token
from gazekit.errors import GazekitError
from gazekit.protocols.protocol import Protocol
from gazekit.recording.names import checked_name
from gazekit.storage import Settings, Stored

WITHDRAWN, REVOKED = "You have withdrawn.", "This link has been revoked."


class Terms(Settings):
    """What is asked of each participant, and what they are allowed."""

    expires_utc: AwareDatetime
    minutes: PositiveFloat
    megabytes: PositiveFloat
    """This and `minutes` are for all of the participant's sessions together."""
    devices: tuple[Kind, ...] = ()
    """None means any one."""
    days: int = Field(1, ge=1, le=366)
    protocol: Protocol | None = None
    """None leaves it to the server."""
    completion_url: str | None = None
    """`{id}` in it stands for the id with which the participant came, or else for their name."""

    @field_validator("completion_url")
    @classmethod
    def _is_a_web_address(cls, url: str | None) -> str | None:
        if url is not None and not (urlsplit(url).scheme in ("http", "https") and urlsplit(url).hostname):
            raise ValueError("it must begin with https://")
        return url


class Link(Stored):
    token: str = Field(default_factory=new_token)
    participant: str | None
    """None for an open link, which gives each who comes a link of their own."""
    terms: Terms
    places: PositiveInt | None = None
    """For an open link: how many may record."""
    is_recruited: bool = False
    """It was given by an open link."""
    may_withdraw: bool = True
    is_revoked: bool = False
    is_withdrawn: bool = False
    """Its participant is being forgotten."""

    @field_validator("participant")
    @classmethod
    def _can_be_a_folder(cls, name: str | None) -> str | None:
        try:
            return name if name is None else checked_name("participant", name)
        except GazekitError as error:
            raise ValueError(error) from error

    @property
    def is_expired(self) -> bool:
        return datetime.now(UTC) > self.terms.expires_utc

    @property
    def why_closed(self) -> str | None:
        if self.is_withdrawn:
            return WITHDRAWN
        return REVOKED if self.is_revoked else None
