"""Runs PsychoPy's validation routine with Builder's default study, and then kills the tracker's process."""

import json

from psychopy import core, iohub, monitors, visual
from psychopy.iohub.client.eyetracker.validation import ValidationProcedure
from psychopy.iohub.devices import Computer

monitor = monitors.Monitor("screen", width=30, distance=55)
monitor.setSizePix((1024, 640))
window = visual.Window((1024, 640), monitor=monitor, fullscr=True, units="height", checkTiming=False)
own = {"study": "study", "camera": "clip.mp4", "participant": "p01", "record": True}
hub = iohub.launchHubServer(window=window, **{"eyetracker.gazekit.EyeTracker": {"name": "tracker", "gazekit": own}})
tracker = hub.getDevice("tracker")
validation = ValidationProcedure(
    window,
    visual.TargetStim(window),
    gaze_cursor="green",
    positions=[(-0.5, 0.25), (0.5, -0.25)],
    randomize_positions=False,
    target_duration=1,
    target_delay=0.3,
    progress_on_key=None,
    show_intro_screen=False,
    show_results_screen=False,
)
results = validation.run()
tracker.setRecordingState(True)
while tracker.getPos() is None:
    core.wait(0.01)
alive = [tracker.isConnected(), tracker.isRecordingEnabled()]
for process in Computer.iohub_process.children():
    process.kill()
clock = core.Clock()
while tracker.isConnected() and clock.getTime() < 20:
    core.wait(0.01)
dead = [tracker.isConnected(), tracker.getPos(), tracker.setRecordingState(True)]
passed = [each for each in results["position_results"] if each["calculation_status"] == "PASSED"]
print("RESULT", json.dumps({"validated": len(passed), "alive": alive, "dead": dead}))
hub.quit()
