"""Makes, lists and revokes a study's links."""

import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from itertools import count, islice
from typing import Any
from urllib.parse import urlsplit

from gazekit.collector.links.link import Link, Terms
from gazekit.collector.links.sheets import OPEN
from gazekit.collector.links.store import LinkStore
from gazekit.errors import GazekitError, unknown
from gazekit.recording.names import checked_name, name_key
from gazekit.recording.study import Study
from gazekit.recording.tombstones import is_name_retired
from gazekit.storage import validated

USUAL_DAYS, USUAL_MINUTES, USUAL_MEGABYTES, USUAL_PLACES = 30, 120, 2000, 200
_LIMITS = ("expires_utc", "minutes", "megabytes")


def checked_address(url: str) -> str:
    """With a slash at its end."""
    try:
        parts = urlsplit(url.strip())
        is_local = parts.hostname in ("localhost", "127.0.0.1", "::1") and parts.scheme == "http"
        is_plain = parts.port != 0 and not (parts.query or parts.fragment or parts.username or set(url) & set("{} "))
    except ValueError:
        is_plain = False
    if not is_plain or not parts.hostname or not (parts.scheme == "https" or is_local):
        raise GazekitError(
            f"{url!r} can't be the --public-url. Give one such as https://gaze.example.org/, since a page gets the "
            "camera only over HTTPS."
        )
    return parts.geturl().rstrip("/") + "/"


def invite(
    study: Study,
    participants: Sequence[str],
    terms: Terms | Mapping[str, Any],
    *,
    more: int = 0,
    is_open: bool = False,
    places: int | None = None,
) -> list[Link]:
    """`terms` may have only some fields. Whoever has a link keeps its address, and its other terms.

    `more` are numbered past everybody who is or was in the study. With `is_open`, the open link comes first.
    """
    store, names = LinkStore(study), [checked_name("participant", name) for name in participants]
    if OPEN in map(name_key, names):
        raise GazekitError(f"For the open link, pass --open. A participant can't be called {OPEN}.")
    named, expires_utc = dict(terms), datetime.now(UTC) + timedelta(USUAL_DAYS)
    usual = _changed(Terms(expires_utc=expires_utc, minutes=USUAL_MINUTES, megabytes=USUAL_MEGABYTES), named)
    with store.changing():
        stored: dict[str | None, list[Link]] = {}
        for link in store.all():
            stored.setdefault(link.participant, []).append(link)
        known = {name_key(name): name for name in [*study.participant_names(), *filter(None, stored)]}
        whom: list[str | None] = [None] if is_open else []
        whom += dict.fromkeys(known.setdefault(name_key(name), name) for name in names)
        whom += islice(_unused_names(study, list(known)), more)
        invited = [_invited(each, stored.get(each, []), usual, named, places) for each in whom]
        joined = [link for links in stored.values() for link in links if is_open and link.is_recruited]
        following = [
            _following(study, link, named) for link in joined if not link.why_closed and link.participant not in whom
        ]
        for link in [*following, *(link for links in invited for link in links)]:
            store.save(link)
    return [links[0] for links in invited]


def _invited(
    participant: str | None, links: list[Link], usual: Terms, named: Mapping[str, Any], places: int | None
) -> list[Link]:
    """Their links that work, on the new terms. In place of a revoked one, they get another address."""
    if any(link.is_withdrawn for link in links):  # the next server would forget what they record now
        raise GazekitError(f"{participant} has withdrawn. First run: gazekit forget {participant}")
    working = [link for link in links if not link.is_revoked]
    if not links:
        working = [Link(participant=participant, terms=usual)]
    elif not working:
        last = max(links, key=lambda link: link.terms.expires_utc)
        terms = last.terms.model_copy(update={"expires_utc": usual.expires_utc})
        working = [Link(participant=participant, terms=terms, places=last.places, is_recruited=last.is_recruited)]
    terms = _changed(working[0].terms, named)
    if "days" in named:
        _require_time(terms)
    places = None if participant else places or working[0].places or USUAL_PLACES
    return [link.model_copy(update={"terms": terms, "places": places}) for link in working]


def _following(study: Study, link: Link, named: Mapping[str, Any]) -> Link:
    """That of someone who has joined by the open link. Once they have begun, nothing is asked or taken from them."""
    assert link.participant is not None
    if study.has_sessions(link.participant):
        raised = {key: max(named[key], getattr(link.terms, key)) for key in _LIMITS if key in named}
        named = raised | {key: value for key, value in named.items() if key == "completion_url"}
    return link.model_copy(update={"terms": _changed(link.terms, named)})


def _changed(terms: Terms, named: Mapping[str, Any]) -> Terms:
    return validated(Terms, dict(terms) | dict(named), "invite")


def _require_time(terms: Terms) -> None:
    left_days = round((terms.expires_utc - datetime.now(UTC)) / timedelta(1), 2)
    if terms.days > max(left_days, 1):
        raise GazekitError(
            f"Links that expire in {max(left_days, 0):g} days can't last for {terms.days}. Pass a larger --expires."
        )


def _unused_names(study: Study, known: list[str]) -> Iterator[str]:
    """A number is never given twice, or an older export and a newer one would have two people under one name."""
    last = max((int(name[1:]) for name in known if re.fullmatch("p[0-9]{1,6}", name)), default=0)
    return (name for number in count(last + 1) if not is_name_retired(study, name := f"p{number:02d}"))


def pseudonym_of(study: Study, outside_id: str) -> str:
    store = LinkStore(study)
    if not store.all():
        raise GazekitError(f"{study.root} has no links on this computer. Name the study with --study.")
    if not store.of(pseudonym := store.pseudonym(outside_id)):
        raise GazekitError("Nobody with that id has joined, or they have withdrawn.")
    return pseudonym


def revoke(study: Study, names: Sequence[str]) -> None:
    """Their recordings stay. Revoking the open link leaves those who have joined their own."""
    store = LinkStore(study)
    whom = {name: None if name_key(name) == OPEN else name for name in names}
    for name in (name for name, participant in whom.items() if not store.of(participant)):
        raise unknown("link", name, {link.participant or OPEN for link in store.all()})
    with store.changing():
        for link in [link for participant in whom.values() for link in store.of(participant)]:
            store.save(link.model_copy(update={"is_revoked": True}))
