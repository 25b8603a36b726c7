import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
from torch.utils.data import DataLoader

import gazekit as gk
from gazekit.dataset.schema import KEY
from gazekit.video.images import decode_image


def keys(items):
    return [[item[key] for key in KEY] for item in items]


@pytest.mark.parametrize("stored", [None, "runs-format-1"])
def test_items_are_the_shards_rows(simulated, tmp_path, stored):
    study = (
        gk.Study(shutil.copytree(Path(__file__).parents[1] / "stored" / stored, tmp_path / "s"))
        if stored
        else simulated
    )
    items, rows = pickle.loads(pickle.dumps(gk.torch_dataset(study))), gk.dataframe(study, images=True)
    assert keys(items) == rows[KEY].to_numpy().tolist()
    for item, (_, row) in zip(items, rows.iterrows(), strict=True):
        assert item["gaze_pitch_yaw_rad"].tolist() == pytest.approx([row["pitch_rad"], row["yaw_rad"]])
        assert np.array_equal(item["face"].permute(1, 2, 0).flip(2), decode_image(row["face"]["bytes"]))
        assert np.array_equal(item["right_eye"][0], decode_image(row["right_eye"]["bytes"]))


def test_the_split_is_that_of_train_or_of_a_trial(own_study):
    train, test = (keys(gk.torch_dataset(own_study, split, images=[])) for split in ("train", "test"))
    assert sorted(train + test) == sorted(gk.dataframe(own_study)[KEY].to_numpy().tolist())
    assert test == gk.evaluate(gk.train(own_study, model="linear"))[KEY].to_numpy().tolist()
    experiment = gk.experiment(own_study, "k-fold", model="linear", jobs=1)
    of_trial = gk.torch_dataset(own_study, "test", experiment="k-fold-1", trial=2, images=["left_eye"])
    assert keys(of_trial) == experiment.splits(2, "test")[KEY].to_numpy().tolist()
    batch = next(iter(DataLoader(of_trial, batch_size=5, shuffle=True, num_workers=1)))
    assert batch["left_eye"].shape == (5, 1, 36, 60) and batch["eyes_seen"].all() and "face" not in batch


def test_a_dataset_is_named(own_study):
    gk.build_dataset(own_study, face_size=64, name="dataset-small", jobs=1)
    assert gk.torch_dataset(own_study, dataset="dataset-small")[0]["face"].shape == (3, 64, 64)
    for options, message in (
        ({"dataset": "dataset-smal"}, "Did you mean 'dataset-small'"),
        ({"split": "val"}, "test, train"),
    ):
        with pytest.raises(gk.GazekitError, match=message):
            gk.torch_dataset(own_study, **options)
