"""Makes, lists and revokes a study's links."""

from collections.abc import Sequence
from itertools import count, islice
from pathlib import Path
from urllib.parse import urlsplit

import segno

from gazekit.collector.links.link import Link, Terms
from gazekit.collector.links.store import LinkStore
from gazekit.errors import GazekitError, unknown
from gazekit.recording.names import checked_name, name_key
from gazekit.recording.study import Study
from gazekit.reports.csv_file import write_csv
from gazekit.reports.templates import template
from gazekit.storage import write_whole

LOCAL_ADDRESS = "http://127.0.0.1:8765/"
OPEN = "open"
"""Stands for the open link where a participant is named."""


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
    study: Study, participants: Sequence[str], terms: Terms, places: int | None = None, more: int = 0
) -> list[Link]:
    """With `places`, the open link too. Whoever has a link that works keeps it, on the new terms.

    `more` are named p01, p02 and so on, past those who have a link or a recording.
    """
    store, names, made = LinkStore(study), [checked_name("participant", name) for name in participants], []
    if OPEN in map(name_key, names):
        raise GazekitError(f"For the open link, pass --open. A participant can't be called {OPEN}.")
    with store.changing():
        known = {name_key(name): name for name in _known(study)}
        spelled: list[str | None] = [*dict.fromkeys(known.setdefault(name_key(name), name) for name in names)]
        spelled += islice((name for n in count(1) if (name := f"p{n:02d}") not in known), more)
        working: dict[str | None, list[Link]] = {}
        for link in store.all():
            if link.is_withdrawn and link.participant in spelled:  # the next server would forget what they record now
                raise GazekitError(f"{link.participant} has withdrawn. First run: gazekit forget {link.participant}")
            if not link.is_revoked:
                working.setdefault(link.participant, []).append(link)
        for participant in [None] * bool(places) + spelled:
            links = working.get(participant) or [Link(participant=participant, terms=terms)]
            changes = {"terms": terms, "places": None if participant else places}
            own, *_ = [store.save(link.model_copy(update=changes)) for link in links]
            made.append(own)
    return made


def revoke(study: Study, names: Sequence[str]) -> None:
    """Their recordings stay. Revoking the open link leaves those who have joined their own."""
    store = LinkStore(study)
    with store.changing():
        links = {name: store.of(None if name_key(name) == OPEN else name) for name in names}
        for name in (name for name in names if not links[name]):
            raise unknown("link", name, {link.participant or OPEN for link in store.all()})
        for link in (link for theirs in links.values() for link in theirs):
            store.save(link.model_copy(update={"is_revoked": True}))


def url_of(link: Link, address: str) -> str:
    return f"{address}{link.token}/"


def write_sheets(links: Sequence[Link], address: str, folder: Path) -> None:
    """`links.html` has the personal links' QR codes to print, and `links.csv` all addresses, as for a mail merge."""
    urls = [url_of(link, address) for link in links]
    cards = [(link, url, segno.make_qr(url).svg_data_uri()) for link, url in zip(links, urls, strict=True)]
    page = template("gazekit.collector.links", "sheet.html").render(
        cards=[card for card in cards if card[0].participant]
    )
    write_whole(folder / "links.html", page.encode())
    rows = ([link.participant or OPEN, url, f"{link.terms.expires_utc:%Y-%m-%d %H:%M}"] for link, url, _ in cards)
    write_csv(folder / "links.csv", ["participant", "url", "expires_utc"], rows)


def _known(study: Study) -> list[str]:
    return [*study.participant_names(), *(link.participant for link in LinkStore(study).all() if link.participant)]
