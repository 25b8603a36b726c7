import json
import logging
import os
import subprocess
import sys

import numpy as np
import pytest
import safetensors.torch
import torchvision

import gazekit as gk
from gazekit.collector.simulated import simulate_session
from gazekit.geometry.angles import angle_between_deg, vector_from_pitch_yaw
from gazekit.protocols.protocol import Protocol
from gazekit.protocols.steps.circles import Circles
from gazekit.registries import MODELS
from gazekit.runs.scores import stored_scores
from gazekit.runs.unfinished import fits_cache
from gazekit.training import loop

QUICK = {"epochs": 2, "jobs": 1}


def weights(run):
    return [(run.folder / fit.file).read_bytes() for fit in run.info.fits]


def test_the_command_reports_its_holdout_and_evaluate_agrees(simulated, gazekit):
    printed = gazekit(
        "train", "--devices", "Laptop, tablet", "--participant", "p02", "--name", "both", "--study", simulated.root
    )
    result = json.loads(gazekit("evaluate", "both", "--json", "--study", simulated.root).stdout)
    assert list(result["devices"]) == ["laptop", "tablet"]
    assert result["error_deg"] == pytest.approx(sum(device["error_deg"] for device in result["devices"].values()) / 2)
    for device in result["devices"].values():
        assert device["samples"] == 12
        assert device["error_deg"] < device["centre_error_deg"] / 3
        assert f"{device['error_deg']:.2f}" in printed.stdout
    assert "from before the held-out samples were fitted in" in printed.stdout
    assert "hardly better" not in printed.stderr


def test_a_model_that_has_learned_nothing_is_called_so(simulated, gazekit):
    options = [
        "--participant",
        "p02",
        "--devices",
        "tablet",
        "--weights",
        "random",
        "--model",
        "plain",
        "--epochs",
        0.1,
    ]
    assert "On tablet this is hardly better" in gazekit("train", *options, "--study", simulated.root).stderr


def test_validation_sessions_give_data_quality(simulated):
    run = gk.load_run(simulated, "small")
    scores = stored_scores(run)
    assert len(scores) == 20 and scores["session"].nunique() == 1
    assert 0 < scores["accuracy_deg"].mean() < 2.5 and 0 < scores["precision_deg"].mean() < 2
    assert scores["data_loss"].between(0, 0.5).all()
    assert "Data quality" in (run.folder / "report.html").read_text("utf-8")
    assert sum(map(len, run.info.seen.values())) == 56


@pytest.mark.parametrize(
    "model", ["single-device", "pooled", "menet", "menet-paper", "plain", "linear", "linear-mixed", "svr"]
)
def test_every_model_learns(simulated, model):
    options = {"epochs": 20} if MODELS[model].has_network else {}
    run = gk.train(simulated, model=model, group=["participant", "device"], **{"jobs": 1} | options)
    scores = gk.evaluate(run)
    assert len(run.info.fits) == {"single-device": 4, "pooled": 2}.get(model, 1)
    assert scores["error_deg"].mean() < 0.6 * scores["centre_error_deg"].mean()


@pytest.mark.parametrize("options", ["--backbone resnet18 --model menet", "--backbone googlenet", "--recipe paper"])
def test_every_backbone_runs_through_the_command_line(own_study, gazekit, looking, options):
    few = ["--participant", "p02", "--limit", "laptop=4,tablet=4", "--epochs", "1", "--holdout", "none"]
    printed = gazekit("train", *options.split(), *few, "--name", "big", "--study", own_study.root)
    assert "Training will take about" in printed.stderr
    info = json.loads((own_study.runs / "big/run.json").read_text())
    assert info["build"]["normalization"]["face_px"] == (448 if "paper" in options else 224)
    assert info["build"]["align"] == ("same-frame" if "paper" in options else "window")
    run = gk.load_run(own_study, "big")
    assert next(gk.predict(run, looking.path, device="laptop")).status == "ok"


def test_imagenet_weights_come_through_the_hubs_client(own_study, gazekit, tmp_path):
    repository, commit = tmp_path / "hub/models--timm--resnet18.a1_in1k", "a" * 40
    options = ["--backbone", "resnet18", "--weights", "imagenet", "--participant", "p02", "--epochs", 0.1]
    command = ["train", *options, "--holdout", "none", "--name", "warm", "--study", own_study.root]
    offline = os.environ | {"HF_HUB_CACHE": str(repository.parent), "HF_HUB_OFFLINE": "1"}
    assert "'imagenet' could not be loaded" in gazekit(*command, code=1, env=offline).stderr

    state = torchvision.models.resnet18().state_dict()
    state["bn1.weight"].fill_(3)
    for folder in ("refs", f"snapshots/{commit}"):
        (repository / folder).mkdir(parents=True)
    (repository / "refs/main").write_text(commit)
    safetensors.torch.save_file(state, repository / f"snapshots/{commit}/model.safetensors")
    gazekit(*command, env=offline)
    run = gk.load_run(own_study, "warm")
    assert run.load(run.info.fits[0]).features.tensors["network.trunk.0.weight"] == pytest.approx(3, abs=0.05)


def test_the_seed_alone_decides_the_result(simulated):
    runs = [
        gk.train(simulated, devices=["tablet"], holdout="none", epochs=2, seed=seed, jobs=jobs)
        for seed, jobs in ((3, 1), (3, 2), (4, 1))
    ]
    assert weights(runs[0]) == weights(runs[1]) != weights(runs[2])


@pytest.mark.parametrize("model", ["multi-device", "menet-paper"])
def test_an_interrupted_fit_goes_on_to_the_same_result(simulated, monkeypatch, caplog, model):
    options = {"model": model, "participants": ["p02"], "holdout": "none", "epochs": 9, "jobs": 1}
    unbroken, steps, learn = gk.train(simulated, **options), [], loop.Trainer._learn

    def counted(trainer, *arguments):
        steps.append(trainer.step)
        if steps == list(range(18)):
            raise KeyboardInterrupt
        learn(trainer, *arguments)

    monkeypatch.setattr(loop.Trainer, "_learn", counted)
    monkeypatch.setattr(loop, "CHECKPOINT_EVERY_S", 0)
    monkeypatch.setattr(loop, "CHECKPOINT_TIME_SHARE", 1e9)
    with pytest.raises(KeyboardInterrupt):
        gk.train(simulated, **options)
    with caplog.at_level(logging.INFO, "gazekit"):
        assert weights(gk.train(simulated, **options)) == weights(unbroken)
    assert steps[17:19] == [17, 17]
    assert "Going on from where" in caplog.text


def test_a_killed_command_leaves_no_run_and_can_be_run_again(own_study, gazekit, wait_for):
    arguments = ["train", "--participant", "p02", "--holdout", "none", "--epochs", "20", "--study", own_study.root]
    with subprocess.Popen([sys.executable, "-m", "gazekit", *arguments]) as process:
        wait_for(lambda: list(fits_cache(own_study).glob("*/progress")), 120)
        process.kill()
    assert [path.name for path in own_study.runs.iterdir()] == ["small"]
    assert "Saved the run multi-device-1" in gazekit(*arguments).stdout


def test_a_run_starts_from_another_and_never_scores_what_that_saw(simulated):
    first = gk.train(simulated, model="plain", participants=["p01"], holdout="none", epochs=25, weights="random")
    options = {"model": "plain", "epochs": 1}
    second, scratch = gk.train(simulated, init=first.name, **options), gk.train(simulated, weights="random", **options)
    assert set(stored_scores(second)["participant"]) == {"p02"}
    errors = [stored_scores(run).query("participant == 'p02'")["error_deg"].mean() for run in (second, scratch)]
    assert errors[0] < 0.8 * errors[1]


def test_evaluate_takes_only_what_a_run_has_not_seen(simulated, caplog):
    options = {"participants": ["p02"], "holdout": "none", **QUICK}
    run = gk.train(simulated, limit={"tablet": 0}, **options)
    assert gk.evaluate(run).groupby("device").size().to_dict() == {"tablet": 36}
    gk.Predictor(run, device="tablet")
    assert "has not seen the device tablet" in caplog.text
    with pytest.raises(gk.GazekitError, match="has seen every explicit sample"):
        gk.evaluate(gk.train(simulated, **options))


def test_a_later_session_takes_the_holdouts_place_only_with_enough_samples(own_study):
    for seed, (circles, scored) in enumerate([(1, 20), (4, 5)]):
        plan = Protocol(name="explicit", step=(Circles(targets=circles),))
        simulate_session(own_study, "p01", "laptop", own_study.device("laptop"), plan, 20 + seed)
        gk.build_dataset(own_study, jobs=1)
        assert len(gk.evaluate(gk.load_run(own_study))) == scored


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"devices": ["phone"]}, r"Unknown device 'phone'\. Known: laptop, tablet\. .*gazekit build-dataset"),
        ({"participants": ["p1"]}, "Did you mean 'p01'"),
        ({"limit": {"tv": 1}}, "Unknown device 'tv'"),
        ({"source": "implicit"}, "Too few implicit samples"),
        ({"limit": {"laptop": 0, "tablet": 0}}, "Too few samples"),
        ({"name": "small"}, "exists. Choose another --name"),
        ({"name": "../out"}, "can't be the name of a run"),
        ({"init": "gone"}, "Unknown run 'gone'"),
        ({"init": "small", "backbone": "resnet18"}, "one backbone"),
        ({"model": "menet", "backbone": "alexnet"}, "menet runs on"),
        ({"group": ["person"]}, "group"),
        ({"epohcs": 3}, "epohcs"),
    ],
)
def test_what_cannot_be_trained_says_why_and_makes_nothing(simulated, options, message):
    before = set(simulated.runs.iterdir())
    with pytest.raises(gk.GazekitError, match=message):
        gk.train(simulated, **options)
    assert set(simulated.runs.iterdir()) == before


def test_real_eyes(shared, tmp_path):
    study, eyes = gk.Study(tmp_path), shared / "real/mpiigaze_eyes"
    gk.import_recordings(study, eyes / "p00_train.npz", "arrays")
    gk.build_dataset(study)
    gazes = list(gk.predict(gk.train(study, holdout="none", epochs=6), eyes / "p00_test.npz"))
    predicted_rad = np.array([(gaze.pitch_rad, gaze.yaw_rad) for gaze in gazes])
    labels_rad = np.load(eyes / "p00_test.npz")["gaze_pitch_yaw_rad"]
    assert angle_between_deg(*map(vector_from_pitch_yaw, (predicted_rad, labels_rad))).mean() < 2.5
    assert gazes[0].point_px is None
