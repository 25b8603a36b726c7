"""The four steps from sessions to shards, each a set of independent tasks for the workers."""

import copy
from collections.abc import Callable, Hashable, Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import TypeVar

from gazekit.dataset.alignment.align import align
from gazekit.dataset.build.candidates import frames_to_measure
from gazekit.dataset.build.measuring import measure_chunk
from gazekit.dataset.build.publishing import WrittenSession
from gazekit.dataset.build.rows import SessionOutput, write_session
from gazekit.dataset.build.session_job import SessionJob
from gazekit.dataset.folders import Folders
from gazekit.dataset.keys import Keys
from gazekit.dataset.manifest import BuiltSession
from gazekit.dataset.quality.labels import LabelCheck, check_labels
from gazekit.dataset.settings import BuildSettings
from gazekit.face.landmarkers.model_files import fetch_models
from gazekit.parallel import Workers
from gazekit.progress import Progress
from gazekit.recording.devices.descriptions import with_mirrored
from gazekit.recording.devices.device import Device
from gazekit.recording.session import Session

BATCH_EVENTS = 30_000

Task = TypeVar("Task")
Result = TypeVar("Result")


def build_sessions(
    sessions: dict[Session, Keys],
    earlier: list[BuiltSession],
    settings: BuildSettings,
    folders: Folders,
    workers: Workers,
    progress: Progress,
) -> dict[Session, WrittenSession]:
    """`sessions` are in the study's order, and include all that any of them is aligned with. `earlier` are built."""
    written: dict[Session, WrittenSession] = {}
    for outputs in _batches(sessions, settings, folders):
        built = [*earlier, *(part.session for part in written.values())]
        parts = _build(list(outputs.values()), built, workers, progress)
        written |= {session: parts[session.folder] for session in outputs}
        if len(outputs) < len(sessions):
            progress("Sessions", len(written), len(sessions))
    return written


def _batches(
    sessions: dict[Session, Keys], settings: BuildSettings, folders: Folders
) -> Iterator[dict[Session, SessionOutput]]:
    """Some participants at a time, so that memory does not grow with their number."""
    batch: dict[Session, SessionOutput] = {}
    for _, theirs in groupby(sessions, lambda session: session.participant):
        for session in theirs:
            keys, opened = sessions[session], copy.copy(session)  # what a session reads, it keeps
            job = SessionJob.make(opened, keys, settings, folders.of_frames(session, keys)) if opened.device else None
            batch[session] = SessionOutput(opened, keys, settings, folders.of_rows(session, keys), job)
        if sum(len(output.job.events) for output in batch.values() if output.job) >= BATCH_EVENTS:
            yield batch
            batch = {}
    if batch:
        yield batch


def _build(
    batch: list[SessionOutput], earlier: list[BuiltSession], workers: Workers, progress: Progress
) -> dict[Path, WrittenSession]:
    steps, outputs = _Steps(workers, progress), {output.session: output for output in batch}
    jobs = [output.job for output in batch if output.job]
    if jobs and jobs[0].settings.landmarks == "mediapipe":
        fetch_models()  # here, where its notice is seen, and not in each worker
    workers.expect(sum(_rough_cpu_s(output.session, output.job) for output in batch))
    steps.measure(jobs)
    checks = dict(steps.run("Checking labels", check_labels, jobs))
    for job, check in _with_known_mirrors(checks, earlier):
        output = outputs[job.session]
        output.job, output.left_out = job.flipped() if check.mirrored else job, check.reason
        output.notices, output.mirror_tested = [check.notice] if check.notice else [], check.is_mirror_tested
        output.dots_ignored = check.dots_ignored
    usable = [output.job for output in outputs.values() if output.job and not output.left_out]
    steps.measure(usable)  # only those that were flipped have chunks left
    shared = (job for job in usable if job.keys.is_shared)
    by_participant = [list(own) for _, own in groupby(shared, lambda job: job.session.participant)]
    for own, alignments in steps.run("Aligning events", align, by_participant):
        for job, alignment in zip(own, alignments, strict=True):
            outputs[job.session].alignment = alignment
    written = steps.run("Writing shards", write_session, list(outputs.values()))
    return {output.session.folder: WrittenSession(built, output.folder) for output, built in written}


def _with_known_mirrors(
    checks: dict[SessionJob, LabelCheck], earlier: list[BuiltSession]
) -> Iterator[tuple[SessionJob, LabelCheck]]:
    """A session that is too short to tell follows the others from its camera, if those all needed mending."""

    def cameras(participant: str, device_name: str, device: Device) -> list[Hashable]:
        """The participant's own; then, where the system names it, the same one on the same screen for anybody."""
        camera = (device_name, device.camera.name, device.camera.mirrored)
        return [(participant, *camera), *[(device.screen, *camera)] * bool(device.camera.name)]

    findings = [
        (s.participant, s.device_name, with_mirrored(s.device, s.flipped != s.mirror_mended), s.mirror_mended)
        for s in earlier
        if s.device and s.mirror_tested
    ]
    findings += [
        (job.session.participant, job.session.device_name, job.device, check.mirrored)
        for job, check in checks.items()
        if check.is_mirror_tested
    ]
    mended: dict[Hashable, set[bool]] = {}
    for participant, device_name, device, is_mended in findings:
        for camera in cameras(participant, device_name, device):
            mended.setdefault(camera, set()).add(is_mended)
    for job, check in checks.items():
        own = cameras(job.session.participant, job.session.device_name, job.device)
        if not (check.is_mirror_tested or check.reason) and next(filter(None, map(mended.get, own)), None) == {True}:
            notice = "its frames are flipped, as the other sessions from its camera needed."
            check = LabelCheck(mirrored=True, notice=notice, follows_others=True)
        yield job, check


def _rough_cpu_s(session: Session, job: SessionJob | None) -> float:
    if job:
        return 0.01 * len(frames_to_measure(job.candidates))
    return (0.003 if session.info.face_mm else 0.0001) * len(session.frame_names())


class _Steps:
    def __init__(self, workers: Workers, progress: Progress) -> None:
        self._workers, self._progress = workers, progress

    def run(self, title: str, function: Callable[[Task], Result], tasks: Sequence[Task]) -> list[tuple[Task, Result]]:
        results = []
        for result in self._workers.run(function, tasks):
            results.append(result)
            self._progress(title, len(results), len(tasks))
        return results

    def measure(self, jobs: Sequence[SessionJob]) -> None:
        chunks = [chunk for job in jobs for chunk in job.chunks() if not chunk.path.exists()]
        if not chunks:
            return
        done, total = 0, sum(len(chunk.frames) for chunk in chunks)
        self._progress("Finding faces", done, total)
        # The costliest first, so that no worker is left alone with a long one at the end.
        chunks.sort(key=lambda chunk: -len(chunk.frames) * (chunk.device.camera.width_px or 1280))
        for chunk, _ in self._workers.run(measure_chunk, chunks):
            done += len(chunk.frames)
            self._progress("Finding faces", done, total)
