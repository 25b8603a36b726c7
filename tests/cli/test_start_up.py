import subprocess
import sys

import pytest


def imported_by(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "gazekit", *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    return {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}


def test_help_imports_nothing_heavy():
    assert imported_by("--help") & {"typer", "torch", "numpy", "pydantic", "cv2"} == {"typer"}


def test_tracking_with_the_default_model_imports_only_what_it_needs(simulated, looking):
    imported = imported_by("track", "small", "--camera", looking.path, "--out", "-", "--study", simulated.root)
    assert imported & {"cv2", "torch", "pandas", "scipy", "matplotlib"} == {"cv2"}


def test_training_the_default_model_leaves_out_torchs_compiler(own_study):
    imported = imported_by(
        "train", "--participant", "p02", "--holdout", "none", "--epochs", 2, "--study", own_study.root
    )
    assert imported & {"torch", "torch._dynamo", "triton"} == {"torch"}


@pytest.mark.parametrize(
    ("command", "next_step"),
    [
        ("train", "gazekit build-dataset"),
        ("evaluate", "gazekit train"),
        ("track", "gazekit train"),
        ("adapt", "gazekit train"),
    ],
)
def test_an_empty_study_names_the_next_step_and_stays_empty(gazekit, tmp_path, command, next_step):
    assert next_step in gazekit(command, code=1, cwd=tmp_path).stderr
    assert not any(tmp_path.iterdir())


def test_a_wrong_option_exits_with_2(gazekit, tmp_path):
    assert "phone=1,tv=20" in gazekit("train", "--limit", "phone", code=2, cwd=tmp_path).stderr


def test_the_help_shows_no_value_after_a_flag(gazekit):
    printed = gazekit("experiment", "--help").stdout
    assert "--overwrite" in printed and "<bool>" not in printed


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("invite --protocol one-point", "for nobody"),
        ("invite --revoke p01 p02", "--revoke p01,p02"),
        ("invite p01 --places 5", "--open"),
        ("experiment kfold", "mean 'k-fold'"),
    ],
)
def test_what_would_have_no_effect_is_refused(gazekit, tmp_path, arguments, words):
    assert words in " ".join(gazekit(*arguments.split(), code=2, cwd=tmp_path).stderr.replace("│", "").split())
