"""No real file of these data sets is at hand. These are written to their descriptions, from rendered faces."""

import json
import shutil
import subprocess
import sys

import cv2
import h5py
import numpy as np
import pandas as pd
import pytest
from distributed import LocalCluster

import gazekit as gk
from gazekit.dataset.build import steps
from gazekit.face.landmarkers import open_landmarker
from gazekit.face.normalization import normalizing_rotation
from gazekit.geometry.angles import angle_between_deg, pitch_yaw_from_vector
from gazekit.recording.devices.files import read_device
from gazekit.recording.importing import copies, storing
from gazekit.video.encoder import Encoder
from gazekit.video.images import decode_image
from gazekit.workflows.check import damage

TRUE_GAZE, TRUE_EYES = [f"gaze_{axis}" for axis in "xyz"], [f"eyes_{axis}_mm" for axis in "xyz"]


def stills(rendered, device, count):
    folder = rendered / "p01" / device / "1-explicit"
    rows = pd.read_csv(folder / "labels.csv").merge(pd.read_csv(folder / "truth.csv"))
    return rows[rows["blink"] < 0.2][:count].assign(path=lambda rows: [folder / name for name in rows["image"]]), folder


def built(path, format, **options):
    gk.import_recordings(study := gk.Study(path.parent / "study"), path, format, jobs=1, **options)
    gk.build_dataset(study, jobs=1)
    assert damage(study) == []
    return study, gk.dataframe(study, images=True)


def refusal(path, format):
    with pytest.raises(gk.GazekitError) as caught:
        gk.import_recordings(study := gk.Study(path.parent / "study"), path, format, jobs=1)
    assert [path.name for path in study.root.rglob("*") if path.is_file()] in ([], ["import.lock"])
    return str(caught.value)


@pytest.fixture
def gazecapture(rendered, tmp_path):
    """Two recordings, of 12 frames each. In the second, the last four were taken upside down."""
    rows, source = stills(rendered, "phone", 24)
    device = read_device(source / "device.toml")
    screen = device.screen_geometry()
    for name, split, part in (("00002", "train", rows[:12]), ("00003", "val", rows[12:])):
        (frames := tmp_path / "set" / name / "frames").mkdir(parents=True)
        names = [f"{number:05d}.jpg" for number in range(12)]
        for path, frame in zip(part["path"], names, strict=True):
            shutil.copy(path, frames / frame)
        points_px = part[["x_px", "y_px"]].to_numpy()
        from_camera_cm = -screen.to_camera_mm(points_px)[:, :2] / 10
        is_turned = (np.arange(12) >= 8) & (name == "00003")
        points_px = points_px + is_turned[:, None] * [30, 0]
        dots = dict(
            zip(["XPts", "YPts", "XCam", "YCam"], np.hstack([points_px / 2, from_camera_cm]).T.tolist(), strict=True)
        )
        sizes = {"W": [device.screen_px[0] / 2] * 12, "H": [device.screen_px[1] / 2] * 12}
        contents = {
            "frames": names,
            "dotInfo": dots | {"DotNum": list(range(12)), "Time": [1.0] * 12},
            "screen": sizes | {"Orientation": (1 + is_turned).tolist()},
            "info": {"DeviceName": "iPhone 6", "Dataset": split},
        }
        for stem, content in contents.items():
            (frames.parent / f"{stem}.json").write_text(json.dumps(content))
    return tmp_path / "set"


def test_gazecapture_gives_the_true_gaze_the_screen_and_the_official_split(gazecapture, rendered, monkeypatch):
    monkeypatch.setattr(steps, "BATCH_EVENTS", 1)
    (study, samples), (truth, source) = built(gazecapture, "gazecapture"), stills(rendered, "phone", 24)
    assert list(map(str, study.sessions())) == [
        "00002/iPhone 6/portrait",
        *(f"00003/iPhone 6/{way}" for way in ("portrait", "upside-down")),
    ]
    assert angle_between_deg(samples[TRUE_GAZE].to_numpy(), truth[TRUE_GAZE].to_numpy()).mean() < 2
    true, found = read_device(source / "device.toml"), study.sessions()[0].device
    assert found.screen_size_mm == pytest.approx(true.screen_size_mm, abs=0.2)
    assert (found.camera.x_mm, found.camera.y_mm) == pytest.approx((true.camera.x_mm, true.camera.y_mm), abs=0.2)
    for split, people in (("train", ["00002"] * 12), ("val", ["00003"] * 12), ("test", [])):
        assert [item["participant"] for item in gk.torch_dataset(study, split, "gazecapture")] == people
    assert "Krafka" in (study.root / "dataset/README.md").read_text("utf-8")


@pytest.mark.parametrize(
    ("file", "change", "message"),
    [
        ("dotInfo.json", lambda dots: dots["XCam"].__setitem__(5, None), "dotInfo.json, row 5: XCam is None"),
        ("screen.json", lambda screen: screen["Orientation"].__setitem__(2, 7), "screen.json, row 2"),
        ("frames.json", list.pop, "11 rows in frames.json"),
        ("frames.json", lambda names: names.__setitem__(0, "../../00002/frames/00000.jpg"), "not a path within"),
        ("info.json", dict.clear, "info.json has no DeviceName"),
    ],
)
def test_a_bad_recording_is_named_and_nothing_is_imported(gazecapture, file, change, message):
    change(content := json.loads((path := gazecapture / "00003" / file).read_text()))
    path.write_text(json.dumps(content))
    assert message in refusal(gazecapture, "gazecapture")


def test_an_interrupted_import_goes_on_and_a_finished_one_reads_nothing(gazecapture, tmp_path, monkeypatch):
    study, read = gk.Study(tmp_path / "study"), []

    def counted(job):
        read.append(job.session.name)
        if len(read) == 3:
            raise KeyboardInterrupt
        copies.copy_deferred(job)

    monkeypatch.setattr(storing, "copy_deferred", counted)
    with pytest.raises(KeyboardInterrupt):
        gk.import_recordings(study, gazecapture, "gazecapture", jobs=1)
    assert study.sessions() == []
    assert len(gk.import_recordings(study, gazecapture, "gazecapture", jobs=1).added) == 3
    assert gk.import_recordings(study, gazecapture, "gazecapture", jobs=1).already_there == 3
    assert read == ["portrait", "portrait", "upside-down", "upside-down"]
    moved = shutil.copytree(gazecapture, tmp_path / "moved")
    assert gk.import_recordings(study, moved, "gazecapture", jobs=1).already_there == 3
    assert damage(study) == [] and not list(study.cache.rglob("*.jpg"))


def test_a_cluster_imports_what_one_process_does(gazecapture, gazekit, tmp_path):
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}
    there, here = gk.Study(tmp_path / "there"), gk.Study(tmp_path / "here")
    with LocalCluster(n_workers=1, threads_per_worker=2, **options) as cluster:
        address = cluster.scheduler_address
        gazekit("import", "set", "--format", "gazecapture", "--cluster", address, "--study", "there", cwd=tmp_path)
    gk.import_recordings(here, gazecapture, "gazecapture", jobs=1)
    contents = [[(str(s), s.info.content_sha256) for s in study.sessions()] for study in (there, here)]
    assert contents[0] == contents[1] and len(contents[0]) == 3


def eyediap(rendered, tmp_path, in_world=False):
    """30 frames, of which the fourth and the sixth have no target."""
    rows, source = stills(rendered, "tv", 30)
    device, folder = read_device(source / "device.toml"), tmp_path / "set/Data/1_A_CS_M"
    folder.mkdir(parents=True)
    encoder = Encoder(tmp_path / "video.mp4", device.frame_px, 14)
    for number, path in enumerate(rows["path"]):
        encoder.write(cv2.imread(path), number * 40_000_000)
    encoder.close()
    (tmp_path / "video.mp4").rename(folder / "rgb_vga.mov")
    targets_m = device.screen_geometry().to_camera_mm(rows[["x_px", "y_px"]].to_numpy(float)) / 1000
    targets_m = (targets_m - [0, 0, 1]) * [1, -1, -1] if in_world else targets_m
    table = np.column_stack([np.arange(30), rows[["x_px", "y_px"]], targets_m])
    lines = ["frame;x;y;X;Y;Z", *(";".join(map(str, row)) for row in table)]
    lines[4], lines[6] = "3;;", ""
    (folder / "screen_coordinates.txt").write_text("\r\n".join(lines))
    lens = "\n".join(";".join(map(str, row)) for row in device.intrinsics(device.frame_px).matrix)
    size = "{};{}".format(*device.frame_px)
    (folder / "rgb_vga_calibration.txt").write_text(
        f"[resolution]\n{size}\n[intrinsics]\n{lens}\n[R]\n1;0;0\n0;-1;0\n0;0;-1\n[T]\n0\n0\n1\n"
    )
    shutil.copytree(folder, folder.with_name("1_A_FT_S"))
    return tmp_path / "set", rows.reset_index(drop=True), device


@pytest.mark.parametrize("in_world", [False, True])
def test_eyediap_gives_the_true_gaze_in_whichever_frame_its_targets_are(rendered, tmp_path, in_world):
    path, truth, device = eyediap(rendered, tmp_path, in_world)
    study, samples = built(path, "eyediap")
    frames = samples["frame"].astype(int)
    assert list(map(str, study.sessions())) == ["1/eyediap/1_A_CS_M"] and len(frames) > 24 and not {3, 5} & set(frames)
    assert angle_between_deg(samples[TRUE_GAZE].to_numpy(), truth.loc[frames, TRUE_GAZE].to_numpy()).mean() < 1.5
    found, true = (
        each.screen_geometry().to_camera_mm(np.array([700.0, 400])) for each in (study.sessions()[0].device, device)
    )
    assert found == pytest.approx(true, abs=0.5)
    assert set(samples["source"]) == {"explicit"}


def test_eyediap_leaves_out_the_frames_after_a_jump_and_names_a_bad_line(rendered, tmp_path):
    path, _, _ = eyediap(rendered, tmp_path)
    folder = (path / "Data/1_A_CS_M").rename(path / "Data/1_A_DS_S")
    lines = ["frame;x;y;X;Y;Z", *(f"{frame};100;100;0.1;0.1;0" for frame in range(30))]
    (folder / "screen_coordinates.txt").write_text("\n".join([*lines[:9], "8;100;1oo;0.1;0.1;0"]))
    assert "screen_coordinates.txt, line 10" in refusal(path, "eyediap")
    (folder / "screen_coordinates.txt").write_text("\n".join(lines))
    gk.import_recordings(study := gk.Study(tmp_path / "study"), path, "eyediap")
    assert study.sessions()[0].frame_names() == [str(frame) for frame in range(10, 30)]


@pytest.mark.parametrize(
    "place", ["Data", "Annotations", "EYEDIAP_GazeStateAnnotations/EYEDIAP/Annotations/GazeState/Data"]
)
def test_eyediap_keeps_only_the_frames_that_its_authors_call_ok(rendered, tmp_path, place):
    path, _, _ = eyediap(rendered, tmp_path)
    lines = ["frame;x;y;X;Y;Z", *(f"{frame};{100 + 4 * frame};100;0.1;0.1;0" for frame in range(4, 30))]
    (path / "Data/1_A_CS_M/screen_coordinates.txt").write_text("\n".join(lines))
    (path / place / "1_A_CS_M").mkdir(parents=True, exist_ok=True)
    states = (f"{frame}\t{ {20: 'BK', 21: 'NL'}.get(frame, 'OK') }\r\n" for frame in range(28))
    (path / place / "1_A_CS_M/gaze_state.txt").write_text("".join(states))
    gk.import_recordings(study := gk.Study(tmp_path / "study"), path / "Data", "eyediap")
    assert study.sessions()[0].frame_names() == [str(frame) for frame in (*range(14, 20), *range(22, 28))]


@pytest.mark.parametrize("signs", [(1, 1), (-1, 1), (1, -1)])
def test_columbias_signs_are_taken_from_the_irises(rendered, tmp_path, signs):
    rows, _ = stills(rendered, "tv", 60)
    rotations = [normalizing_rotation(eyes_mm, np.eye(3)) for eyes_mm in rows[TRUE_EYES].to_numpy()]
    true_deg = np.degrees(pitch_yaw_from_vector(np.vecdot(rotations, rows[TRUE_GAZE].to_numpy()[:, None]))).round()
    (folder := tmp_path / "set/0001").mkdir(parents=True)
    expected_deg = {}
    for path, angles_deg in zip(rows["path"], true_deg, strict=True):
        if np.abs(angles_deg).max() <= 20:
            name = "0001_2m_0P_{:.0f}V_{:.0f}H.jpg".format(*(angles_deg * signs + 0))
            shutil.copy(path, folder / name)
            expected_deg[name] = angles_deg
    _, samples = built(folder.parent, "columbia")
    found_deg = np.degrees(samples[["pitch_rad", "yaw_rad"]].to_numpy())
    assert len(samples) > 15 and np.abs(found_deg - [expected_deg[name] for name in samples["frame"]]).mean() < 0.7


def ethxgaze(shared, folder, count, side_px=224):
    """A real face, cut as the authors do: 140 mm around the point halfway from the eyes to the nostrils."""
    _, frame = cv2.VideoCapture(str(shared / "real/faces/grid_bbaf2n.mpg")).read()
    right_px, left_px = open_landmarker().find(frame).eye_centres_px
    px_per_mm = np.linalg.norm(left_px - right_px) / 63
    centre_px, side = (left_px + right_px) / 2 + [0, 21 * px_per_mm], round(140 * px_per_mm)
    patch = cv2.resize(cv2.getRectSubPix(frame, (side, side), tuple(centre_px.tolist())), (side_px, side_px))
    folder.mkdir(parents=True, exist_ok=True)
    gaze_rad = np.random.default_rng(0).uniform(-0.5, 0.5, (count, 2))
    with h5py.File(folder / "subject0000.h5", "w") as file:
        patches = file.create_dataset("face_patch", (count, *patch.shape), np.uint8, chunks=(1, *patch.shape))
        for row in range(count):
            patches[row] = patch + np.uint8(row % 7)
        file["face_gaze"], file["face_head_pose"] = gaze_rad, np.zeros((count, 2))
    return gaze_rad


@pytest.mark.parametrize("side_px", [224, 448])
def test_ethxgaze_keeps_its_labels_and_is_framed_as_a_recorded_face(shared, simulated, tmp_path, side_px):
    gaze_rad = ethxgaze(shared, tmp_path / "set/train", 7, side_px)
    with h5py.File(tmp_path / "set/train/subject0001.h5", "w") as of_test_set:
        of_test_set["face_patch"] = np.zeros((1, 8, 8, 3), np.uint8)
    study, samples = built(tmp_path / "set", "ethxgaze")
    assert samples[["pitch_rad", "yaw_rad"]].to_numpy() == pytest.approx(gaze_rad)
    face, left_eye, right_eye = (decode_image(samples[name][0]["bytes"]) for name in ("face", "left_eye", "right_eye"))
    assert face[..., 2].mean() > face[..., 0].mean()  # skin is redder than it is blue
    centres_px = open_landmarker().find(cv2.copyMakeBorder(face, *[50] * 4, cv2.BORDER_CONSTANT)).eye_centres_px - 50
    assert centres_px == pytest.approx(np.array([[72, 87], [151, 87]]), abs=4)
    for eye in (left_eye, right_eye):
        darkest_px = cv2.minMaxLoc(cv2.GaussianBlur(eye, (0, 0), 3)[8:])[2]
        assert eye.shape == (36, 60) and abs(darkest_px[0] - 30) < 8 and abs(darkest_px[1] + 8 - 18) < 6
    assert gk.train(study, model="linear").people == ["subject0000"]


def test_a_bad_ethxgaze_file_is_named(shared, tmp_path):
    ethxgaze(shared, tmp_path / "set", 4)
    with h5py.File(path := tmp_path / "set/subject0000.h5", "a") as file:
        file["face_gaze"][2] = [12, 3]
    assert "subject0000.h5, row 2: face_gaze" in refusal(path.parent, "ethxgaze")
    path.write_bytes(path.read_bytes()[:5000])
    assert "subject0000.h5 can't be read" in refusal(path.parent, "ethxgaze")


def test_memory_does_not_grow_with_an_ethxgaze_file(shared, tmp_path):
    script = (
        "import sys, gazekit as gk; gk.import_recordings(gk.Study(sys.argv[1] + '-study'), sys.argv[1], "
        "'ethxgaze'); print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    )
    peaks_kb = []
    for count in (10, 1000):  # 150 MB
        ethxgaze(shared, tmp_path / str(count), count)
        peaks_kb.append(int(subprocess.check_output([sys.executable, "-c", script, tmp_path / str(count)])))
    assert peaks_kb[1] - peaks_kb[0] < 30_000
