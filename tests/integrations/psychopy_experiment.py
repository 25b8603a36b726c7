"""Calibrates through ioHub, and prints what regions and samples say. Arguments: the study, and a camera."""

import json
import sys

from psychopy import core, iohub, visual
from psychopy.hardware.eyetracker import EyetrackerCalibration

window = visual.Window((1024, 640), fullscr=True, units="height", checkTiming=False)
own = {"study": sys.argv[1], "camera": sys.argv[2], "participant": "p01", "record": True}
hub = iohub.launchHubServer(window=window, **{"eyetracker.gazekit.EyeTracker": {"name": "tracker", "gazekit": own}})
tracker = hub.getDevice("tracker")
halves = [visual.ROI(window, device=tracker, shape="rectangle", pos=(x, 0), size=(0.8, 1)) for x in (-0.4, 0.4)]
before, looks = tracker.getPos(), []
tracker.setRecordingState(True)
clock = core.Clock()
while clock.getTime() < 3:
    window.flip()
    looks.append([half.isLookedIn for half in halves])
samples = [(core.getTime() - each.time, each.gaze_x, each.gaze_y) for each in tracker.getEvents() if not each.status]
tracker.setRecordingState(False)
calibration = EyetrackerCalibration(window, tracker, visual.TargetStim(window), targetLayout="FIVE_POINTS")
calibration.run()
print("RESULT", json.dumps({"before": before, "looks": looks, "samples": samples, "calibration": calibration.last}))
tracker.setConnectionState(False)
hub.quit()
