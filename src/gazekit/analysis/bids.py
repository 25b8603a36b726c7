"""The gaze, trials and fixations as a BIDS 1.11 data set."""

import gzip
import json
import re
import shutil
import unicodedata
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from gazekit.analysis.export_folder import DESCRIPTIONS, PARTICIPANTS_FILE, NewExport
from gazekit.analysis.findings import Findings
from gazekit.analysis.quality import Exclusion
from gazekit.errors import GazekitError
from gazekit.reports.csv_file import csv_cell
from gazekit.table_file import Row, edit_table, has_other_cells, read_table
from gazekit.tracking.fixations import longest_frame_ns
from gazekit.version import __version__

MAX_SAMPLES = 10_000_000
"""Of one session, whose pauses count too: almost four days at 30 Hz."""
LABEL = "participant_id"
README = """Webcam gaze, exported by gazekit {version}. It holds no picture of anybody.

Each sample is the camera's nearest frame, or n/a. Pixels count from the screen's top left. Each events.json says when a
trial is excluded. participants.tsv has the study's names.
"""
PHYSIO_COLUMNS = {
    "timestamp": {"Description": "Since the first frame", "Units": "ms"},
    "x_coordinate": {"Description": "Gaze, from the screen's left edge", "Units": "pixel"},
    "y_coordinate": {"Description": "Gaze, from the screen's top edge", "Units": "pixel"},
    "distance": {"Description": "From the eyes to the screen", "Units": "mm"},
    "expected_error": {"Description": "The error that the model expects of this sample", "Units": "deg"},
}
EVENT_COLUMNS = {
    "stimulus": "Its name",
    "block": "The name of the trial's block",
    "trial": "Its number, in the order of showing",
    "left_px": "Of the stimulus on the screen",
    "top_px": "Of the stimulus on the screen",
    "width_px": "Of the stimulus on the screen",
    "height_px": "Of the stimulus on the screen",
    "excluded": "Whether the trial was interrupted or has no gaze, or it or its block has {rule}",
}


class BidsExport:
    FILES = (*DESCRIPTIONS, PARTICIPANTS_FILE)

    def __init__(self, export: NewExport, rule: Exclusion) -> None:
        self._export, self._folder, self._rule, self._runs = export, export.folder, rule, Counter[str]()
        self._labels = export.subjects
        self._list_participants()  # so that a table that can't be read is refused before the work

    def add(self, findings: Findings) -> None:
        session, gaze = findings.session, findings.tables["gaze"]
        rate = 1000 / _whole_step_ms(findings.period_ns)
        if (span_s := np.ptp(gaze["time_s"])) * rate > MAX_SAMPLES:
            raise GazekitError(
                f"It spans {span_s / 3600:,.0f} hours, which BIDS would fill with over {MAX_SAMPLES:,} samples. "
                "Export it as CSV."
            )
        subject, task = self._subject(session.participant), _label(session.info.protocol or "") or "gaze"
        stem = f"{subject}/beh/{subject}_task-{task}_acq-{_label(session.device_name) or 'device'}"
        self._runs[stem.casefold()] += 1
        stem, zero_s = f"{stem}_run-{self._runs[stem.casefold()]}", gaze["time_s"].iloc[0]
        (self._folder / stem).parent.mkdir(parents=True, exist_ok=True)
        self._table(f"{stem}_recording-eye1_physio.tsv.gz", _on_a_grid(gaze, rate))
        self._json(f"{stem}_recording-eye1_physio.json", _physio_description(findings, rate))
        self._events(stem, findings, zero_s)
        fixations = findings.tables["fixations"]
        if len(fixations):
            onsets_ms = (1000 * (fixations["onset_s"] - zero_s)).clip(lower=0)
            table = pd.DataFrame({"onset": onsets_ms, "duration": fixations["duration_s"], "trial_type": "fixation"})
            self._table(f"{stem}_recording-eye1_physioevents.tsv.gz", table)
            about = {"Description": "Fixations", "Columns": list(table), "OnsetSource": "timestamp"}
            self._json(f"{stem}_recording-eye1_physioevents.json", about | {"TaskName": task})

    def finish(self, left_out: Mapping[str, str]) -> None:
        made_by = [{"Name": "gazekit", "Version": __version__}]
        about = {"Name": "Webcam gaze", "BIDSVersion": "1.11.0", "DatasetType": "raw", "GeneratedBy": made_by}
        self._json("dataset_description.json", about)
        notices = "".join(f"\n{session} is left out: {reason}\n" for session, reason in left_out.items())
        (self._folder / "README").write_text(README.format(version=__version__) + notices, "utf-8")
        self._list_participants()
        listed = read_table(self._folder / PARTICIPANTS_FILE, [LABEL]).cells[LABEL].tolist()
        self._labels |= {name: label for name, label in self._export.before.subjects.items() if label in listed}
        self._json("participants.json", {"name": {"Description": "The participant's name in the gazekit study"}})

    def _subject(self, participant: str) -> str:
        """Labels have only Latin letters and digits, so two names may come to one. Each keeps its earlier label."""
        known = self._export.before.subjects | self._labels
        if participant in known:
            self._labels[participant] = known[participant]
        else:
            taken, label = {each.casefold() for each in known.values()}, f"sub-{_label(participant) or 'x'}"
            free = (label + f"n{number}" * (number > 1) for number in range(1, len(taken) + 2))
            self._labels[participant] = next(each for each in free if each.casefold() not in taken)
        return self._labels[participant]

    def _list_participants(self) -> None:
        """The last export's table, with a row for each who is new. A row with the researcher's own cells stays."""
        path, earlier = self._folder / PARTICIPANTS_FILE, self._export.out / PARTICIPANTS_FILE
        if earlier.is_file():
            read_table(earlier, [LABEL])
            shutil.copyfile(earlier, path)
        else:
            path.write_text(f"{LABEL}\tname\n")

        def up_to_date(rows: Iterator[Row]) -> Iterator[Row]:
            new = {label: name for name, label in self._labels.items()}
            for row in rows:
                if new.pop(row[LABEL], None) or has_other_cells(row, blank="n/a"):
                    yield row
            for label, name in new.items():
                yield {LABEL: label, "name": name}

        edit_table(path, [LABEL], up_to_date, optional=["name"], blank="n/a")

    def _events(self, stem: str, findings: Findings, zero_s: float) -> None:
        trials, gaze, device = findings.tables["trials"], findings.tables["gaze"], findings.session.device
        assert device is not None
        if len(trials):
            own = {"onset_s": "onset", "duration_s": "duration", "condition": "trial_type", "press_s": "response_time"}
            events = trials.assign(onset_s=trials["onset_s"] - zero_s).rename(columns=own)[
                [*own.values(), *EVENT_COLUMNS]
            ]
            events["stim_file"] = [trial.stimulus.file for trial in findings.trials]
        else:
            events = pd.DataFrame({"onset": [0], "duration": np.ptp(gaze["time_s"]), "trial_type": "recording"})
        distance_mm = gaze["distance_mm"].dropna().median()
        screen = {
            "ScreenDistance": "n/a" if np.isnan(distance_mm) else round(distance_mm / 1000, 3),
            "ScreenSize": [round(side_mm / 1000, 4) for side_mm in device.screen_size_mm],
            "ScreenResolution": device.screen_px,
            "ScreenOrigin": ["top", "left"],
        }
        columns = {
            name: {"Description": words.format(rule=self._rule)}
            for name, words in EVENT_COLUMNS.items()
            if name in events
        }
        self._table(f"{stem}_events.tsv", events)
        self._json(f"{stem}_events.json", {"StimulusPresentation": screen} | columns)

    def _table(self, name: str, table: pd.DataFrame) -> None:
        """A compressed one has no header."""
        for column in table.select_dtypes(exclude=["number", "bool"]):
            table[column] = [_on_one_line(value) for value in table[column]]
        is_packed = name.endswith(".gz")
        text = table.round(4).to_csv(sep="\t", na_rep="n/a", index=False, header=not is_packed, lineterminator="\n")
        (self._folder / name).write_bytes(gzip.compress(text.encode(), 3, mtime=0) if is_packed else text.encode())

    def _json(self, name: str, content: dict[str, Any]) -> None:
        (self._folder / name).write_text(json.dumps(content, indent=2) + "\n")


def _on_one_line(value: object) -> str | None:
    """BIDS has no quoting. The guard against formulas comes last, so that nothing undoes it."""
    return csv_cell(re.sub(r'[\s"]+', " ", value).strip() if isinstance(value, str) else value) or None


def _label(name: str) -> str:
    return re.sub("[^0-9A-Za-z]", "", unicodedata.normalize("NFKD", name))


def _whole_step_ms(period_ns: float) -> int:
    """Other tools, such as pymovements' I-DT, take only whole milliseconds."""
    return max(round(period_ns / 1e6), 1)


def _on_a_grid(gaze: pd.DataFrame, rate: float) -> pd.DataFrame:
    """BIDS takes samples to be evenly spaced, and a camera's frames are not."""
    frames = (
        gaze[["x_px", "y_px", "distance_mm", "error_deg"]].round(2).set_index(gaze["time_s"] - gaze["time_s"].iloc[0])
    )
    grid_s = np.arange(round(frames.index[-1] * rate) + 1) / rate
    reach_s = longest_frame_ns(1e9 / rate) / 2e9
    samples = frames[~frames.index.duplicated()].reindex(grid_s, method="nearest", tolerance=reach_s)
    return samples.set_index(np.rint(1000 * grid_s).astype(int)).reset_index()


def _physio_description(findings: Findings, rate: float) -> dict[str, Any]:
    accuracy_deg = findings.tables["quality"]["accuracy_deg"].dropna()
    return {
        "PhysioType": "eyetrack",
        "RecordedEye": "cyclopean",
        "SampleCoordinateSystem": "gaze-on-screen",
        "SamplingFrequency": rate,
        "StartTime": 0,
        "Columns": list(PHYSIO_COLUMNS),
        "Manufacturer": "gazekit",
        "SoftwareVersions": __version__,
        "EyeTrackingMethod": "appearance-based, from a webcam",
        **({"AverageCalibrationError": round(accuracy_deg.mean(), 2)} if len(accuracy_deg) else {}),
        **PHYSIO_COLUMNS,
    }
