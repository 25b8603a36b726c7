"""`webgazer.js` under jsPsych's stock extension and plugins, in a page of another origin."""

import functools
import http.server
import shutil
import subprocess
import threading

import numpy as np
import pytest

PLUGINS = ["webgazer-init-camera", "webgazer-calibrate", "webgazer-validate", "html-keyboard-response"]
PACKAGES = {"jspsych": 8, "@jspsych/extension-webgazer": 1} | {f"@jspsych/plugin-{name}": 2 for name in PLUGINS}
STUDY = """
const jsPsych = initJsPsych({
  extensions: [{ type: jsPsychExtensionWebgazer }],
  on_finish: () => (window.results = jsPsych.data.get().values()),
});
const points = [[15, 15], [85, 15], [50, 50], [15, 85], [85, 85]];
const timing = { time_to_saccade: 100, time_per_point: 400, validation_duration: 600 };
jsPsych.run([
  { type: jsPsychWebgazerInitCamera },
  { type: jsPsychWebgazerCalibrate, calibration_points: points, calibration_mode: "view", ...timing },
  { type: jsPsychWebgazerCalibrate, calibration_points: [[30, 60]] },
  { type: jsPsychWebgazerValidate, validation_points: [[50, 50]], ...timing },
  {
    type: jsPsychHtmlKeyboardResponse,
    stimulus: "Look",
    trial_duration: 1500,
    extensions: [{ type: jsPsychExtensionWebgazer, params: { targets: [] } }],
  },
]);
"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """Its folder and its port."""
    if not shutil.which("npm"):
        pytest.skip("npm is missing")
    folder, wanted = tmp_path_factory.mktemp("site"), [f"{name}@{version}" for name, version in PACKAGES.items()]
    subprocess.run(
        ["npm", "install", "--silent", "--ignore-scripts", "--no-audit", "--prefix", folder, *wanted], check=True
    )
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield folder, server.server_port
        server.shutdown()


@pytest.fixture
def study_page(site, invite, serve_links):
    folder, port = site
    path = invite("--open")["open"]
    link = serve_links("--no-face-check", "--origin", f"HTTP://127.0.0.1:{port}/any/page.html")[1] + path
    sources = [f"node_modules/{name}/dist/index.browser.js" for name in PACKAGES] + [f"{link}webgazer.js"]
    scripts = "".join(f'<script src="{source}"></script>' for source in sources)
    (folder / "index.html").write_text(f'<!doctype html><meta charset="utf-8">{scripts}<body><script>{STUDY}</script>')
    return f"http://127.0.0.1:{port}/", link


def test_a_stock_study_calibrates_validates_and_gets_gaze(study_page, visit, study):
    person, paths = visit("about:blank", "laptop"), []
    person.page.on("request", lambda request: paths.append(request.url.rpartition("/")[2]))
    person.page.goto(study_page[0])
    person.reads("They are not stored there")
    assert "frames" not in paths and not person.page.evaluate("document.querySelector('video')")
    person.button("I agree")
    person.button("Continue")
    person.page.locator('#calibration-point[style*="left: 30%"]').click()
    *_, validation, trial = person.until("window.results")
    gaze = np.array([[each["x"], each["y"], each["t"]] for each in trial["webgazer_data"]])
    assert len(gaze) > 10 and (np.diff(gaze[:, 2]) > 0).all() and -400 < gaze[0, 2] < gaze[-1, 2] < 1700
    # The clip's face looks at one place throughout, so a calibrated model answers near the dots' middle.
    assert np.median(gaze[:, :2], axis=0) == pytest.approx([460, 320], abs=150) and len(validation["raw_gaze"][0]) > 3
    assert paths.count("dots") == 6 and not person.errors and not study.recordings.exists()


def test_no_frame_goes_without_consent_or_from_an_origin_that_is_not_named(study_page, visit, client):
    url, link = study_page
    refusing, elsewhere = visit(url, "laptop"), visit(url.replace("127.0.0.1", "localhost"), "laptop")
    refusing.button("No, thank you")
    for person in (refusing, elsewhere):
        person.reads("the eye tracker failed to start")
        assert not person.page.evaluate("document.querySelector('video')")
    assert client.call(link + "embed/begin", {}) == (
        403,
        "This page's origin is not named with gazekit serve --origin.",
    )
