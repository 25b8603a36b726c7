"""A study's folder: where things are, and which names it knows."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from gazekit.errors import GazekitError, unknown
from gazekit.ordering import natural_key
from gazekit.recording.devices.descriptions import contradict
from gazekit.recording.devices.device import Device
from gazekit.recording.devices.files import read_device, write_device
from gazekit.recording.imported.sessions import (
    ArraysSession,
    FacesSession,
    StillsSession,
    VideoSession,
    VideoStillsSession,
)
from gazekit.recording.live.session import LiveSession
from gazekit.recording.names import checked_name, name_key
from gazekit.recording.session import DEVICE_FILE, SESSION_FILE, Content, Session, SessionInfo

_READERS: dict[Content, type[Session]] = {
    "live": LiveSession,
    "stills": StillsSession,
    "video": VideoSession,
    "arrays": ArraysSession,
    "video-stills": VideoStillsSession,
    "faces": FacesSession,
}


class Study:
    """A study's folder. Opening one reads and makes nothing."""

    def __init__(self, root: Path | str = "study") -> None:
        self.root = Path(root)
        self.recordings = self.root / "recordings"
        self.devices = self.root / "devices"
        self.runs = self.root / "runs"
        self.experiments = self.root / "experiments"
        self.stimuli = self.root / "stimuli"
        self.cache = self.root / ".cache"

    def session_folder(self, participant: str, device: str, session: str) -> Path:
        """Where a session is or would be. Every name is checked, so the path stays inside the study."""
        names = {"participant": participant, "device": device, "session": session}
        return self.recordings.joinpath(*(checked_name(what, name) for what, name in names.items()))

    def session_folders(self) -> list[Path]:
        """Without those still being staged, whose names start with a dot."""
        return sorted(path.parent for path in self.recordings.glob(f"[!.]*/[!.]*/[!.]*/{SESSION_FILE}"))

    def sessions(self) -> list[Session]:
        return in_order(map(open_session, self.session_folders()))

    def participant_names(self) -> list[str]:
        return sorted({folder.parts[-3] for folder in self.session_folders()}, key=natural_key)

    def device_names(self) -> list[str]:
        """Those that are described, and those of recordings."""
        names = {path.stem for path in self.devices.glob("[!.]*.toml")}
        for folder in self.recordings.glob("[!.]*/[!.]*"):
            if folder.name not in names and any(folder.glob(f"[!.]*/{SESSION_FILE}")):
                names.add(folder.name)
        return sorted(names, key=natural_key)

    def sessions_at(self, participant: str, device: str) -> list[Session]:
        """By start time."""
        files = self.device_file(device, participant).parent.glob(f"[!.]*/{SESSION_FILE}")
        return sorted((open_session(file.parent) for file in files), key=lambda session: session.order)

    def session_ids(self, participant: str) -> list[str]:
        """Of those of their sessions that can be read."""
        ids = []
        for file in (self.recordings / participant).glob(f"[!.]*/[!.]*/{SESSION_FILE}"):
            with suppress(GazekitError):
                ids.append(SessionInfo.read(file).id)
        return ids

    def has_sessions(self, participant: str) -> bool:
        return any((self.recordings / participant).glob(f"[!.]*/[!.]*/{SESSION_FILE}"))

    def users_of(self, device: str) -> list[str]:
        """The participants who have a session on a device of this name, or have described their own."""
        folders = self.recordings.glob(f"[!.]*/{checked_name('device', device)}")
        return sorted((folder.parent.name for folder in folders if any(folder.glob("[!.]*"))), key=natural_key)

    def device_file(self, name: str, participant: str | None = None) -> Path:
        """Of the study's device of that name, or of a participant's own."""
        if participant is None:
            return self.devices / f"{checked_name('device', name)}.toml"
        return self.session_folder(participant, name, "any").with_name(DEVICE_FILE)

    def device(self, name: str, participant: str | None = None) -> Device:
        """As last described: the participant's own device of that name if they have one, or else the study's."""
        if participant and self.device_file(name, participant).is_file():
            return read_device(self.device_file(name, participant))
        if not self.device_file(name).is_file():
            described = [path.stem for path in self.devices.glob("[!.]*.toml")]
            raise unknown("device", name, described, f"To describe it, run: gazekit calibrate --device {name}")
        shared = read_device(self.device_file(name))
        return (participant and self._own_in_first_release(name, participant, shared)) or shared

    def described(self, name: str, participant: str | None = None) -> Device | None:
        """`device`, or None for one that has no description."""
        files = [self.device_file(name), self.device_file(name, participant or None)]
        return self.device(name, participant) if any(map(Path.is_file, files)) else None

    def describe_device(self, name: str, device: Device, participant: str | None = None) -> None:
        write_device(self.device_file(name, participant), device)

    def _own_in_first_release(self, name: str, participant: str, shared: Device) -> Device | None:
        """gazekit 0.1.0 kept one description for a name, which may be that of somebody else's hardware."""
        own = [session for session in self.sessions_at(participant, name) if session.device]
        last = own[-1].device if own and own[-1].info.tool_version == "0.1.0" else None
        if last is None or not contradict(last, shared) or any(session.device == shared for session in own):
            return None
        others = (session for other in self.users_of(name) for session in self.sessions_at(other, name))
        return last if any(session.device == shared for session in others) else None


def open_session(folder: Path) -> Session:
    info = SessionInfo.read(folder / SESSION_FILE)
    return _READERS[info.content](folder.absolute(), info)


def in_order(sessions: Iterable[Session]) -> list[Session]:
    """By participant, then device, then start time."""
    return sorted(sessions, key=lambda s: (natural_key(s.participant), natural_key(s.device_name), s.order))


def choose(what: str, name: str | None, known: Iterable[str], if_unknown: str = "") -> str:
    """The known participant or device of that name, in any letter case, or the only one where none is named."""
    names = list(known)
    if name is None:
        if len(names) == 1:
            return names[0]
        raise GazekitError(f"Name the {what} with --{what}." + (f" Known: {', '.join(names)}." if names else ""))
    matches = [known_name for known_name in names if name_key(known_name) == name_key(name.strip())]
    if not matches:
        raise unknown(what, name, names, if_unknown)
    return name if name in matches else matches[0]
