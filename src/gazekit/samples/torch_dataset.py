"""A built dataset for one's own PyTorch code."""

from bisect import bisect_right
from functools import lru_cache
from pathlib import Path
from typing import Any

import pyarrow as pa
import torch

from gazekit.dataset.reader import Dataset, open_shard
from gazekit.dataset.schema import IMAGE_COLUMNS
from gazekit.video.images import decode_image

_NAMES = ["participant", "device", "session", "source"]
_PAIRS = {"gaze_pitch_yaw_rad": ["pitch_rad", "yaw_rad"], "head_pitch_yaw_rad": ["head_pitch_rad", "head_yaw_rad"]}


class GazeDataset(torch.utils.data.Dataset[dict[str, Any]]):
    """Items have `participant`, `device`, `session`, `source`, `weight`, `gaze_pitch_yaw_rad`, `head_pitch_yaw_rad`,
    and those of `face`, `left_eye` and `right_eye` that the sample has: (channels, height, width) uint8, RGB or grey.

    Images are read as they are asked for, so it is light to hand to a `DataLoader`'s workers.
    """

    def __init__(self, dataset: Dataset) -> None:
        self._groups: list[tuple[Path, int]] = []
        self._starts = [0]
        for path in (path for session in dataset.sessions for path in dataset.paths(session)):
            with open_shard(path) as shard:
                for group in range(shard.num_row_groups):
                    self._groups.append((path, group))
                    self._starts.append(self._starts[-1] + shard.metadata.row_group(group).num_rows)

    def __len__(self) -> int:
        return self._starts[-1]

    def __getitem__(self, index: int) -> dict[str, Any]:
        index = range(len(self))[index]
        group = bisect_right(self._starts, index) - 1
        (row,) = _row_group(*self._groups[group]).slice(index - self._starts[group], 1).to_pylist()
        item = {name: row[name] for name in [*_NAMES, "weight"]}
        item |= {name: torch.tensor([row[column] for column in columns]) for name, columns in _PAIRS.items()}
        for name in filter(row.get, IMAGE_COLUMNS):
            image = torch.from_numpy(decode_image(row[name]["bytes"]))
            item[name] = image[None] if image.ndim == 2 else image.permute(2, 0, 1).flip(0)
        return item


@lru_cache(32)
def _row_group(path: Path, group: int) -> pa.Table:
    columns = [*_NAMES, "weight", *IMAGE_COLUMNS, *(column for pair in _PAIRS.values() for column in pair)]
    with open_shard(path) as shard:
        return shard.read_row_group(group, columns, use_threads=False)
