"""Chosen samples, ready for a model: labels in memory, images in a disk cache."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa

from gazekit.batching import CHUNK_ROWS, chunks, evenly
from gazekit.choices import InputKind
from gazekit.dataset.manifest import BuiltSession
from gazekit.dataset.reader import Dataset, Part
from gazekit.dataset.schema import GAZE, HEAD, ORIGIN, TARGET
from gazekit.errors import GazekitError
from gazekit.geometry.arrays import Floats, Image, Ints, Mask
from gazekit.models.inputs import Inputs, InputSpec
from gazekit.models.readout import Grouping
from gazekit.samples.catalogue import COLUMNS, as_seen, sessions_of
from gazekit.samples.disk_cache import DiskCache
from gazekit.video.images import decode_image

MAX_EXTRAS = 3
"""Further frames of one fixation that are learned from."""
_LABELS = [*COLUMNS, "event", "frame", "fixation_frames", "weight", *GAZE, *HEAD, *TARGET, *ORIGIN]
_ROTATION, _LANDMARKS = "normalized_from_camera", "landmarks"
_IMAGES = {"eyes": ["left_eye", "right_eye"], "face": ["face"]}

Extras = Literal["none", "some", "holds"]
"""Which further frames of a fixation come along: none, a few of each, or all of each validation hold."""


@dataclass(frozen=True, eq=False)
class Labels:
    """Samples without their images."""

    rows: pd.DataFrame
    """One for each frame: the dataset's plain columns, `session_id`, and whether it is an `extra`."""
    normalized_from_camera: Floats
    sessions: dict[str, BuiltSession]

    @staticmethod
    def read(
        dataset: Dataset,
        chosen: pd.DataFrame,
        extras: Extras = "none",
        columns: Sequence[str] = (),
        on_rows: Callable[[BuiltSession, pa.Table], None] = lambda session, table: None,
    ) -> "Labels":
        """`chosen` has rows of the catalogue. Further `columns` go to `on_rows`, a batch at a time."""
        sessions, tables, rotations = {session.id: session for session in sessions_of(dataset, chosen)}, [], []
        for session_id, numbers in as_seen(chosen).items():
            for part, table in _tables(dataset, sessions[session_id], numbers, columns, extras):
                on_rows(sessions[session_id], table.select(columns))
                rotations.append(np.array([row or [np.nan] * 9 for row in table[_ROTATION].to_pylist()], np.float32))
                tables.append(table.select(_LABELS).to_pandas().assign(session_id=session_id, extra=part == "extras"))
        return Labels(pd.concat(tables, ignore_index=True), np.concatenate(rotations).reshape(-1, 3, 3), sessions)

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def gaze_rad(self) -> Floats:
        return np.asarray(self.rows[GAZE], np.float64)


@dataclass(frozen=True, eq=False)
class Samples(Labels):
    spec: InputSpec
    _images: DiskCache
    _landmarks: DiskCache
    _seen: Mask
    """(N, 2): whether the left eye was, and the right."""

    @classmethod
    def load(cls, dataset: Dataset, chosen: pd.DataFrame, spec: InputSpec, extras: Extras = "none") -> "Samples":
        """`chosen` has rows of the catalogue."""
        images, landmarks, seen = DiskCache(), DiskCache(), []

        def keep(session: BuiltSession, table: pa.Table) -> None:
            for row in table.to_pylist():
                images.append(_packed(row, spec, session))
                landmarks.append(spec.halves(np.array(row[_LANDMARKS] or [], np.float32)).tobytes())
                seen.append([spec.kind == "face" or bool(row[eye]) for eye in _IMAGES["eyes"]])

        extras = extras if spec.kind == "eyes" else "none"
        labels = Labels.read(dataset, chosen, extras, [*_IMAGES[spec.kind], _LANDMARKS], keep)
        return cls(labels.rows, labels.normalized_from_camera, labels.sessions, spec, images, landmarks, np.array(seen))

    @cached_property
    def events(self) -> Ints:
        """For each row, the number of its event, from 0. The frames of a fixation share one."""
        return np.asarray(self.rows.groupby(["session_id", "sample"], sort=False).ngroup())

    @cached_property
    def targets(self) -> Ints:
        """For each row, a number that it shares with all looks at the same target in its session."""
        alone = np.where(self.rows[TARGET].isna().any(axis=1), self.events, -1)
        return np.asarray(self.rows.groupby(["session_id", *TARGET, alone], sort=False, dropna=False).ngroup())

    @cached_property
    def weights(self) -> Floats:
        """An event's weight is shared among its frames, which repeat one label."""
        return np.asarray(self.rows["weight"] / np.bincount(self.events)[self.events])

    @cached_property
    def views(self) -> int:
        return len(self.inputs(evenly(len(self), 8)).shares[0])

    @cached_property
    def _head_rad(self) -> Floats:
        return np.asarray(self.rows[HEAD], np.float32)

    def inputs(self, indices: Ints) -> Inputs:
        views = [_unpacked(content, self.spec) for content in self._images.take(indices)]
        halves = [np.frombuffer(content, np.float32).reshape(2, -1) for content in self._landmarks.take(indices)]
        return Inputs.of(views, self._head_rad[indices], halves, self._seen[indices])

    def batches(self, among: Ints | None = None) -> Iterator[tuple[Grouping, Ints, Inputs]]:
        """All rows, or those given, a few at a time, each batch of one participant on one device."""
        rows = self.rows if among is None else self.rows.iloc[among]
        for names, group in rows.groupby(list(Grouping._fields), sort=False):
            for indices in chunks(group.index.to_numpy(), 16 if self.spec.kind == "face" else CHUNK_ROWS):
                yield Grouping(*names), indices, self.inputs(indices)


def input_spec(dataset: Dataset, chosen: pd.DataFrame, kind: InputKind) -> InputSpec:
    """What all chosen samples can give. Landmarks count only where every session has them."""
    specs = []
    for session in sessions_of(dataset, chosen):
        (row,) = next(dataset.batches([*_IMAGES[kind], _LANDMARKS], sessions=[session]))[:1].to_pylist()
        height, width = decode_image(_encoded(row, kind, session)[0]).shape[:2]
        landmarks = len(row[_LANDMARKS] or []) // 2 if kind == "eyes" else 0
        specs.append((InputSpec(kind=kind, size_px=(width, height), landmarks=landmarks), session))
    (spec, first), *_ = sorted(specs, key=lambda pair: pair[0].landmarks)
    if odd := next((session for other, session in specs if other.size_px != spec.size_px), None):
        raise GazekitError(
            f"{first} and {odd} have patches of different sizes, so one model can't learn from both. "
            "Choose among them with --participant or --devices."
        )
    return spec


def _tables(
    dataset: Dataset, session: BuiltSession, numbers: list[int], more: Sequence[str], extras: Extras
) -> Iterator[tuple[Part, pa.Table]]:
    columns = [*_LABELS, _ROTATION, *more]
    with_extras = extras == "some" or (extras == "holds" and session.protocol == "validation")
    for part in ("data", "extras") if with_extras else ("data",):
        table = dataset.table(["sample"], part, [session]).to_pandas()
        wanted = table["sample"].isin(numbers).to_numpy(copy=True)
        if part == "extras" and extras == "some":
            of_event = table.groupby("sample")["sample"]
            wanted &= (of_event.cumcount() % np.ceil(of_event.transform("size") / MAX_EXTRAS) == 0).to_numpy()
        for batch in dataset.batches(columns, part, [session]):
            here, wanted = wanted[: len(batch)], wanted[len(batch) :]
            if here.any():
                yield part, batch.filter(here)
            if not wanted.any():
                break


def _encoded(row: dict[str, Any], kind: str, session: BuiltSession) -> list[bytes]:
    if not (found := [row[column]["bytes"] for column in _IMAGES[kind] if row[column]]):
        raise GazekitError(f"{session} has eye patches only, and this backbone takes faces. Choose another --backbone.")
    return found


def _packed(row: dict[str, Any], spec: InputSpec, session: BuiltSession) -> bytes:
    """Faces stay JPEG, since they are large. Eyes are decoded once."""
    encoded = _encoded(row, spec.kind, session)
    if spec.kind == "face":
        return encoded[0]
    eyes = list(map(decode_image, encoded))
    return spec.views(eyes if row["left_eye"] else 2 * eyes).tobytes()  # a right eye is always the second view


def _unpacked(content: bytes, spec: InputSpec) -> Image:
    if spec.kind == "face":
        return spec.views([decode_image(content)])
    return np.frombuffer(content, np.uint8).reshape(-1, *spec.shown_px[::-1])
