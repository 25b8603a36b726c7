import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import PIL.Image
import pytest
from playwright.sync_api import sync_playwright

import gazekit as gk
from gazekit.analysis import bids
from gazekit.analysis.dwell import doubts, dwell
from gazekit.analysis.gaze import SessionGaze
from gazekit.analysis.quality import data_loss
from gazekit.collector.simulated import simulate_session
from gazekit.protocols.stimulus import Area
from gazekit.recording.stimuli import protocol_for
from gazekit.tracking.fixations import find_fixations


def dwell_s(folder):
    return pd.read_csv(folder / "areas.csv").set_index(["participant", "stimulus", "area"])["dwell_s"].to_dict()


@pytest.fixture(scope="module")
def quick(viewing, tmp_path_factory):
    """Exported with no run."""
    return gk.export(viewing.study, tmp_path_factory.mktemp("quick") / "out", jobs=1)


def test_the_manuals_commands_give_dwell_times_within_a_tenth(viewing, gazekit, tmp_path):
    shutil.copytree(viewing.study.root, tmp_path / "study")
    for command in viewing.manual["console"].splitlines()[1:]:
        output = gazekit(*command.split()[2:], cwd=tmp_path).stdout
    assert "4 trials of 2 participants" in output and "Excluded: 0 of 2" in output
    assert dwell_s(tmp_path / "results") == pytest.approx(viewing.dwell_s, rel=0.1)
    table = subprocess.check_output([sys.executable, "-c", viewing.manual["python"]], cwd=tmp_path, text=True)
    assert "Zoë 2" in table and "road" in table
    assert set(gk.dataframe(gk.Study(tmp_path / "study"))["event"]) <= {"click", "touch"}  # no check, and no trial
    assert set(pd.read_csv(tmp_path / "results/quality.csv")["model"]) == {gk.load_run(tmp_path / "study").name}


def test_without_a_run_the_circles_give_a_model_and_the_tables_agree(viewing, quick):
    gaze, trials, fixations, areas, quality = (
        pd.read_csv(quick.folder / f"{name}.csv") for name in ("gaze", "trials", "fixations", "areas", "quality")
    )
    assert dwell_s(quick.folder) == pytest.approx(viewing.dwell_s, rel=0.1)
    assert set(quality["model"]) == {"own dots"} and quality["check_dots"].tolist() == [14, 14]
    assert quality["accuracy_deg"].between(0.05, 2).all() and (quality["data_loss"] < 0.1).all()
    assert trials["duration_s"].tolist() == pytest.approx([4] * 4, abs=0.01) and not trials["excluded"].any()
    assert areas["visits"].tolist() == [3] * 8 and not areas[["too_small", "too_close"]].any(axis=None)
    assert fixations.groupby(["participant", "trial"]).size().between(6, 12).all()
    assert fixations.groupby(["participant", "trial"])["duration_s"].sum().between(3.8, 4.002).all()
    frames = gaze.merge(trials, on=["participant", "trial"]).dropna(subset="x_px")
    on_screen_px = frames["left_px"] + frames["stimulus_x_px"] * frames["width_px"] / 1600
    assert np.allclose(on_screen_px, frames["x_px"], atol=0.3) and frames["trial_time_s"].between(0, 4.01).all()
    assert gaze.groupby("participant")["distance_mm"].median()["p01"] == pytest.approx(550, rel=0.2)
    assert all((quick.folder / file).exists() for file in trials["file"])


def test_the_replay_draws_a_trial(quick):
    if not (path := shutil.which("chromium")):
        pytest.skip("Chromium is missing")
    with sync_playwright() as playwright:
        page, errors = playwright.chromium.launch(executable_path=path).new_page(), []
        page.on("pageerror", errors.append)
        page.goto((quick.folder / "replay.html").as_uri())
        page.get_by_label("Trial").select_option(index=1)
        whole = page.locator("canvas").screenshot()
        page.get_by_label("Time").fill("500")
        assert page.locator("canvas").screenshot() != whole and page.inner_text("output") == "0.50 s" and not errors
    assert (quick.folder / "report.html").read_text().count("data:image/jpeg") == 4


def test_other_areas_a_strict_rule_and_files_that_are_not_ours(viewing, gazekit, tmp_path):
    (mine := tmp_path / "areas.csv").write_text(
        'Mine\n\nStimulus;Area;X;Y;Width;Height\nBEACH;"=<b>dot</b>";240;190;20,5;20\nbeach.png;next;270;190;20;20\n'
    )
    options = "--study", viewing.study.root, "--participant", "P01", "--areas", mine
    assert "is from no export" in gazekit("export", "--out", tmp_path, *options, code=1).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["areas.csv"]
    assert "Too small or too close" in gazekit("export", "--out", tmp_path / "out", *options).stdout
    assert "<b>dot" not in "".join(path.read_text() for path in (tmp_path / "out").glob("*.html"))
    (tmp_path / "out/notes.txt").write_text("mine")
    (killed := tmp_path / "out/.gazekit-export-unfinished").mkdir()
    gazekit("export", "--out", tmp_path / "out", "--max-error", 0.01, *options)
    areas = pd.read_csv(tmp_path / "out/areas.csv")
    assert areas["area"].tolist() == ["'=<b>dot</b>", "next"] and areas[["too_small", "excluded"]].all(axis=None)
    assert pd.read_csv(tmp_path / "out/quality.csv")["reason"].tolist() == ["accuracy worse than 0.01°"]
    assert (tmp_path / "out/notes.txt").exists() and not killed.exists()
    assert "another format" in gazekit("export", "--out", tmp_path / "out", "--format", "bids", *options, code=1).stderr
    assert "no session with video" in gazekit("export", "--study", tmp_path, "--out", tmp_path / "x", code=1).stderr
    assert not (tmp_path / "x").exists()


def test_bids_passes_the_validator_and_what_that_misses(viewing, quick, tmp_path):
    gk.export(viewing.study, out := tmp_path / "bids", format="bids", jobs=2)
    validator = [Path(sys.executable).with_name("bids-validator-deno"), out, "--format", "json"]
    report = json.loads(
        subprocess.run(validator, capture_output=True, env={"HOME": tmp_path, "DENO_NO_UPDATE_CHECK": "1"}).stdout
    )
    assert [issue for issue in report["issues"]["issues"] if issue["severity"] == "error"] == []
    assert report["summary"]["subjects"] and sorted(report["summary"]["subjects"]) == ["Zoe2", "p01"]
    stem = out / "sub-p01/beh/sub-p01_task-viewing_acq-laptop_run-1"
    about = json.loads(Path(f"{stem}_recording-eye1_physio.json").read_text())
    samples = pd.read_csv(f"{stem}_recording-eye1_physio.tsv.gz", sep="\t", names=about["Columns"])
    assert about["SamplingFrequency"] == pytest.approx(1000 / 33)  # the circles are filmed at 10
    assert about["PhysioType"] == "eyetrack" and all(about[column]["Units"] for column in about["Columns"])
    assert np.allclose(np.diff(samples["timestamp"]), 1000 / about["SamplingFrequency"], atol=0.01)
    screen = json.loads(Path(f"{stem}_events.json").read_text())["StimulusPresentation"]
    assert screen["ScreenResolution"] == [1920, 1080] and screen["ScreenOrigin"] == ["top", "left"]
    assert 0.4 < screen["ScreenDistance"] < 0.7 and 0.25 < screen["ScreenSize"][0] < 0.4
    onset_s = pd.read_csv(f"{stem}_events.tsv", sep="\t")["onset"][0]
    frames = pd.read_csv(quick.folder / "gaze.csv").query("participant == 'p01' and trial == 1")
    during = samples[samples["timestamp"].between(1000 * onset_s, 1000 * onset_s + 4000)]
    assert during["x_coordinate"].mean() == pytest.approx(frames["x_px"].mean(), abs=20)


def test_sessions_without_trials_are_exported_too(own_study, tmp_path):
    made = gk.export(own_study, tmp_path / "out", gk.load_run(own_study), participants=["p02"], drift="none")
    assert made.quality["trials"].tolist() == [0, 0] and made.quality["accuracy_deg"].isna().all()
    assert len(pd.read_csv(made.folder / "gaze.csv")) > 200 and pd.read_csv(made.folder / "areas.csv").empty


def test_another_picture_of_the_same_name_keeps_its_own_areas(viewing, tmp_path):
    study = gk.Study(shutil.copytree(viewing.study.root, tmp_path / "study"))
    PIL.Image.new("RGB", (1600, 900)).save(tmp_path / "beach.png")
    (tmp_path / "areas.csv").write_text("stimulus,area,x,y,width,height\nbeach,all,0,0,1600,900\n")
    (tmp_path / "other.toml").write_text('[[step]]\nkind = "trials"\nstimuli = "."\nseconds = 0.5\n')
    simulate_session(study, "p01", "laptop", study.device("laptop"), protocol_for(study, tmp_path / "other.toml"))
    areas = pd.read_csv(gk.export(study, tmp_path / "out", participants=["p01"]).folder / "areas.csv")
    assert areas.groupby("stimulus")["area"].agg(list)[["beach.png", "beach.png (2)"]].tolist() == [
        ["left", "right"],
        ["all"],
    ]
    with pytest.raises(gk.GazekitError, match="not the same picture"):
        gk.export(study, tmp_path / "out", areas=tmp_path / "areas.csv")


def test_a_camera_that_slows_down_loses_no_data_and_no_dwell_time():
    """30 frames a second before the trial of 4 s, and 15 in it. The eyes jump every 0.4 s."""
    times_ns = np.concatenate([np.arange(-300, 0) * 10**9 // 30, np.arange(61) * 10**9 // 15])
    x_px, trial_ns, period_ns = 10.0 * (times_ns // (4 * 10**8) % 2), [(0, 4 * 10**9)], 1e9 / 30
    frames = pd.DataFrame({"time_ns": times_ns, "x_px": x_px})

    def loss(frames):
        return data_loss(SessionGaze(None, None, frames), trial_ns, period_ns)

    assert loss(frames) == pytest.approx(0)
    assert loss(frames.assign(x_px=frames["x_px"].mask(frames.index.isin(range(315, 330))))) == pytest.approx(0.25)
    assert loss(frames.drop(range(316, 330))) == pytest.approx(0.9 / 4) and loss(frames[:299]) == 1
    found = find_fixations(times_ns, np.column_stack([x_px, x_px]))
    assert [each.end_ns - each.start_ns for each in found[-9:-1]] == pytest.approx([4e8] * 8)
    gaze = frames.assign(time_s=times_ns / 1e9, y_px=0, distance_mm=500, error_deg=1)
    assert bids._on_a_grid(gaze, 30)["x_px"].notna().all()


def test_sessions_that_fail_are_named_and_the_others_are_exported(viewing, quick, tmp_path, caplog):
    study = gk.Study(shutil.copytree(viewing.study.root, tmp_path / "study", copy_function=shutil.copyfile))
    (whole,), faults = study.sessions_at("p01", "laptop"), ["session.json", "setup.json", "video-*", "device.toml"]
    shutil.rmtree(study.recordings / "Zoë 2")
    for number, fault in enumerate(faults):
        folder = shutil.copytree(whole.folder, whole.folder.with_name(f"copy{number}"))
        whole.info.model_copy(update={"id": str(number) * 32}).write(folder / "session.json")
        for path in folder.glob(fault):
            path.write_text("garbled" if number < 3 else path.read_text().replace("= 480", "= 360"))
    made = gk.export(study, tmp_path / "out", jobs=1)
    assert sorted(made.left_out) == [f"p01/laptop/copy{number}" for number in range(4)]
    assert "shape" in made.left_out["p01/laptop/copy3"] and str(tmp_path) not in str(made.left_out)
    assert dwell_s(made.folder) == {key: value for key, value in dwell_s(quick.folder).items() if key[0] == "p01"}
    quality = pd.read_csv(made.folder / "quality.csv").set_index("session")
    assert quality["excluded"].tolist() == [False] + [True] * 4 and "no video" in quality["reason"]["copy2"]
    for text in (caplog.text, (made.folder / "report.html").read_text("utf-8")):
        assert all(f"{name} is left out" in text for name in made.left_out)
    shutil.rmtree(whole.folder)
    with pytest.raises(gk.GazekitError, match="No session can be exported"):
        gk.export(study, tmp_path / "out", jobs=1)
    assert len(dwell_s(made.folder)) == 4


def box(name, x, y, side):
    return Area(name=name, corners_px=((x, y), (x + side, y), (x + side, y + side), (x, y + side)))


def test_dwell_visits_and_doubts():
    points_px, spans_s = np.array([[50.0, 5], [5, 5], [6, 6], [50, 5], [5, 5]]), np.arange(10).reshape(5, 2) / 10
    found = dwell(box("a", 0, 0, 10), points_px, spans_s)
    assert list(found.values()) == pytest.approx([0.3, 3, 2, 0.2, 0.1])
    areas = [box("face", 0, 0, 400), box("eye", 170, 170, 60), box("other eye", 240, 170, 60), box("far", 900, 0, 200)]
    assert doubts(areas, 50) == [(False, False), (True, True), (True, True), (False, False)]
