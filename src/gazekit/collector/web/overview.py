"""The researcher's live page: a row for each participant. It has no picture of anybody."""

import time
from collections.abc import Mapping
from typing import Any

from gazekit.collector.links.link import Link
from gazekit.collector.links.tasks import reasons_to_record_again, tasks_of
from gazekit.collector.recorder import Recorder
from gazekit.collector.web.host import Host
from gazekit.collector.web.visits import RecordingVisit, Visit
from gazekit.ordering import natural_key

SILENT_S, SILENT_WHILE_UPLOADING_S = 3, 20
"""At the end a page sends large requests, each of which takes several seconds on a slow line."""


def overview(host: Host, built: Mapping[str, int]) -> list[dict[str, Any]]:
    """Those who are connected come first. `built` has the samples of built sessions, by id."""
    links: dict[str, Link | None] = dict.fromkeys(folder.name for folder in host.study.recordings.glob("[!.]*/"))
    links |= {host.paired.participant: None} if host.paired else {}
    for link in sorted(host.links.all(), key=lambda link: -link.is_revoked):
        links |= {link.participant: link} if link.participant and not link.is_withdrawn else {}
    rows = [_row(host, participant, links[participant], built) for participant in sorted(links, key=natural_key)]
    return sorted(rows, key=lambda row: row["now"] is None)


def _row(host: Host, participant: str, link: Link | None, built: Mapping[str, int]) -> dict[str, Any]:
    entries, visits = host.roster.entries(participant), list(host.roster.of(participant).values())
    tasks = tasks_of(link.terms, host.guest_of(link).plan.name, entries) if link else []
    live = sum(visit.recorder.samples for visit in visits if isinstance(visit, RecordingVisit))
    return {
        "participant": participant,
        "link": link and ("revoked" if link.is_revoked else "expired" if link.is_expired else None),
        "done": sum(task.is_done for task in tasks) if link else sum(entry.is_whole for entry in entries),
        "asked": len(tasks) or None,
        "samples": live + sum(built.get(entry.id, entry.filmed_events) for entry in entries),
        "is_built": not live and all(entry.id in built for entry in entries),
        "again": [] if visits else reasons_to_record_again(entries, built),
        "now": _now(max(visits, key=lambda visit: visit.last_heard_s), host.face_check) if visits else None,
    }


def _now(visit: Visit, has_face_check: bool) -> dict[str, Any]:
    silent_s = time.monotonic() - visit.last_heard_s
    is_uploading = isinstance(visit, RecordingVisit) and visit.recorder.runner.finished
    is_silent = silent_s > (SILENT_WHILE_UPLOADING_S if is_uploading else SILENT_S)
    now = {"device": visit.device_name, "silent_s": silent_s if is_silent else None}
    if not isinstance(visit, RecordingVisit):
        return now | {"doing": "Watching their gaze"}
    runner = visit.recorder.runner
    return now | {
        "doing": _doing(visit.recorder),
        "share_done": runner.share_done,
        "face": vars(runner.advice) if has_face_check and not is_uploading else None,
        "lag_ms": visit.last_sync.lag_ns / 1e6,
        "unsent_mb": visit.unsent_bytes / 1e6,
    }


def _doing(recorder: Recorder) -> str:
    if recorder.runner.finished or recorder.completed:
        return "Uploading"
    if recorder.runner.scene.source:
        return "Recording"
    if recorder.writer is None:
        return "Getting ready"
    return "Paused" if recorder.runner.is_paused else "Reading the instructions"
