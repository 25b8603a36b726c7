"""The main job by its commands, on a real face. CI runs this on the newest Python too."""

import csv
import io
import math

import pytest

DEVICES = ("laptop", "tablet")
"""The clip's face is too near for a desktop, where the build rightly refuses targets that no eye could reach."""


@pytest.mark.alone
def test_collect_build_train_and_predict_on_a_real_clip(gazekit, start, study, protocol, clip, desktop, wait_for):
    circles = protocol('kind = "circles"\ntargets = 9\nshrink_s = 0.8')
    for device in DEVICES:
        options = ["--participant", "p01", "--device", device, "--protocol", circles, "--camera", clip.mp4]
        process = start("collect", "--consent", *options)
        wait_for(
            lambda process=process: desktop.do("key", "Return", "sleep", "0.15") or process.poll() is not None, 150
        )
        assert process.returncode == 0, process.stderr.read()
    gazekit("build-dataset", "--study", study.root)
    gazekit("train", "--devices", ",".join(DEVICES), "--name", "both", "--study", study.root)
    printed = gazekit("predict", "both", clip.mp4, "--device", "laptop", "--study", study.root).stdout
    rows = list(csv.DictReader(io.StringIO(printed)))
    points = [(float(row["x_px"]), float(row["y_px"])) for row in rows if row["status"] == "ok"]
    assert len(rows) == clip.FRAMES and len(points) > 0.7 * clip.FRAMES
    assert all(math.isfinite(x + y) for x, y in points)
