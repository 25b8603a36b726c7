import base64
import re
from xml.etree import ElementTree

import numpy as np

from gazekit.dataset.build.builder import build_dataset
from gazekit.recording.importing.recordings import import_recordings


def test_the_report_shows_each_device_and_needs_no_other_file(built_study):
    page = (built_study.root / "dataset/report.html").read_text("utf-8")
    assert "phone: 90 samples" in page and "tv: 90 samples" in page
    assert page.count('src="data:image/jpeg') == 16
    assert page.count("src=") == page.count('src="data:')


def test_a_heat_map_has_pitch_upwards_and_yaw_to_the_right(study, tmp_path):
    angles = {"head_pitch_yaw_rad": np.radians([[29, -29]]), "gaze_pitch_yaw_rad": np.radians([[-29, 1]])}
    np.savez(tmp_path / "a.npz", image=np.zeros((1, 36, 60), np.uint8), **angles)
    import_recordings(study, tmp_path / "a.npz", "arrays", participant="p01")
    page = (build_dataset(study).dataset.folder / "report.html").read_text("utf-8")
    drawings = [ElementTree.fromstring(base64.b64decode(each)) for each in re.findall('svg\\+xml;base64,([^"]*)', page)]
    cells = [cell for drawing in drawings for cell in drawing.iterfind(".//*[@opacity]")]
    assert [(cell.get("x"), cell.get("y")) for cell in cells] == [("0", "0"), ("15", "29")]


def test_names_stay_text_in_the_report_and_the_card(build, stills):
    folder = stills(1)
    (folder / "images/00000.jpg").rename(folder / "images/&lt;b&gt;'.jpg")
    (folder / "labels.csv").write_text("image,x_px,y_px\nimages/&lt;b&gt;'.jpg,5,5\n")
    dataset = build(folder, participant="_zoë_")
    assert "_zoë_/stills-1 &amp;lt;b&amp;gt;&#39;.jpg" in (dataset.folder / "report.html").read_text("utf-8")
    assert "| \\_zoë\\_/phone/stills-1 | gazekit, stills | 1 | 0 |" in (dataset.folder / "README.md").read_text("utf-8")
