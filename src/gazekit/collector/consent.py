"""What a participant is asked to agree to, and whether they already have."""

from contextlib import suppress
from datetime import UTC, datetime
from typing import Literal

from gazekit.errors import DamagedFileError, GazekitError
from gazekit.recording.live.setup import SETUP_FILE, Consent, Setup
from gazekit.recording.study import Study

CONSENT_FILE = "consent.txt"
MAX_CONSENT_BYTES = 100_000
DEFAULT_TEXT = (
    "This records video of your face, without sound, and when and where you click, touch or type, in order to learn "
    "where you look. Which keys you press and what you write are never stored.\n\n"
    "The recordings stay on the computer that runs this study. You can pause or stop at any time, and ask for your "
    "recordings and all that was made from them to be deleted."
)
BACKGROUND_TEXT = (
    "\n\nRecording goes on in all your programs until you stop it. What is on your screen is never stored."
)


def consent_text(study: Study, background: bool = False) -> str:
    """The study's own words where it has them."""
    path = study.root / CONSENT_FILE
    if not path.exists():
        return DEFAULT_TEXT + BACKGROUND_TEXT * background
    if path.stat().st_size > MAX_CONSENT_BYTES:
        raise GazekitError(f"{path} is larger than {MAX_CONSENT_BYTES:,} bytes, the limit for a consent text.")
    try:
        text = path.read_text("utf-8-sig").strip()
    except UnicodeDecodeError as error:
        raise GazekitError(f"{path} is not UTF-8 text. Save it with that encoding.") from error
    if not text:
        raise GazekitError(f"{path} is empty. Write the study's consent text into it, or remove it.")
    return text + BACKGROUND_TEXT * background


def consent_now(text: str, how: Literal["asked", "stated"]) -> Consent:
    return Consent(text=text, given_utc=datetime.now(UTC), how=how)


def earlier_consent(study: Study, participant: str, text: str) -> Consent | None:
    """One that this participant gave to these very words. It lives in their sessions, so it goes when those go."""
    for file in sorted((study.recordings / participant).glob(f"[!.]*/[!.]*/{SETUP_FILE}")):
        with suppress(DamagedFileError):
            if (consent := Setup.read(file).consent) and consent.text == text:
                return consent
    return None
