import shutil

from gazekit.dataset.build.builder import build_dataset
from gazekit.dataset.damage import damaged
from gazekit.dataset.erase import forget_participant
from gazekit.dataset.reader import Dataset
from gazekit.recording.identity import Identity


def test_forgetting_leaves_no_trace_and_valid_datasets(study, build, stills):
    kept = build(stills(2), participant="stays").table()
    build(stills(3), participant="leaves")
    build_dataset(study, name="dataset-paper", jobs=1)
    unfinished = study.cache / "datasets/dataset/leaves/frames-0"
    unfinished.mkdir(parents=True)
    (unfinished / "0.npz").touch()
    shutil.rmtree(study.recordings / "leaves")
    forget_participant(study, Identity("leaves"))
    for path in study.root.rglob("*"):
        assert "leaves" not in path.name and not (path.is_file() and b"leaves" in path.read_bytes())
    for name in ("dataset", "dataset-paper"):
        assert Dataset.open(study, name).table().equals(kept)
        assert not Dataset.open(study, name).is_stale(study)
    assert damaged(study) == []
    forget_participant(study, Identity("stays"))
    assert not list(study.root.glob("dataset*"))


def test_damage_is_named(study, build, stills):
    dataset = build(stills(1), stills(2))
    cut, lost = sorted(dataset.folder.glob("data/*"))
    cut.write_bytes(cut.read_bytes()[:-1])
    lost.rename(stray := lost.with_name("copy.parquet"))
    assert [message.split(" is ")[0] for message in damaged(study)] == list(map(str, [cut, lost, stray]))
    (dataset.folder / "dataset.json").write_text("{")
    assert "dataset.json is missing or damaged" in damaged(study)[0]
