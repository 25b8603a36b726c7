"""`predict`: a run's gaze for each image, frame or patch of a file."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from itertools import chain, compress, islice
from pathlib import Path

import numpy as np

from gazekit.batching import chunks
from gazekit.errors import GazekitError
from gazekit.models.inputs import Inputs
from gazekit.models.uncertainty import confidence
from gazekit.progress import Progress, silent
from gazekit.recording.devices.files import read_device
from gazekit.recording.importing.patches import Patches
from gazekit.recording.session import DEVICE_FILE, SESSION_FILE
from gazekit.recording.study import Study, open_session
from gazekit.runs import sitting
from gazekit.runs.choice import run_to_predict_with
from gazekit.runs.folders import run_folders
from gazekit.runs.run import Run
from gazekit.runs.shipped import shipped_run
from gazekit.tracking import mirroring
from gazekit.tracking.frames import answers
from gazekit.tracking.gaze import Gaze
from gazekit.tracking.outputs import require_replaceable
from gazekit.tracking.predictor import Predictor
from gazekit.tracking.sources import Frames, open_source
from gazekit.video.images import picture_hash
from gazekit.video.padding import repeated_frames

IMAGES_TO_RECOGNISE = 3


def predict(
    run: Run,
    source: str | Path,
    *,
    participant: str | None = None,
    device: str | None = None,
    mirrored: bool | None = None,
    fixed_effects: bool = False,
    same_sitting: bool = True,
    overwrite: bool = False,
    overlay: Path | None = None,
    heat_map: Path | None = None,
    jobs: int | None = None,
    progress: Progress = silent,
    on_advice: Callable[[str], None] = lambda words: None,
) -> Iterator[Gaze]:
    """One for each image, frame or row, unsmoothed. The `overlay` video and the `heat_map` are there after the last.

    `same_sitting` says whether files that have no date are from the sitting that `adapt` has corrected the run for.
    """
    opened = open_source(source := Path(source))
    for path in filter(None, (overlay, heat_map)):
        require_replaceable(Path(path), source, overwrite)
    if (overlay or heat_map) and (isinstance(opened, Patches) or not opened.timed):
        raise GazekitError(f"An overlay or a heat map takes a video, and {source} is none.")
    if isinstance(opened, Patches):
        return _of_patches(run, opened, participant, device, fixed_effects)
    if session := opened.session:
        participant, device = participant or session.participant, device or session.device_name
    first = [] if session or opened.timed else list(islice(opened.images, IMAGES_TO_RECOGNISE))
    opened, hashes = (
        replace(opened, images=chain(first, opened.images)),
        {picture_hash(i) for i in first if i is not None},
    )
    if mirrored is None and (session or first):
        mirrored = mirroring.of_session(run, session) if session else mirroring.of_images(run, source, hashes)
    predictor = Predictor(
        run,
        participant=participant,
        device=device,
        mirrored=mirrored,
        described=session.device if session else None,
        fixed_effects=fixed_effects,
        stills=session is not None and not opened.timed,
    )
    if session:
        same_sitting = sitting.has_session(run, predictor.grouping, session)
    if not (same_sitting or sitting.has_pictures(run, predictor.grouping, hashes)):
        predictor.drop_session()
    return _of_frames(predictor, opened, overlay, heat_map, jobs, progress, on_advice)


def run_for_source(study: Study, name: str | None, source: Path, participant: str | None, device: str | None) -> Run:
    """A session tells whose it is, and on what device."""
    if not (name or run_folders(study)):
        return _shipped_run_for(study, source, device)
    if (source / SESSION_FILE).is_file():
        session = open_session(source.resolve())
        participant, device = participant or session.participant, device or session.device_name
    return run_to_predict_with(study, name, participant, device, frames=source.suffix.lower() != ".npz")


def _shipped_run_for(study: Study, source: Path, device: str | None) -> Run:
    """The shipped model, on the device that the source describes, or else on one of the study's."""
    if (source / SESSION_FILE).is_file():
        session = open_session(source.resolve())
        return shipped_run(study, {device or session.device_name: session.device} if session.device else None)
    if (source / DEVICE_FILE).is_file() and not (device and study.described(device)):
        described = read_device(source / DEVICE_FILE)
        return shipped_run(study, {device or described.kind: described})
    if not study.device_names() and source.suffix.lower() != ".npz":
        raise GazekitError(
            "There is no run, and no device whose screen the points would be on. To describe one, run: "
            f"gazekit calibrate --device {device or 'laptop'}"
        )
    return shipped_run(study)


def _of_frames(
    predictor: Predictor,
    frames: Frames,
    overlay: Path | None,
    heat_map: Path | None,
    jobs: int | None,
    progress: Progress,
    on_advice: Callable[[str], None],
) -> Iterator[Gaze]:
    with ExitStack() as stack:
        draw = None
        if overlay:
            from gazekit.tracking.overlay import overlay_video

            draw = stack.enter_context(overlay_video(overlay, predictor))
        found, fitted = stack.enter_context(closing(answers(predictor, frames, jobs, draw))), False
        gazes, changes = [], []
        for done, (gaze, advice, shape_error, change) in enumerate(found, 1):
            # One stray picture must not stop a folder.
            if shape_error and (frames.timed or (done == len(frames.names) and not fitted)):
                raise shape_error
            fitted |= gaze.status not in ("unreadable", "frame_shape")
            if advice:
                on_advice(advice)
            if heat_map:
                gazes.append(gaze)
                changes.append(change)
            progress("Predicting", done, len(frames.names))
            yield gaze
    if heat_map:
        from gazekit.tracking.heat_map import write_heat_map

        write_heat_map(heat_map, list(compress(gazes, ~repeated_frames(np.array(changes)))), predictor.screen)


def _of_patches(
    run: Run, patches: Patches, participant: str | None, device: str | None, fixed_effects: bool
) -> Iterator[Gaze]:
    """Where no participant is named, each row is its own participant's, if the file says whose it is."""
    count = len(patches.images)
    only_one = run.is_personal and len(run.people) == 1
    names: Sequence[str | None] = [participant]
    if patches.participants and not (participant or only_one):
        names = patches.participants
    owners = np.broadcast_to(np.array(names, object), count)
    with_patches = [name for name, described in run.info.devices.items() if described is None]
    device = device or (with_patches[0] if len(with_patches) == 1 else None)
    gaze_rad, errors_deg = np.empty((count, 2)), np.empty(count)
    for name in dict.fromkeys(names):
        grouping = run.grouping(name, device)
        estimator = run.estimator(grouping)
        spec = estimator.features.spec.inputs
        if spec.kind == "face":
            raise GazekitError(f"{run.name} takes camera frames, not patches. Train a run on patches like these.")
        for rows in chunks(np.flatnonzero(owners == name)):
            views = [spec.views([image]) for image in patches.images[rows]]
            inputs = Inputs.of(views, patches.head_pitch_yaw_rad[rows], [spec.halves(None)] * len(rows))
            features = estimator.features(inputs, None if fixed_effects else grouping.device)
            gaze_rad[rows] = estimator.readout(features, None if fixed_effects else grouping)
            errors_deg[rows] = estimator.error_deg(features, grouping)
    return (
        Gaze(row, None, pitch_rad=pitch_rad, yaw_rad=yaw_rad, confidence=confidence(error_deg), error_deg=error_deg)
        for row, (pitch_rad, yaw_rad, error_deg) in enumerate(np.column_stack([gaze_rad, errors_deg]).tolist())
    )
