"""Time for a participant, and peak memory, in a study of 20 and one of 200, with two devices each.

    python benchmarks/many_people.py [SIZE ...]

One simulated participant's two sessions, of nine circles, a check and two trials each, are copied under each name.
No work is shared between the copies. Memory is that of the command and its workers together.
"""

import json
import shutil
import subprocess
import sys
import tempfile
import time
import uuid
from contextlib import suppress
from pathlib import Path

import psutil

from gazekit.collector.simulated import simulate_session
from gazekit.protocols.protocol import Protocol
from gazekit.protocols.steps.circles import Circles
from gazekit.protocols.steps.five_dots import FiveDots
from gazekit.protocols.steps.trials import Trials
from gazekit.protocols.stimulus import Stimulus
from gazekit.recording.study import Study
from gazekit.workflows.demo import DEVICES

TEXTS = [Stimulus(name=name, lines=(name,), size_px=(1200, 100)) for name in ("one", "two")]
STEPS = Circles(targets=9), FiveDots(hold_s=0.2, tries=0), Trials(stimuli="none", seconds=0.3, loaded=TEXTS)
COMMANDS = [["status"], ["build-dataset"], ["train"], ["export"], ["forget", "p7", "--yes"]]


def study_of(folder, size):
    study = Study(folder / "study")
    for name, device in DEVICES.items():
        simulate_session(study, "p0", name, device, Protocol(name="viewing", step=STEPS))
    for number in range(1, size):
        for path in shutil.copytree(study.recordings / "p0", study.recordings / f"p{number}").rglob("session.json"):
            info = json.loads(path.read_text()) | {"id": uuid.uuid4().hex}
            path.unlink()
            path.write_text(json.dumps(info))


def cost(folder, words):
    """Seconds and MB."""
    start_s, peak_bytes = time.perf_counter(), 0
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with psutil.Popen([sys.executable, "-m", "gazekit", *words], cwd=folder, **quiet) as process:
        while process.poll() is None:
            with suppress(psutil.Error):
                peak_bytes = max(peak_bytes, sum(each.memory_info().rss for each in [process, *process.children()]))
            time.sleep(0.05)
    assert process.returncode == 0, words
    return time.perf_counter() - start_s, peak_bytes / 1e6


def main():
    for size in map(int, sys.argv[1:] or [20, 200]):
        with tempfile.TemporaryDirectory() as name:
            study_of(Path(name), size)
            for words in COMMANDS:
                seconds, megabytes = cost(name, words)
                print(f"{size} people, {words[0]}: {1000 * seconds / size:.0f} ms each, {megabytes:.0f} MB", flush=True)


if __name__ == "__main__":
    main()
