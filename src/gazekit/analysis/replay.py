"""A page that plays the gaze of any one trial over its stimulus."""

from pathlib import Path
from typing import Any

import numpy as np

from gazekit.analysis.findings import Findings
from gazekit.analysis.report_pictures import view_of
from gazekit.protocols.scene import INK, Box
from gazekit.reports.templates import template
from gazekit.storage import digest

REPLAY_FILE = "replay.html"
MAX_FRAMES = 500_000
"""Trials beyond these are left out, so that a browser opens the page at once."""


class Replay:
    def __init__(self) -> None:
        self._trials: list[dict[str, Any]] = []
        self._stimuli: dict[str, dict[str, Any]] = {}
        self._frames = self._left_out = 0

    def add(self, findings: Findings) -> None:
        gaze, fixations = findings.tables["gaze"], findings.tables["fixations"]
        places = ["stimulus_x_px", "stimulus_y_px"]
        reasons = findings.tables["trials"]["reason"].tolist()
        session = f"{findings.session} (excluded)" if all(reasons) else str(findings.session)
        for trial, reason in zip(findings.trials, reasons, strict=True):
            if self._frames > MAX_FRAMES:
                self._left_out += 1
                continue
            stimulus, span_s = trial.stimulus, np.array([trial.onset_ns, trial.offset_ns]) / 1e9
            frames = gaze.iloc[slice(*gaze["time_s"].searchsorted(span_s))][["trial_time_s", *places]]
            found = fixations.iloc[slice(*fixations["onset_s"].searchsorted(span_s))]
            self._frames += len(frames)
            self._stimuli[key := digest(stimulus.key, stimulus.areas)] = stimulus.model_dump() | {
                "texts": [vars(text) for text in stimulus.texts(Box(0, 0, *stimulus.size_px), INK)],
                "view": vars(view_of(stimulus)),
            }
            self._trials.append(
                {
                    "session": session,
                    "title": f"{trial.number}. {stimulus.name}" + (" (excluded)" if reason else ""),
                    "reason": reason,
                    "stimulus": key,
                    "ms": round(1000 * np.ptp(span_s)),
                    "gaze": _whole(frames, [1000, 1, 1]),
                    "fixations": _whole(found[["trial_time_s", *places, "duration_s"]], [1000, 1, 1, 1000]),
                }
            )

    def write(self, folder: Path) -> None:
        data = {"trials": self._trials, "stimuli": self._stimuli}
        page = template("gazekit.analysis", REPLAY_FILE).render(data=data, left_out=self._left_out)
        (folder / REPLAY_FILE).write_text(page, "utf-8")


def _whole(table: Any, units: list[int]) -> list[list[int]]:
    return list((table.dropna().to_numpy(float) * units).round().astype(int).tolist())
