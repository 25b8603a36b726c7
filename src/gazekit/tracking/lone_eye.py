"""Makes one eye answer as both would.

A model is fitted to the mean of two eyes, in which their convergence and what sets them apart cancel. One alone can be
off by several degrees, always the same way. That offset is measured where both were seen.
"""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np

from gazekit.errors import GazekitError
from gazekit.geometry.arrays import Floats
from gazekit.models.inputs import Inputs, InputSpec
from gazekit.models.readout import Grouping
from gazekit.runs.run import Run
from gazekit.video.images import decode_image

KEPT_PAIRS, DATASET_PAIRS, EVERY_FRAMES = 32, 16, 5


class LoneEye:
    """The offset comes from the stream's latest frames, and while those are few, from the participant's samples."""

    def __init__(self, run: Run, grouping: Grouping, spec: InputSpec, features: Callable[[Inputs], Floats]) -> None:
        self._run, self._grouping, self._spec, self._features = run, grouping, spec, features
        self._waiting: deque[Inputs] = deque(maxlen=KEPT_PAIRS)
        self._offsets: deque[Floats] = deque(maxlen=KEPT_PAIRS)
        self._frames = 0
        self._read_dataset = self._learned_alone = run.is_uncalibrated  # the shipped model has learned from single eyes

    def features(self, inputs: Inputs) -> Floats | None:
        """(2, q), of one frame. None for one eye whose offset nothing tells."""
        if inputs.shares.shape[1] == 1:
            return np.asarray(self._features(inputs)[0])
        left, right = inputs.shares[0].tolist()
        if left == right:
            if self._frames % EVERY_FRAMES == 0:
                self._waiting.append(inputs)
            self._frames += 1
            return np.asarray(self._features(inputs)[0])
        if not self._read_dataset:
            self._read_dataset = True
            self._offsets.extend(self._dataset_offsets())
        while self._waiting:
            self._offsets.append(self._offset(self._waiting.popleft()))
        if not self._offsets:
            return np.asarray(self._features(inputs)[0]) if self._learned_alone else None
        return np.asarray(self._features(inputs)[0] - (left - right) * np.mean(self._offsets, axis=0))

    def _offset(self, pair: Inputs) -> Floats:
        """How the left eye's features differ from the pair's. The right eye's differ by the opposite."""
        left, right = (self._features(replace(pair, shares=shares[None]))[0] for shares in np.eye(2, dtype=np.float32))
        return np.asarray((left - right) / 2)

    def _dataset_offsets(self) -> list[Floats]:
        spec, offsets = self._spec, []
        try:
            rows = list(islice(self._rows(), 8 * DATASET_PAIRS))
            pairs = [row for row in rows if row["left_eye"] and row["right_eye"]]
            for row in pairs[:: max(1, len(pairs) // DATASET_PAIRS)]:
                views = spec.views([decode_image(row[eye]["bytes"]) for eye in ("left_eye", "right_eye")])
                halves = spec.halves(np.array(row["landmarks"] or [], np.float32))
                head_rad = np.array([[row["head_pitch_rad"], row["head_yaw_rad"]]])
                offsets.append(self._offset(Inputs.of([views], head_rad, [halves])))
        except GazekitError:  # the run is away from its dataset, or that was built anew in another way
            return []
        self._learned_alone = bool(rows) and not pairs  # then the model needs no offset
        return offsets

    def _rows(self) -> Iterator[dict[str, Any]]:
        """The participant's samples, or else those of the run's people, and those of this device first."""
        from gazekit.dataset.reader import Dataset

        dataset, grouping = Dataset.open(self._run.study, self._run.info.settings.dataset_name), self._grouping
        if dataset.settings.normalization.revision != self._run.info.build.normalization.revision:
            return
        names = [grouping.participant] if grouping.participant in self._run.people else self._run.people
        sessions = [session for session in dataset.sessions[::-1] if session.participant in names]
        sessions.sort(key=lambda session: session.device_name != grouping.device)
        columns = ["left_eye", "right_eye", "landmarks", "head_pitch_rad", "head_yaw_rad"]
        for batch in dataset.batches(columns, sessions=sessions):
            yield from batch.to_pylist()
