"""A shuffling DataLoader on `torch_dataset`, against one on Hugging Face `datasets` with the same shards.

    python benchmarks/loader.py STUDY

Both give the three images, the gaze and the head's angles as tensors. Opening is timed apart from the draws.
"""

import sys
import tempfile
import time

import datasets
from torch.utils.data import DataLoader, RandomSampler

import gazekit

DRAWS = 20_000
IMAGES, ANGLES = ["face", "left_eye", "right_eye"], ["pitch_rad", "yaw_rad", "head_pitch_rad", "head_yaw_rad"]


def hugging_face(study: gazekit.Study, images: list[str], cache: str):
    shards = sorted(map(str, study.root.glob("dataset/data/*.parquet")))
    rows = datasets.Dataset.from_parquet(shards, cache_dir=cache)
    # Its batches can't hold a sample with one eye.
    whole = gazekit.dataframe(study, images=True)[IMAGES].notna().all(axis=1)
    rows = rows.select_columns([*images, *ANGLES])
    return (rows if whole.all() else rows.select(whole[whole].index)).with_format("torch")


def rate(rows, workers: int) -> float:
    started_s = time.perf_counter()
    for _ in DataLoader(rows, batch_size=64, sampler=RandomSampler(rows, num_samples=DRAWS), num_workers=workers):
        pass
    return DRAWS / (time.perf_counter() - started_s)


def main() -> None:
    study = gazekit.Study(sys.argv[1])
    datasets.disable_progress_bars()
    for images in (IMAGES, IMAGES[1:]):
        with tempfile.TemporaryDirectory() as cache:
            theirs, started_s = hugging_face(study, images, cache), time.perf_counter()
            ours = gazekit.torch_dataset(study, images=images)
            print(f"{', '.join(images)}: {len(ours):,} samples, opened in {time.perf_counter() - started_s:.1f} s")
            for workers in (0, 2):
                own, peer = rate(ours, workers), rate(theirs, workers)
                print(f"  {workers} workers: {own:,.0f} a second against {peer:,.0f}, {own / peer:.1f} times")


if __name__ == "__main__":
    main()
