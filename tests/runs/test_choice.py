"""Which run answers where none is named."""

import shutil

import pytest

import gazekit as gk
from gazekit.runs.choice import choose_run, run_to_work_on


@pytest.fixture(scope="module")
def study(simulated, tmp_path_factory):
    """Trained in this order: p01's laptop, p01's tablet, and p02's laptop."""
    study = gk.Study(
        shutil.copytree(
            simulated.root, tmp_path_factory.mktemp("choice") / "s", ignore=shutil.ignore_patterns("runs", "exper*")
        )
    )
    for participant, device in (("p01", "laptop"), ("p01", "tablet"), ("p02", "laptop")):
        options = {"recipe": "quick", "holdout": "none", "name": f"{participant}-{device}", "jobs": 1}
        gk.train(study, participants=[participant], devices=[device], **options)
    return study


@pytest.mark.parametrize(
    ("participant", "device", "name"),
    [
        ("p01", "laptop", "p01-laptop"),
        ("P01", "Laptop", "p01-laptop"),
        ("p01", None, "p01-tablet"),
        ("p02", "tablet", "p02-laptop"),
        (None, "tablet", "p01-tablet"),
        (None, None, "p02-laptop"),
    ],
)
def test_their_own_run_on_that_device_comes_before_a_newer_one(study, looking, participant, device, name):
    assert choose_run(study, participant, device).name == name
    with gk.Tracker(study, participant=participant, device=device, camera=looking.path) as tracker:
        assert tracker.predictor.run.name == name


def test_the_commands_choose_as_the_tracker_does(study, gazekit, looking):
    whose = ["--participant", "p01", "--device", "laptop", "--study", study.root]
    for command in (["track", "--out", "-", "--camera", looking.steady_path], ["predict", looking.steady_path]):
        named = gazekit(command[0], "p01-laptop", *command[1:], *whose).stdout
        assert gazekit(*command, *whose).stdout == named
    session = study.sessions_at("p01", "laptop")[0].folder
    assert "p01-laptop" in "".join(gazekit("predict", session, "--study", study.root).stderr.split())
    assert run_to_work_on(study, None, ["p01"]).name == "p01-tablet"


def test_a_slip_in_a_name_is_refused_and_somebody_new_gets_the_shipped_model(study, gazekit, looking, caplog):
    with pytest.raises(gk.GazekitError, match="Did you mean 'p01'"):
        gk.Tracker(study, participant="p1", device="laptop", camera=looking.path)
    errors = gazekit("predict", looking.path, "--participant", "p1", "--study", study.root, code=1).stderr
    assert "Did you mean 'p01'" in errors
    with gk.Tracker(study, participant="p03", device="laptop", camera=looking.path) as tracker:
        assert tracker.predictor.run.is_uncalibrated and "shipped model" in caplog.text
