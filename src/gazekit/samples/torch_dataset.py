"""A built dataset for one's own PyTorch code."""

import io
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import pandas as pd
import torch

from gazekit.dataset.manifest import BuiltSession
from gazekit.dataset.reader import Dataset, open_shard, shard_file
from gazekit.dataset.schema import GAZE, HEAD, IMAGE_COLUMNS
from gazekit.errors import unknown
from gazekit.samples.catalogue import as_seen
from gazekit.video.images import decode_image

_ITEM = np.dtype(
    [
        ("shard", np.int32),
        ("sample", np.int64),
        ("is_implicit", bool),
        ("weight", np.float64),
        ("angles_rad", np.float32, (2, 2)),
        ("spans", np.uint32, (len(IMAGE_COLUMNS), 2)),  # each image's start and length
    ]
)


class GazeDataset(torch.utils.data.Dataset[dict[str, Any]]):
    """Items have `participant`, `device`, `session`, `sample`, `source`, `weight`, `gaze_pitch_yaw_rad`,
    `head_pitch_yaw_rad`, and those of `face`, `left_eye` and `right_eye` that the session has: (channels, height,
    width) uint8, RGB or grey. An eye that was not seen is black, and False in `eyes_seen`.

    It notes where each image lies in its shard, and reads only that. So shuffling costs nothing, and it is light to
    hand to a `DataLoader`'s workers.
    """

    def __init__(
        self, dataset: Dataset, rows: pd.DataFrame | None = None, images: Sequence[str] = IMAGE_COLUMNS
    ) -> None:
        """`rows` has `session_id` and `sample`. Without it, all are taken."""
        for name in set(images) - set(IMAGE_COLUMNS):
            raise unknown("image", name, IMAGE_COLUMNS)
        self._images, self._eye_shape = list(images), (1, *dataset.settings.normalization.eye_size_px[::-1])
        self._shards: list[tuple[Path | bytes, BuiltSession]] = []
        wanted, items = None if rows is None else as_seen(rows), [np.empty(0, _ITEM)]
        for session in dataset.sessions:
            for path in dataset.paths(session) if wanted is None or session.id in wanted else []:
                found = self._index(path.absolute(), session)
                items.append(found if wanted is None else found[np.isin(found["sample"], wanted[session.id])])
        self._items = np.concatenate(items)

    def __len__(self) -> int:
        return len(self._items)

    def __getitem__(self, index: int) -> dict[str, Any]:
        found = self._items[index]
        source, session = self._shards[found["shard"]]
        gaze_rad, head_rad = torch.tensor(found["angles_rad"])
        item = {
            "participant": session.participant,
            "device": session.device_name,
            "session": session.name,
            "sample": int(found["sample"]),
            "source": "implicit" if found["is_implicit"] else "explicit",
            "weight": float(found["weight"]),
            "gaze_pitch_yaw_rad": gaze_rad,
            "head_pitch_yaw_rad": head_rad,
            "eyes_seen": torch.from_numpy(found["spans"][1:, 1] > 0),
        }
        spans = dict(zip(IMAGE_COLUMNS, found["spans"].tolist(), strict=True))
        with shard_file(source) if isinstance(source, Path) else io.BytesIO(source) as file:
            for name in self._images:
                start, length = spans[name]
                if length:
                    file.seek(start)
                    item[name] = _tensor(file.read(length))
                elif session.content != "arrays":
                    item[name] = torch.zeros(self._eye_shape, dtype=torch.uint8)
        return item

    def _index(self, path: Path, session: BuiltSession) -> Any:
        """The shards of gazekit 0.1 are compressed, so their images are kept in memory."""
        with open_shard(path) as shard:
            table = shard.read(["sample", "source", "weight", *GAZE, *HEAD, *IMAGE_COLUMNS], use_threads=False)
            is_compressed = shard.metadata.row_group(0).column(0).compression != "UNCOMPRESSED"
            starts = np.cumsum([0, *(shard.metadata.row_group(n).num_rows for n in range(shard.num_row_groups))])
        cells = [[cell and cell["bytes"] for cell in table[name].to_pylist()] for name in IMAGE_COLUMNS]
        # The order in the file: row groups, in them columns, and in those rows.
        places = [(row, column) for a, b in pairwise(starts) for column in range(len(cells)) for row in range(a, b)]
        if is_compressed:
            content = b"".join(cells[column][row] or b"" for row, column in places)
        else:
            with shard_file(path) as file:
                content = file.read()
        items, start = np.zeros(len(table), _ITEM), 0
        for row, column in places:
            if encoded := cells[column][row]:
                start = content.index(encoded, start)
                items["spans"][row, column], start = (start, len(encoded)), start + len(encoded)
        items["shard"], items["is_implicit"] = len(self._shards), table["source"].to_numpy() == "implicit"
        items["sample"], items["weight"] = table["sample"], table["weight"]
        items["angles_rad"] = np.column_stack([table[name] for name in (*GAZE, *HEAD)]).reshape(-1, 2, 2)
        self._shards.append((content if is_compressed else path, session))
        return items


def _tensor(encoded: bytes) -> torch.Tensor:
    image = decode_image(encoded)
    return torch.from_numpy(image[None] if image.ndim == 2 else np.stack(cv2.split(image)[::-1]))
