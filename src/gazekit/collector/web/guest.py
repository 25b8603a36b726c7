"""Whom a token stands for."""

from dataclasses import dataclass

from gazekit.collector.links.link import Link
from gazekit.protocols.protocol import Protocol


@dataclass(frozen=True)
class Guest:
    """A link's participant, or else the one whom the researcher has named for all paired devices."""

    participant: str
    plan: Protocol
    link: Link | None = None
    device_name: str | None = None
    """Where given, pages have no choice of device."""
    consent_stated: bool = False
