"""A study's links, a file each. A server reads them on every request, so `gazekit invite` takes effect at once."""

import hashlib
import hmac
import logging
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path

from filelock import FileLock

from gazekit.collector.links.link import WITHDRAWN, Link
from gazekit.collector.state import ensure_study_key, kept_secret, place_key, private_folder, state_folder, study_key
from gazekit.errors import DamagedFileError, GazekitError
from gazekit.ordering import natural_key
from gazekit.recording.names import name_key
from gazekit.recording.study import Study
from gazekit.storage import write_whole

LOCAL_ADDRESS = "http://127.0.0.1:8765/"
UNGUESSABLE_LETTERS = 16
"""Prolific's ids have 24. SONA's are small numbers, which anybody could try."""
MAX_WITHOUT_A_PLACE = 2000
"""So many may join and not record. Made-up ids could otherwise fill the disk."""
FULL = "This study is full. Thank you for your interest."
NO_LONGER_OPEN = "This study's link has expired."
_WITHDRAWN = ".withdrawn"
_log = logging.getLogger(__name__)


class ClosedError(GazekitError):
    """A link does not, or no longer does, allow this."""


class LinkStore:
    def __init__(self, study: Study) -> None:
        self._study = study

    @property
    def folder(self) -> Path:
        """It is looked up each time, since a study may be moved, and another put in its place, while a server runs."""
        return state_folder() / f"links-{study_key(self._study)}"

    def find(self, token: str) -> Link | None:
        return _link_in(self.folder / _file_name(token))

    def why_closed(self, token: str) -> str | None:
        """None for a link that works, and for one that is not known."""
        if (self.folder / _file_name(token)).with_suffix(_WITHDRAWN).exists():
            return WITHDRAWN
        return link.why_closed if (link := self.find(token)) else None

    def all(self) -> list[Link]:
        """The open link first, and then by participant. The first of a participant's is the one that can do most."""
        links = filter(None, map(_link_in, self.folder.glob("[!.]*.json")))
        return sorted(
            links, key=lambda link: (natural_key(link.participant or ""), link.is_revoked, not link.may_withdraw)
        )

    def of(self, participant: str | None) -> list[Link]:
        return [link for link in self.all() if name_key(link.participant or "") == name_key(participant or "")]

    def save(self, link: Link) -> Link:
        link.write(self._own_folder() / _file_name(link.token))
        return link

    def withdraw(self, participant: str) -> None:
        """A mark without a name outlasts each link, so that their other browsers learn to delete what they keep."""
        for link in self.of(participant):
            self.save(link.model_copy(update={"is_withdrawn": True}))
            (self.folder / _file_name(link.token)).with_suffix(_WITHDRAWN).touch()

    def remove(self, participant: str) -> None:
        for link in self.of(participant):
            (self.folder / _file_name(link.token)).unlink(missing_ok=True)

    @contextmanager
    def changing(self) -> Iterator[None]:
        with FileLock(f"{self._own_folder()}.lock"):
            yield

    def pseudonym(self, outside_id: str) -> str:
        """The same for the same id. Without this computer's secret, nobody can tell whose it is."""
        secret = kept_secret("pseudonyms", ensure_study_key(self._study)).encode()
        return (
            "web-" + hmac.new(secret, name_key(outside_id.strip()).encode(errors="replace"), "sha256").hexdigest()[:10]
        )

    def join(self, open_link: Link, outside_id: str, remembers: Callable[[Link], bool]) -> Link:
        """Their own link. Once they have recorded, whoever only guesses their id gets one that can't withdraw them."""
        participant = self.pseudonym(outside_id)
        with self.changing():
            own, *others = self.of(participant) or [self._admit(open_link, participant)]
            if own.is_revoked:
                return own
            if not self._study.has_sessions(participant):
                self.require_place(participant)
                return own
            if len(outside_id) >= UNGUESSABLE_LETTERS or remembers(own):
                return own
            if limited := [link for link in others if not (link.may_withdraw or link.is_revoked)]:
                return limited[0]
            return self.save(Link(participant=participant, terms=own.terms, is_recruited=True, may_withdraw=False))

    def require_place(self, participant: str, beginning: Collection[str] = ()) -> None:
        """A place of the open link is taken by recording, so that a refusal of consent or the camera takes none.

        Those who are `beginning` have no session yet, and hold a place while their page is open.
        """
        taken = {name for name in self._recruited() if name in beginning or self._study.has_sessions(name)}
        open_links = self.of(None)
        if participant not in taken and open_links and len(taken) >= (open_links[0].places or 0):
            raise ClosedError(FULL)

    @property
    def address(self) -> str:
        """Where the study was last served to others, or said to be. Or else where it was served on this computer."""
        files = [self.folder / "address", self._local_address_file]
        return next((path.read_text("utf-8") for path in files if path.exists()), LOCAL_ADDRESS)

    def remember_address(self, url: str) -> None:
        write_whole(self._own_folder() / "address", url.encode())

    def remember_local_address(self, url: str) -> None:
        private_folder()
        write_whole(self._local_address_file, url.encode())

    @property
    def _local_address_file(self) -> Path:
        return state_folder() / f"address-{place_key(self._study.root)}"

    def _own_folder(self) -> Path:
        return private_folder() / f"links-{ensure_study_key(self._study)}"

    def _recruited(self) -> set[str]:
        return {
            link.participant for link in self.all() if link.is_recruited and link.participant and not link.is_revoked
        }

    def _admit(self, open_link: Link, participant: str) -> Link:
        if open_link.is_expired:
            raise ClosedError(NO_LONGER_OPEN)
        self.require_place(participant)
        if len(self._recruited()) >= (open_link.places or 0) + MAX_WITHOUT_A_PLACE:
            raise ClosedError(FULL)
        return self.save(Link(participant=participant, terms=open_link.terms, is_recruited=True))


def _file_name(token: str) -> str:
    return f"{hashlib.sha256(token.encode(errors='replace')).hexdigest()[:32]}.json"


def _link_in(path: Path) -> Link | None:
    try:
        state = path.stat()
    except FileNotFoundError:
        return None
    return _read(path, state.st_mtime_ns, state.st_ino)


@lru_cache(4096)
def _read(path: Path, *version: int) -> Link | None:
    """A link that is not in its token's file would work, and could not be revoked."""
    with suppress(DamagedFileError):
        if _file_name((link := Link.read(path)).token) == path.name:
            return link
    if path.exists():
        _log.warning("%s is damaged, so its link does not work. Remove it, and invite its participant again.", path)
    return None
