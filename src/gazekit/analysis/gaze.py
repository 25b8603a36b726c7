"""The gaze in every frame of some sessions, on any number of workers."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np
import pandas as pd

from gazekit.analysis.left_out import LeftOut
from gazekit.analysis.session_model import SessionModel, model_for
from gazekit.choices import DriftFrom
from gazekit.errors import GazekitError
from gazekit.face.visibility.people import People
from gazekit.face.visibility.stretches import Following, of_one_participant
from gazekit.parallel import Workers, one_thread
from gazekit.progress import Progress
from gazekit.recording.session import Session
from gazekit.recording.study import Study, open_session
from gazekit.runs.run import Run
from gazekit.video.padding import repeated_frames

FRAMES_A_TASK, FRAMES_A_CORRECTION = 2000, 10
LEAD_IN_FRAMES = 20
"""A stretch begins this much early, to notice a picture that is frozen, or lids that are lowered, at its start."""
SESSIONS_A_WORKER = 3
"""So many are held at a time, which keeps workers busy and memory flat."""
COLUMNS = ["time_ns", "x_px", "y_px", "distance_mm", "error_deg", "status"]
Task = TypeVar("Task")
Result = TypeVar("Result")


class SessionGaze(NamedTuple):
    session: Session
    model: SessionModel
    frames: pd.DataFrame
    """With `COLUMNS`, and without the frames that only pad the video."""


class _Choice(NamedTuple):
    study: Study
    folder: Path
    run: Run | None
    sides: DriftFrom
    workers: int


class _Stretch(NamedTuple):
    session: Session
    model: SessionModel
    numbers: range


def gaze_of(
    study: Study,
    sessions: Sequence[Session],
    run: Run | None,
    sides: DriftFrom,
    workers: Workers,
    progress: Progress,
    left_out: LeftOut,
) -> Iterator[SessionGaze]:
    """In the order of the sessions, without those that fail."""
    step = SESSIONS_A_WORKER * workers.count
    for start in range(0, len(sessions), step):
        choices = [_Choice(study, each.folder, run, sides, workers.count) for each in sessions[start : start + step]]
        chosen: dict[Path, list[_Stretch]] = {}
        for choice, outcome in workers.in_order(partial(_or_error, _choose), choices):
            with left_out.if_it_fails(choice.folder):
                chosen[choice.folder] = _or_raise(outcome)
        tasks, found = [stretch for stretches in chosen.values() for stretch in stretches], {}
        for done, (stretch, result) in enumerate(workers.run(partial(_or_error, _predict), tasks), 1):
            found[stretch.session.folder, stretch.numbers] = result
            progress("Finding the gaze", 100 * start + 100 * len(choices) * done // len(tasks), 100 * len(sessions))
        for folder, stretches in chosen.items():
            with left_out.if_it_fails(folder):
                results = ((stretch, _or_raise(found.pop((folder, stretch.numbers)))) for stretch in stretches)
                frames = pd.concat(of_one_participant(results, _predict), ignore_index=True)
                frames = frames[~repeated_frames(frames.pop("change").to_numpy())].reset_index(drop=True)
                yield SessionGaze(stretches[0].session, stretches[0].model, frames)


def _or_error(function: Callable[[Task], Result], task: Task) -> Result | GazekitError:
    """An error that a worker raised would end all other tasks too."""
    try:
        return function(task)
    except GazekitError as error:
        return error


def _or_raise(outcome: Result | GazekitError) -> Result:
    if isinstance(outcome, GazekitError):
        raise outcome
    return outcome


def _choose(choice: _Choice) -> list[_Stretch]:
    """The session comes back with what it has read of its files."""
    study, folder, run, sides, workers = choice
    times_ns = (session := open_session(folder)).frame_times_ns()
    if times_ns is None or not len(times_ns):
        raise GazekitError("It has no video that can be read.")
    with one_thread():
        model = model_for(study, session, run, sides)
    count = math.ceil(len(times_ns) / FRAMES_A_TASK)
    count += -count % workers * (count > workers)  # so that they finish together
    bounds = np.linspace(0, len(times_ns), count + 1).astype(int).tolist()
    return [_Stretch(session, model, range(*pair)) for pair in pairwise(bounds)]


def _predict(stretch: _Stretch, people: People | None = None) -> tuple[pd.DataFrame, Following]:
    session, model, numbers = stretch
    predictor, times_ns, rows = model.predictor(session), session.frame_times_ns(), []
    assert times_ns is not None
    predictor, first = predictor.for_stretch(people) if people else predictor, max(numbers.start - LEAD_IN_FRAMES, 0)
    with one_thread():
        for number, frame_bgr in session.frames(range(first, numbers.stop)):
            time_ns = int(times_ns[number])
            if (number - first) % FRAMES_A_CORRECTION == 0:
                predictor.use(model.drift.at(time_ns))
            if frame_bgr is None:
                rows.append((time_ns, np.nan, np.nan, np.nan, np.nan, "unreadable", np.nan))
                continue
            gaze, seen = predictor.predict(frame_bgr, time_ns), predictor.observation
            away_mm = predictor.screen.distance_mm(seen.origin_camera_mm) if seen else np.nan
            rows.append((time_ns, gaze.x_px, gaze.y_px, away_mm, gaze.error_deg, gaze.status, predictor.faces.change))
    following = predictor.faces.end_stretch(is_last=numbers.stop == len(times_ns))
    return pd.DataFrame(rows[numbers.start - first :], columns=[*COLUMNS, "change"]), following
