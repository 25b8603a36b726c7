"""The four steps from sessions to shards, each a set of independent tasks for the workers."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from itertools import groupby
from typing import TypeVar

from gazekit.dataset.alignment.align import align
from gazekit.dataset.build.candidates import frames_to_measure
from gazekit.dataset.folders import Folders
from gazekit.dataset.keys import Keys
from gazekit.dataset.quality.labels import Verdict, check_labels
from gazekit.dataset.manifest import BuiltSession
from gazekit.dataset.build.measuring import measure_chunk
from gazekit.dataset.build.session_job import Plan
from gazekit.dataset.build.publishing import Finished
from gazekit.dataset.build.rows import Writing, write_session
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
) -> dict[Session, Finished]:
    """`sessions` are in the study's order, and include all that any of them is aligned with. `earlier` are built."""
    steps = _Steps(workers, progress)
    plans = {
        session: Plan.make(session, keys, settings, folders.of_frames(session, keys))
        for session, keys in sessions.items()
        if session.device is not None
    }
    writings = {session: Writing(session, keys, folders.of_rows(session, keys)) for session, keys in sessions.items()}
    if plans and settings.landmarks == "mediapipe":
        fetch_models()  # here, where its notice is seen, and not in each worker
    workers.expect(sum(_rough_cpu_s(session, plans.get(session)) for session in sessions))
    steps.measure(list(plans.values()))
    verdicts = dict(steps.run("Checking labels", check_labels, list(plans.values())))
    for plan, verdict in _with_known_mirrors(verdicts, earlier):
        writing = writings[plan.session]
        writing.plan, writing.left_out = plan.flipped() if verdict.mirrored else plan, verdict.reason
        writing.notices, writing.mirror_tested = [verdict.notice] if verdict.notice else [], verdict.is_mirror_tested
    usable = [writing.plan for writing in writings.values() if writing.plan and not writing.left_out]
    steps.measure(usable)  # only those that were flipped have chunks left
    shared = (plan for plan in usable if plan.keys.is_shared)
    by_participant = [list(own) for _, own in groupby(shared, lambda plan: plan.session.participant)]
    for own, alignments in steps.run("Aligning events", align, by_participant):
        for plan, alignment in zip(own, alignments, strict=True):
            writings[plan.session].alignment = alignment
    written = steps.run("Writing shards", write_session, list(writings.values()))
    return {writing.session: Finished(built, writing.folder) for writing, built in written}


def _with_known_mirrors(verdicts: dict[Plan, Verdict], earlier: list[BuiltSession]) -> Iterator[tuple[Plan, Verdict]]:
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
        (plan.session.participant, plan.session.device_name, plan.device, verdict.mirrored)
        for plan, verdict in verdicts.items()
        if verdict.is_mirror_tested
    ]
    mended: dict[Hashable, set[bool]] = {}
    for participant, device_name, device, is_mended in findings:
        for camera in cameras(participant, device_name, device):
            mended.setdefault(camera, set()).add(is_mended)
    for plan, verdict in verdicts.items():
        own = cameras(plan.session.participant, plan.session.device_name, plan.device)
        if not (verdict.is_mirror_tested or verdict.reason) and next(filter(None, map(mended.get, own)), None) == {
            True
        }:
            notice = "its frames are flipped, as the other sessions from its camera needed."
            verdict = Verdict(mirrored=True, notice=notice, follows_others=True)
        yield plan, verdict


def _rough_cpu_s(session: Session, plan: Plan | None) -> float:
    return 0.01 * len(frames_to_measure(plan.candidates)) if plan else 0.0001 * len(session.frame_names())


class _Steps:
    def __init__(self, workers: Workers, progress: Progress) -> None:
        self._workers, self._progress = workers, progress

    def run(self, title: str, function: Callable[[Task], Result], tasks: Sequence[Task]) -> list[tuple[Task, Result]]:
        results = []
        for result in self._workers.run(function, tasks):
            results.append(result)
            self._progress(title, len(results), len(tasks))
        return results

    def measure(self, plans: Sequence[Plan]) -> None:
        chunks = [chunk for plan in plans for chunk in plan.chunks() if not chunk.path.exists()]
        if not chunks:
            return
        done, total = 0, sum(len(chunk.frames) for chunk in chunks)
        self._progress("Finding faces", done, total)
        # The costliest first, so that no worker is left alone with a long one at the end.
        chunks.sort(key=lambda chunk: -len(chunk.frames) * (chunk.device.camera.width_px or 1280))
        for chunk, _ in self._workers.run(measure_chunk, chunks):
            done += len(chunk.frames)
            self._progress("Finding faces", done, total)
