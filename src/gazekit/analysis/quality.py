"""Accuracy, precision and data loss of a block, and the rule by which it or a trial is excluded."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from pydantic import Field

from gazekit.analysis.gaze import SessionGaze
from gazekit.calibration.looks import DotsError
from gazekit.storage import Settings
from gazekit.tracking.fixations import longest_frame_ns


class Exclusion(Settings):
    max_error_deg: float = Field(4, gt=0)
    max_data_loss: float = Field(0.3, ge=0, le=1)

    def __str__(self) -> str:
        return f"accuracy worse than {self.max_error_deg:g}° or data loss above {self.max_data_loss:.0%}"

    def reason_for_loss(self, data_loss: float) -> str:
        """Empty where the loss is allowed."""
        return f"data loss above {self.max_data_loss:.0%}" if data_loss > self.max_data_loss else ""


class Quality(NamedTuple):
    accuracy_deg: float
    """At the checks before, in and after the block: of each dot, when the others have corrected the drift."""
    precision_rms_deg: float
    """From one frame to the next, on those dots."""
    precision_sd_deg: float
    check_dots: int
    expected_error_deg: float
    """The model's own median, which stands in for the accuracy where there is no check. Where none of the session's
    dots was looked at, it is at least the error at those."""
    data_loss: float
    """The share of the block's time that has no gaze, lost frames included."""

    @property
    def error_deg(self) -> float:
        return self.expected_error_deg if np.isnan(self.accuracy_deg) else self.accuracy_deg

    def reason_to_exclude(self, rule: Exclusion) -> str:
        if reason := rule.reason_for_loss(self.data_loss):
            return reason
        what = "expected error" if np.isnan(self.accuracy_deg) else "accuracy"
        return f"{what} worse than {rule.max_error_deg:g}°" if self.error_deg > rule.max_error_deg else ""


def data_loss(gaze: SessionGaze, spans_ns: Sequence[tuple[int, int]], period_ns: float) -> float:
    """A frame counts until the next one, so a camera that is only slow loses nothing."""
    times_ns = gaze.frames["time_ns"].to_numpy(float)
    steps_ns = np.diff(times_ns, append=times_ns[-1] + period_ns)
    seen_ns = np.minimum(steps_ns, longest_frame_ns(period_ns)) * gaze.frames["x_px"].notna().to_numpy()
    last = (np.searchsorted(times_ns, spans_ns, "right") - 1).clip(0)
    seen_until_ns = (np.cumsum(seen_ns) - seen_ns)[last] + np.clip(spans_ns - times_ns[last], 0, seen_ns[last])
    return float(np.clip(1 - np.diff(seen_until_ns).sum() / max(np.diff(spans_ns).sum(), 1), 0, 1))


def quality_of(gaze: SessionGaze, spans_ns: Sequence[tuple[int, int]], period_ns: float) -> Quality:
    """`spans_ns` are the block's trials."""
    assert gaze.session.device is not None
    drift, screen = gaze.model.drift, gaze.session.device.screen_geometry()
    checks = [number for number, dots in enumerate(drift.rounds) if dots[0].is_check]
    first, last = np.searchsorted([drift.rounds[n][0].time_ns for n in checks], [spans_ns[0][0], spans_ns[-1][1]])
    numbers = checks[max(first - 1, 0) : last + 1]
    errors = [error for number in numbers for error in drift.errors(number, screen)]
    steps_deg, scatters_deg = [], []
    for dot in (dot for number in numbers for dot in drift.rounds[number]):
        is_new = np.isin(dot.frame_times_ns, gaze.frames["time_ns"])
        if dot.frames is None or is_new.sum() < 2:
            continue
        angles_deg = np.degrees(drift.at(dot.time_ns).readout(dot.frames[is_new], drift.grouping))
        steps_deg.append(np.sqrt((np.diff(angles_deg, axis=0) ** 2).sum(axis=1).mean()))
        scatters_deg.append(np.sqrt(angles_deg.var(axis=0, ddof=1).sum()))
    during = gaze.frames["time_ns"].between(spans_ns[0][0], spans_ns[-1][1])
    ignored = drift.error_if_ignored(screen)
    return Quality(
        accuracy.deg if (accuracy := DotsError.mean_of(errors)) else np.nan,
        float(np.median(steps_deg)) if steps_deg else np.nan,
        float(np.median(scatters_deg)) if scatters_deg else np.nan,
        len(errors),
        np.fmax(gaze.frames["error_deg"][during].dropna().median(), ignored.deg if ignored else np.nan),
        data_loss(gaze, spans_ns, period_ns),
    )
