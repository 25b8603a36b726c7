"""The four steps from sessions to shards, each a set of independent tasks for the workers."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from itertools import groupby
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
    steps = _Steps(workers, progress)
    jobs = {
        session: SessionJob.make(session, keys, settings, folders.of_frames(session, keys))
        for session, keys in sessions.items()
        if session.device is not None
    }
    outputs = {
        session: SessionOutput(session, keys, folders.of_rows(session, keys)) for session, keys in sessions.items()
    }
    if jobs and settings.landmarks == "mediapipe":
        fetch_models()  # here, where its notice is seen, and not in each worker
    workers.expect(sum(_rough_cpu_s(session, jobs.get(session)) for session in sessions))
    steps.measure(list(jobs.values()))
    checks = dict(steps.run("Checking labels", check_labels, list(jobs.values())))
    for job, check in _with_known_mirrors(checks, earlier):
        output = outputs[job.session]
        output.job, output.left_out = job.flipped() if check.mirrored else job, check.reason
        output.notices, output.mirror_tested = [check.notice] if check.notice else [], check.is_mirror_tested
    usable = [output.job for output in outputs.values() if output.job and not output.left_out]
    steps.measure(usable)  # only those that were flipped have chunks left
    shared = (job for job in usable if job.keys.is_shared)
    by_participant = [list(own) for _, own in groupby(shared, lambda job: job.session.participant)]
    for own, alignments in steps.run("Aligning events", align, by_participant):
        for job, alignment in zip(own, alignments, strict=True):
            outputs[job.session].alignment = alignment
    written = steps.run("Writing shards", write_session, list(outputs.values()))
    return {output.session: WrittenSession(built, output.folder) for output, built in written}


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
    return 0.01 * len(frames_to_measure(job.candidates)) if job else 0.0001 * len(session.frame_names())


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
