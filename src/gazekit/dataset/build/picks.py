"""The frame that stands for each event, or the reason why none does."""

from dataclasses import dataclass

from gazekit.dataset.build.session_job import MeasuredSession

MAX_EXTRAS = 3


@dataclass(frozen=True)
class Pick:
    """Frames are given as rows of the session's measurements."""

    row: int | None
    """The sample's frame. Beside a `reason`, the frame that it was found in, if any."""
    reason: str | None = None
    extras: tuple[int, ...] = ()
    weight: float = 1.0


def first_fit(measured: MeasuredSession, event: int) -> Pick:
    """The best candidate that passes quality control. A hold keeps all such frames as extras, its sample's too."""
    if reason := measured.job.candidates[event].reason:
        return Pick(None, reason)
    rows = measured.fit_rows(event).tolist()
    if not rows:
        best = int(measured.rows(event)[0])
        return Pick(best, str(measured.reasons[best]))
    extras = rows if measured.job.events[event].kind == "hold" else rows[1 : 1 + MAX_EXTRAS]
    return Pick(rows[0], extras=tuple(sorted(extras)))
