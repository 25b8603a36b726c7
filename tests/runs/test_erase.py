import json

import pytest

import gazekit as gk
from gazekit.recording.identity import Identity
from gazekit.runs import damage, erase


def test_forgetting_removes_every_fit_that_saw_them_and_keeps_the_others(own_study):
    options = {"devices": ["tablet"], "jobs": 1}
    personal = gk.train(own_study, name="personal", epochs=1, **options)
    kept = (personal.folder / personal.info.fits[1].file).read_bytes()
    gk.train(own_study, name="shared", model="linear", **options)
    gk.adapt(gk.load_run(own_study, "small"), "p02", "laptop", 3, "derived")
    (own_study.runs / "notes").mkdir()
    doomed = {path.relative_to(own_study.runs).as_posix() for path in erase.fits_of(own_study, Identity("p01"))}
    assert doomed == {"small", "shared", "derived", "personal/fit-0.safetensors"}

    erase.forget_participant(own_study, Identity("p01"))
    assert {path.name for path in own_study.runs.iterdir()} == {"personal", "notes"}
    assert [path.read_bytes() for path in personal.folder.glob("*.safetensors")] == [kept]
    assert not any(b'"p01"' in path.read_bytes() or b">p01<" in path.read_bytes() for path in personal.folder.iterdir())
    assert set(gk.evaluate(gk.load_run(own_study))["participant"]) == {"p02"}


@pytest.mark.parametrize("name", ["run.json", "fit-0.safetensors", "scores.parquet"])
@pytest.mark.parametrize(
    "garble", [lambda data: data[: len(data) // 2], lambda data: data[:900] + b"\xff" * 40 + data[940:]]
)
def test_damage_is_named_and_never_gives_a_result(own_study, name, garble):
    assert damage.damaged(own_study) == []
    path = own_study.runs / "small" / name
    path.write_bytes(garble(path.read_bytes()))
    (fault,) = damage.damaged(own_study)
    assert str(path) in fault
    with pytest.raises(gk.GazekitError, match="damaged"):
        gk.evaluate(gk.load_run(own_study, "small"), devices=["laptop", "tablet"])


def test_a_run_of_an_unknown_revision_asks_for_an_upgrade(own_study):
    path = own_study.runs / "small/run.json"
    info = json.loads(path.read_text())
    info["build"]["normalization"]["revision"] = 99
    path.write_text(json.dumps(info))
    with pytest.raises(gk.GazekitError, match="Upgrade gazekit"):
        gk.Predictor(gk.load_run(own_study))
