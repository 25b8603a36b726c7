"""`report.html`: what a build kept and dropped, and what the samples look like."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby

from gazekit.dataset.manifest import REPORT_FILE, BuiltSession
from gazekit.dataset.reader import Dataset
from gazekit.dataset.reasons import meaning, tally
from gazekit.dataset.report.pictures import contact_sheet, distributions
from gazekit.ordering import natural_key
from gazekit.reports.page import Block, Headlines, Notice, Section, Table, write_page


def write_report(dataset: Dataset) -> None:
    names = sorted({session.device_name for session in dataset.sessions if session.samples}, key=natural_key)
    devices = {name: [s for s in dataset.sessions if s.device_name == name and s.samples] for name in names}
    sections = [
        Section("Overview", list(_overview(dataset))),
        Section("Kept and dropped", list(_counts(dataset))),
        Section("Samples a minute", list(_rates(dataset))),
        Section("Lags", list(_lags(dataset.sessions))),
        Section("Head, gaze and screen coverage", [distributions(dataset, *device) for device in devices.items()]),
        Section("Contact sheet", [contact_sheet(dataset, *device) for device in devices.items()]),
    ]
    settings = dataset.settings
    subtitle = f"--align {settings.align} --landmarks {settings.landmarks} --face-size {settings.normalization.face_px}"
    write_page(dataset.folder / REPORT_FILE, "Dataset", [section for section in sections if section.blocks], subtitle)


def _overview(dataset: Dataset) -> Iterator[Block]:
    sessions = dataset.sessions
    yield Headlines(
        {
            "Samples": dataset.samples,
            "Dropped events": sum(dataset.dropped.values()),
            "Participants": len({session.participant for session in sessions}),
            "Devices": len({session.device_name for session in sessions}),
            "Sessions": len(sessions),
        }
    )
    yield from (
        Notice(f"{session}: {notice}") for session in sessions for notice in (*session.damage, *session.notices)
    )


def _counts(dataset: Dataset) -> Iterator[Block]:
    reasons = dataset.dropped
    if reasons:
        rows = [(reason, meaning(reason), count) for reason, count in reasons.items()]
        yield Table(["Reason", "Meaning", "Events"], rows, text_columns=2)
    sessions = [[str(s), tally(s.dropped), "; ".join(s.remarks), s.samples] for s in dataset.sessions]
    yield Table(["Session", "Dropped", "Remarks", "Samples"], sessions, text_columns=3)


def _rates(dataset: Dataset) -> Iterator[Block]:
    """As table 1 of the multi-device paper."""
    samples: Counter[tuple[str, str, str]] = Counter()
    minutes: dict[tuple[str, str], float] = {}
    for session in (session for session in dataset.sessions if session.recorded_s and session.samples):
        for part, seconds in session.recorded_s.items():
            minutes[session.device_name, part] = minutes.get((session.device_name, part), 0) + seconds / 60
        for source, event in zip(
            *dataset.table(["source", "event"], sessions=[session]).to_pydict().values(), strict=True
        ):
            part = "implicit" if source == "implicit" else "hold" if event == "hold" else "circle"
            samples[session.device_name, part, f"{source} {event}"] += 1
    rows = [
        [device, events, count, minutes[device, part], count / minutes[device, part]]
        for (device, part, events), count in sorted(samples.items())
        if minutes.get((device, part))
    ]
    if rows:
        caption = (
            "Over all participants. The minutes are those of circles, of holds or of ordinary use, without pauses. "
            "Stills have no times."
        )
        yield Table(["Device", "Events", "Samples", "Minutes", "A minute"], rows, caption, text_columns=2, decimals=1)


def _lags(sessions: Sequence[BuiltSession]) -> Iterator[Block]:
    rows = []
    lags = sorted(
        ((s.participant, s.device_name, lag.event), index, lag) for index, s in enumerate(sessions) for lag in s.lags
    )
    for names, group in groupby(lags, lambda entry: entry[0]):
        same = [lag for *_, lag in group]
        basis = "estimated" if same[0].estimated else "assumed"
        rows.append([*names, basis, round(same[0].lag_ms), sum(lag.events for lag in same)])
    if rows:
        caption = "When the eyes are on an event's target: negative where they lead. It includes the camera's delay."
        yield Table(["Participant", "Device", "Event", "Basis", "Lag, ms", "Events"], rows, caption, text_columns=4)
