"""What `gazekit start` does between the last of 40 circles and the first point, on a simulated participant at 720p.

python benchmarks/first_dot.py WORK
"""

import subprocess
import sys
import time

import gazekit
from gazekit.progress import silent
from gazekit.workflows import start

RECORD = """
import sys, gazekit
from gazekit.collector.simulated import simulate_session
from gazekit.recording.devices.descriptions import changed
from gazekit.workflows import demo, start
device = changed(demo.DEVICES["laptop"], camera={"width_px": 1280, "height_px": 720})
simulate_session(gazekit.Study(sys.argv[1]), "p01", "laptop", device, start.MORE_CIRCLES, 0)
"""

if __name__ == "__main__":
    study = gazekit.Study(sys.argv[1])
    if not study.sessions():
        subprocess.run([sys.executable, "-c", RECORD, study.root], check=True)
    start.load_libraries()  # as it does before the circles
    began_s = time.perf_counter()
    run = start.fit(study, "p01", "quick", silent)
    next(gazekit.predict(run, study.sessions()[0].folder))
    print(f"{time.perf_counter() - began_s:.1f} s")
