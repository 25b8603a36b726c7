"""Whether a file's frames are mirror images, as far as anything is known of that very file."""

from contextlib import suppress
from pathlib import Path

from gazekit.dataset.manifest import MANIFEST_FILE, Manifest
from gazekit.errors import GazekitError
from gazekit.recording.devices.files import read_device
from gazekit.recording.session import DEVICE_FILE, Session
from gazekit.runs.run import Run


def of_session(run: Run, session: Session) -> bool | None:
    """What the build found, for the run or since."""
    for participant in run.info.participants.values():
        if session.info.id in participant.mirrored:
            return participant.mirrored[session.info.id]
    with suppress(GazekitError, IndexError):
        built = Manifest.read(session.folder.parents[3] / "dataset" / MANIFEST_FILE).sessions
        return next((each.flipped for each in built if each.id == session.info.id), None)
    return None


def of_images(run: Run, folder: Path, hashes: set[str]) -> bool | None:
    """From the session in which the run saw a picture with such a hash, or else from a `device.toml` that says."""
    known = run.info.participants.values()
    found = {
        participant.mirrored[session]
        for participant in known
        for session, pictures in participant.pictures.items()
        if session in participant.mirrored and not hashes.isdisjoint(pictures)
    }
    if len(found) == 1:
        return found.pop()
    with suppress(GazekitError):
        camera = read_device(folder / DEVICE_FILE).camera
        was_wrong = any(mended != camera.mirrored for each in known for mended in each.mended_mirrors.values())
        return camera.mirrored if "mirrored" in camera.model_fields_set and not was_wrong else None
    return None
