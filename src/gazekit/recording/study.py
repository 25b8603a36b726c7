"""A study's folder: where things are, and which names it knows."""

from collections.abc import Iterable
from pathlib import Path

from gazekit.errors import GazekitError, unknown
from gazekit.ordering import natural_key
from gazekit.recording.device import Device
from gazekit.recording.device_file import read_device, write_device
from gazekit.recording.imported import ArraysSession, StillsSession, VideoSession
from gazekit.recording.live import LiveSession
from gazekit.recording.names import checked_name
from gazekit.recording.session import SESSION_FILE, Content, Session, SessionInfo

_READERS: dict[Content, type[Session]] = {
    "live": LiveSession,
    "stills": StillsSession,
    "video": VideoSession,
    "arrays": ArraysSession,
}


class Study:
    """A study's folder. Opening one reads and makes nothing."""

    def __init__(self, root: Path | str = "study") -> None:
        self.root = Path(root)
        self.recordings = self.root / "recordings"
        self.devices = self.root / "devices"
        self.runs = self.root / "runs"
        self.cache = self.root / ".cache"

    def session_folder(self, participant: str, device: str, session: str) -> Path:
        """Where a session is or would be. Every name is checked, so the path stays inside the study."""
        names = {"participant": participant, "device": device, "session": session}
        return self.recordings.joinpath(*(checked_name(what, name) for what, name in names.items()))

    def session_folders(self) -> list[Path]:
        """Without those still being staged, whose names start with a dot."""
        return sorted(path.parent for path in self.recordings.glob(f"[!.]*/[!.]*/[!.]*/{SESSION_FILE}"))

    def sessions(self) -> list[Session]:
        """By participant, then device, then start time."""
        sessions = map(open_session, self.session_folders())
        return sorted(sessions, key=lambda s: (natural_key(s.participant), natural_key(s.device_name), s.order))

    def participant_names(self) -> list[str]:
        return sorted({folder.parts[-3] for folder in self.session_folders()}, key=natural_key)

    def device_names(self) -> list[str]:
        """Those that are described, and those of recordings."""
        described = {path.stem for path in self.devices.glob("[!.]*.toml")}
        return sorted(described | {folder.parts[-2] for folder in self.session_folders()}, key=natural_key)

    def device_file(self, name: str) -> Path:
        return self.devices / f"{checked_name('device', name)}.toml"

    def device(self, name: str) -> Device:
        """The device as last described."""
        if not self.device_file(name).is_file():
            described = [path.stem for path in self.devices.glob("[!.]*.toml")]
            raise unknown("device", name, described, f"To describe it, run: gazekit calibrate --device {name}")
        return read_device(self.device_file(name))

    def describe_device(self, name: str, device: Device) -> None:
        write_device(self.device_file(name), device)


def open_session(folder: Path) -> Session:
    info = SessionInfo.read(folder / SESSION_FILE)
    return _READERS[info.content](folder.absolute(), info)


def choose(what: str, name: str | None, known: Iterable[str], if_unknown: str = "") -> str:
    """The known participant or device of that name, in any letter case, or the only one where none is named."""
    names = list(known)
    if name is None:
        if len(names) == 1:
            return names[0]
        raise GazekitError(f"Name the {what} with --{what}." + (f" Known: {', '.join(names)}." if names else ""))
    matches = [known_name for known_name in names if known_name.casefold() == checked_name(what, name).casefold()]
    if not matches:
        raise unknown(what, name, names, if_unknown)
    return name if name in matches else matches[0]
