"""Other tools open the shards as they are."""

import io
import subprocess
import sys

import numpy as np
import pandas as pd
import PIL.Image
import pyarrow.parquet as pq
import pytest

from gazekit.dataset.build.builder import build_dataset
from gazekit.face.normalization import gaze_in_camera
from gazekit.recording.importing.recordings import import_recordings


def test_pandas_reads_rows_whose_columns_agree(built_study):
    rows = pd.read_parquet(built_study.root / "dataset/data")
    assert rows.groupby("device").size().to_dict() == {"phone": 90, "tv": 90}
    assert PIL.Image.open(io.BytesIO(rows.face[0]["bytes"])).size == (224, 224)
    rotations = np.stack(rows.normalized_from_camera).reshape(-1, 3, 3)
    gaze = gaze_in_camera(rotations, rows[["pitch_rad", "yaw_rad"]].values)
    assert gaze == pytest.approx(rows[["gaze_x", "gaze_y", "gaze_z"]].values)


def test_pyarrow_reads_a_large_session_in_order_from_bounded_shards(study, tmp_path):
    angles = np.zeros((5000, 2))
    np.savez(
        tmp_path / "a.npz", image=np.zeros((5000, 2, 2), np.uint8), gaze_pitch_yaw_rad=angles, head_pitch_yaw_rad=angles
    )
    import_recordings(study, tmp_path / "a.npz", "arrays", participant="_zoë (1)")
    data = build_dataset(study).dataset.folder / "data"
    assert pq.read_table(data)["sample"].to_pylist() == list(range(5000))
    assert [pq.read_metadata(path).num_rows for path in sorted(data.iterdir())] == [4096, 904]


def test_hugging_face_datasets_decodes_the_images(built_study, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("HF_HOME", str(tmp_path))
    script = (
        "import datasets; rows = datasets.load_dataset('study/dataset', split='train'); row = rows[0]; "
        "print(len(rows), row['face'].size, row['face'].mode, row['left_eye'].size, row['right_eye'].mode)"
    )
    output = subprocess.check_output([sys.executable, "-c", script], cwd=built_study.root.parent, text=True)
    assert output.strip() == "180 (224, 224) RGB (60, 36) L"
