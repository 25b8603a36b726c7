"""No real file was at hand: these follow the layout that other loaders read."""

import zipfile

import cv2
import numpy as np
import pytest

from gazekit.errors import GazekitError
from gazekit.recording.importing.recordings import import_recordings
from gazekit.recording.study import Study

ROW = "0,-0.6,-0.8,0,0.25,0,0,0,600\n"


@pytest.fixture
def source(tmp_path):
    for name in ("test/000_left", "test/000_right", "synth/000_left", "synth/000_right"):
        stem = tmp_path / "UT/data/s00" / name
        stem.parent.mkdir(parents=True, exist_ok=True)
        stem.with_suffix(".csv").write_text(ROW * (count := 2 if "test" in name else 3))
        with zipfile.ZipFile(stem.with_suffix(".zip"), "w") as archive:
            for number in reversed(range(count)):
                image = np.tile(np.arange(60, dtype=np.uint8) + 10 * number, (36, 1))
                archive.writestr(f"{number:08d}.bmp", cv2.imencode(".bmp", image)[1].tobytes())
    return tmp_path / "UT"


def test_eyes_alternate_and_the_right_one_is_mirrored(source, tmp_path):
    import_recordings(study := Study(tmp_path / "study"), source, "utmultiview")
    synth, test = study.sessions()
    assert (str(synth), len(synth.patches()), str(test)) == ("s00/utmultiview/synth", 6, "s00/utmultiview/test")
    assert test.patches()[:, 0, 0].tolist() == [0, 59, 10, 69]
    assert test.angles_rad()[:2] == pytest.approx(
        np.array([[np.arcsin(0.6), 0, 0, 0.25], [np.arcsin(0.6), 0, 0, -0.25]])
    )


def test_rows_and_images_must_match(source, tmp_path):
    (source / "data/s00/test/000_right.csv").write_text(ROW)
    with pytest.raises(GazekitError, match=r"000_right\.csv has 1 rows for 2 images"):
        import_recordings(Study(tmp_path / "study"), source, "utmultiview")
    assert Study(tmp_path / "study").sessions() == []
