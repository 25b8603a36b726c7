"""Draws the README's picture from the demo. Usage: gazekit demo && python docs/picture.py"""

from pathlib import Path

import cv2

import gazekit
from gazekit.collector.simulated import SimulatedParticipant
from gazekit.reports.figures import figure, picture
from gazekit.tracking.overlay import with_gaze

study = gazekit.Study("gazekit-demo")
run = gazekit.load_run(study, "demo")
predictor = gazekit.Predictor(run, device="laptop")
frame_bgr = SimulatedParticipant("simulated", predictor.device).frame((1650, 850))
drawn_bgr = with_gaze(frame_bgr, predictor.predict(frame_bgr), predictor)
scores = gazekit.evaluate(run).query("device == 'laptop'")

with figure(10, 3.5) as plot:
    camera, screen = plot.subplots(1, 2, width_ratios=[4 / 3, 16 / 9])
    camera.imshow(cv2.cvtColor(drawn_bgr, cv2.COLOR_BGR2RGB))
    camera.set(title="The demo's simulated participant")
    camera.axis("off")
    screen.scatter(scores["target_x_px"], scores["target_y_px"], 130, "none", edgecolors="#667085", label="target")
    screen.scatter(scores["x_px"], scores["y_px"], 22, "#2f62e8", label="predicted")
    screen.set(xlim=(0, 1920), ylim=(1080, 0), xticks=[], yticks=[], aspect="equal")
    screen.set(title="Held-out targets (rings) and predictions (dots)")
    screen.spines[:].set_visible(True)
    Path(__file__).with_suffix(".png").write_bytes(picture(plot).content)
