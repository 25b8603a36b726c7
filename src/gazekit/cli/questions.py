"""What is asked before recording. Without a terminal each question has a safe answer, or a message."""

import logging
from typing import TYPE_CHECKING

import typer

from gazekit.cli.console import interactive, out
from gazekit.errors import GazekitError

if TYPE_CHECKING:
    from gazekit.recording.live.setup import Consent
    from gazekit.recording.study import Study

FIRST_PARTICIPANT = "p01"
_log = logging.getLogger(__name__)


def participant_name(study: "Study", name: str | None, new: bool = False) -> str:
    known = study.participant_names()
    return _settle("participant", name if name is not None or known else FIRST_PARTICIPANT, known, new)


def device_name(study: "Study", name: str | None, new: bool = False) -> str:
    """The first device of a study is called after its kind unless it is named."""
    from gazekit.display.screens import find_monitor

    known = study.device_names()
    return _settle("device", name if name is not None or known else find_monitor().likely_kind, known, new)


def ask_consent(study: "Study", participant: str, stated: bool, background: bool = False) -> "Consent":
    from gazekit.collector.consent import consent_now, consent_text, earlier_consent

    text = consent_text(study, background)
    if stated:
        return consent_now(text, "stated")
    if earlier := earlier_consent(study, participant, text):
        return earlier
    if not interactive():
        raise GazekitError(
            f"{participant} has not agreed to be recorded. Run this in a terminal, or pass --consent once they have."
        )
    out.print(f"\nConsent of {participant}\n\n{text}\n", soft_wrap=False)
    if not typer.confirm(f"Do you, {participant}, agree?"):
        raise GazekitError("Without consent nothing is recorded.")
    return consent_now(text, "asked")


def _settle(what: str, name: str | None, known: list[str], new: bool) -> str:
    """A known name in its known spelling, or a new one that is meant."""
    from gazekit.collector.naming import known_spelling, probably_meant
    from gazekit.recording.names import checked_name
    from gazekit.recording.study import choose

    if name is None or known_spelling(what, name, known):
        return choose(what, name, known)
    name = checked_name(what, name)
    if not new and (meant := probably_meant(name, known)):
        if not interactive():
            raise GazekitError(f"Unknown {what} '{name}'. Did you mean '{meant}'? If it is a new one, pass --new.")
        if typer.confirm(f"There is no {what} '{name}'. Did you mean '{meant}'?", default=True):
            return meant
    _log.info("New %s: %s%s", what, name, f" (beside {', '.join(known)})" if known else "")
    return name
