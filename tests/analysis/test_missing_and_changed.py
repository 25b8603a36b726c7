"""An export tells missing from zero, and one stimulus from another."""

import base64
import contextlib
import gzip
import json
import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import PIL.Image
import pytest
from playwright.sync_api import sync_playwright

import gazekit as gk
from gazekit.collector.simulated import SimulatedParticipant, simulate_session
from gazekit.recording.devices.files import write_device
from gazekit.recording.live.log import LOG_FILE, Marked, encode_record
from gazekit.recording.stimuli import protocol_for
from gazekit.video.encoder import Encoder
from gazekit.workflows.demo import DEVICES

LAPTOP = DEVICES["laptop"]
AREAS = "stimulus,area,x,y,width,height\n"


def view(study, participant, folder, steps='stimuli = "."\nseconds = 0.4', **options):
    trials = "".join(f'[[step]]\nkind = "trials"\n{step}\n' for step in steps.split("\n\n"))
    (folder / "p.toml").write_text('[[step]]\nkind = "circles"\ntargets = 9\n' + trials)
    options.setdefault("viewer", lambda scene: [((960, 540), scene.duration_ns / 1e9)])
    simulate_session(study, participant, "laptop", LAPTOP, protocol_for(study, folder / "p.toml"), **options)


def table(study, name, **options):
    return pd.read_csv(gk.export(study, study.root.with_name("out"), jobs=1, **options).folder / f"{name}.csv")


@pytest.fixture
def study(tmp_path):
    PIL.Image.new("RGB", (800, 450), "red").save(tmp_path / "cat.png")
    return gk.Study(tmp_path / "study")


def test_a_trial_without_a_face_has_no_dwell_time_and_is_in_no_mean(study, tmp_path):
    (tmp_path / "list.csv").write_text("image\n" + "cat.png\n" * 5)
    (tmp_path / "areas.csv").write_text(AREAS + "cat,all,0,0,800,450\n")
    person, onsets = SimulatedParticipant("p01", LAPTOP), []

    def viewer(scene):
        onsets.append(scene)
        return [((960, 540), 1.5)]

    def film(point_px, time_ns):
        return np.full((480, 640, 3), time_ns % 97, np.uint8) if len(onsets) == 2 else person.frame(point_px, time_ns)

    view(
        study,
        "p01",
        tmp_path,
        'stimuli = "list.csv"\nseconds = 1.5',
        film=film,
        viewer=viewer,
    )
    for options in ({"max_data_loss": 1}, {}):
        areas = table(study, "areas", max_error_deg=99, **options)
        assert areas["excluded"].tolist() == [False, True, False, False, False]
        assert areas.loc[1, "dwell_s":"first_fixation_duration_s"].isna().all()
    assert areas["dwell_s"].mean() == pytest.approx(1.5, abs=0.05)
    assert pd.read_csv(tmp_path / "out/trials.csv")["reason"].dropna().tolist() == ["no gaze"]
    assert "Fixation time in 4 trials" in (tmp_path / "out/report.html").read_text("utf-8")


def test_areas_that_are_added_moved_or_removed_hold_for_everybody(study, tmp_path):
    (tmp_path / "areas.csv").write_text(AREAS + "cat,old,0,0,200,200\ncat,moved,0,0,120,20\n")
    view(study, "p01", tmp_path)
    (tmp_path / "areas.csv").write_text(AREAS + "cat,moved,0,0,800,450\ncat,new,600,0,200,200\n")
    view(study, "p02", tmp_path)
    (tmp_path / "areas.csv").unlink()
    view(study, "p03", tmp_path)
    areas = table(study, "areas")
    assert areas["area"].tolist() == ["old", "moved", "new"] * 3
    assert areas.query("area == 'moved'")["dwell_share"].min() > 0.9


def test_a_picture_in_two_steps_has_the_areas_of_each(study, tmp_path):
    for folder in ("first", "second"):
        (tmp_path / folder).mkdir()
        shutil.copy(tmp_path / "cat.png", tmp_path / folder)
        (tmp_path / folder / "areas.csv").write_text(AREAS + f"cat,{folder},0,0,200,200")
    view(study, "p01", tmp_path, 'stimuli = "first"\nseconds = 0.4\n\nstimuli = "second"\nseconds = 0.4')
    assert table(study, "areas")[["block", "area"]].to_numpy().tolist() == [[1, "first"], [2, "second"]]


def test_a_changed_picture_has_a_name_of_its_own_in_every_export(study, tmp_path):
    (tmp_path / "list.csv").write_text("image,name\ncat.png,pet\n")
    view(study, "p02", tmp_path, steps := 'stimuli = "list.csv"\nseconds = 0.4')
    PIL.Image.new("RGB", (800, 450), "blue").save(tmp_path / "cat.png")
    view(study, "p01", tmp_path, steps)
    assert table(study, "trials")["stimulus"].tolist() == ["pet (2)", "pet"]
    (areas := tmp_path / "later.csv").write_text(AREAS + "cat.png,a,0,0,200,200\n")
    assert table(study, "areas", participants=["p01"], areas=areas)[["stimulus", "area"]].to_numpy().tolist() == [
        ["pet (2)", "a"]
    ]
    with pytest.raises(gk.GazekitError, match=r"Give rows for each of pet and pet \(2\)"):
        table(study, "areas", areas=areas)
    areas.write_text(AREAS + "pet,a,0,0,200,200\npet (2),b,0,0,200,200\n")
    assert table(study, "areas", areas=areas)["area"].tolist() == ["b", "a"]


def test_the_browser_draws_the_text_that_a_plot_cannot(study, tmp_path):
    (tmp_path / "list.csv").write_text("text\n你好，世界\nHello\n")  # noqa: RUF001
    view(study, "p01", tmp_path, 'stimuli = "list.csv"\nseconds = 0.4')
    table(study, "trials", max_error_deg=99)
    page = (tmp_path / "out/report.html").read_text("utf-8")
    drawings = [base64.b64decode(found).decode() for found in re.findall(r'svg\+xml;base64,([^"]+)', page)]
    assert len(drawings) == page.count("data:image/jpeg") == 2 and all("世界</text>" in each for each in drawings)


def test_a_padded_video_gives_the_fixations_and_the_rate_of_its_camera(study, tmp_path):
    person, rng = SimulatedParticipant("p01", LAPTOP), np.random.default_rng(0)
    points_px = [(300 + 1300 * (number % 2), 200 + 50 * number) for number in range(12)]
    frames = [person.frame(np.add(points_px[n // 8], rng.normal(0, 25, 2)), n * 10**9 // 15) for n in range(96)]
    for name, copies in (("plain", 1), ("padded", 2)):
        (folder := tmp_path / name).mkdir()
        with contextlib.closing(Encoder(folder / "video.mp4", (640, 480), 23)) as encoder:
            for number in range(96 * copies):
                encoder.write(frames[number // copies], number * 10**9 // (15 * copies))
        write_device(folder / "device.toml", LAPTOP)
        (folder / "events.csv").write_text("time_s,kind,x_px,y_px\n0.3,click,300,200\n")
        gk.import_recordings(study, folder, participant=name, device="laptop")
    assert table(study, "fixations").groupby("participant").size().to_dict() == {"padded": 12, "plain": 12}
    quality = pd.read_csv(tmp_path / "out/quality.csv")
    assert quality["frames_a_second"].tolist() == pytest.approx([15, 15], abs=0.5) and quality["data_loss"].max() < 0.02


def test_a_mark_stays_text_in_its_own_cell_and_bids_has_whole_milliseconds(tmp_path):
    study = gk.Study(shutil.copytree(Path(__file__).parents[1] / "stored/sessions-format-2", tmp_path / "study"))
    (session,) = study.sessions_at("own", "laptop")
    texts = {"first": "a\rb", "second": " =1+1"}
    records = [
        r.model_copy(update={"text": texts.get(r.text, "")}) if isinstance(r, Marked) else r for r in session.records
    ]
    (session.folder / LOG_FILE).unlink()
    (session.folder / LOG_FILE).write_bytes(b"".join(map(encode_record, records)))
    assert table(study, "trials", participants=["own"])["stimulus"].tolist() == ["a\rb", "' =1+1"]
    assert len(pd.read_csv(tmp_path / "out/gaze.csv").query("participant == 'own'")) == len(session.frame_times_ns())
    out = gk.export(study, tmp_path / "bids", format="bids", participants=["own"], jobs=1).folder
    assert pd.read_csv(next(out.rglob("*_events.tsv")), sep="\t")["stimulus"].tolist() == ["a b", "'=1+1"]
    lines = gzip.decompress(next(out.rglob("*_physio.tsv.gz")).read_bytes()).splitlines()
    (step_ms,) = set(np.diff([int(line.split()[0]) for line in lines]))
    assert step_ms * json.loads(next(out.rglob("*_physio.json")).read_text())["SamplingFrequency"] == pytest.approx(
        1000
    )


def test_the_report_keeps_conditions_apart_shows_gaze_beside_a_stimulus_and_fits_a_phone(study, tmp_path):
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is missing")
    (tmp_path / "list.csv").write_text("image,name,condition\n" + "".join(f"cat.png,{'x' * 90},{c}\n" for c in "ab"))
    view(study, "p01", tmp_path, 'stimuli = "list.csv"\nseconds = 0.4', viewer=lambda scene: [((10, 540), 0.4)])
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page(viewport={"width": 360, "height": 700})
        table(study, "trials", max_error_deg=99)
        page.goto((tmp_path / "out/report.html").as_uri())
        assert [title[-11:] for title in page.locator("h2").all_inner_texts()] == [
            "Summary",
            "Quality",
            "condition a",
            "condition b",
        ]
        assert study.sessions()[0].name in page.inner_text("#section-2") and "100% of it is outside" in page.inner_text(
            "#section-3"
        )
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        table(study, "trials", max_error_deg=0.01)
        page.goto((tmp_path / "out/replay.html").as_uri())
        assert page.get_by_label("Session").input_value().endswith("(excluded)")
        assert "worse than 0.01°" in page.inner_text("#excluded")
