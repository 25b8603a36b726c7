"""The tracker's time for a frame against its face models alone, its start-up, and its memory over an hour of frames.

    python benchmarks/tracking.py STUDY VIDEO --device D [--participant P] [--minutes 60]

It uses the study's newest run. Decoding is not counted.
"""

import argparse
import itertools
import subprocess
import sys
import time
from pathlib import Path

import psutil

import gazekit
from gazekit.face.landmarkers.litert import Network
from gazekit.tracking.learning import Learner
from gazekit.tracking.smoothing import FixationFilter
from gazekit.video.decoder import Video

FRAMES, BLOCK, FPS = 900, 30, 30


def first_point_s(arguments: argparse.Namespace) -> float:
    grouping = [
        "--device",
        arguments.device,
        *(["--participant", arguments.participant] if arguments.participant else []),
    ]
    command = ["track", *grouping, "--camera", arguments.video, "--out", "-", "--study", arguments.study]
    started_s = time.perf_counter()
    with subprocess.Popen([sys.executable, "-m", "gazekit", *command], stdout=subprocess.PIPE, text=True) as process:
        next(line for line in process.stdout if ",ok," in line)
        process.kill()
        return time.perf_counter() - started_s


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("study", type=Path)
    parser.add_argument("video", type=Path)
    parser.add_argument("--device", required=True)
    parser.add_argument("--participant")
    parser.add_argument("--minutes", type=float, default=60)
    arguments = parser.parse_args()
    print(f"First point after {min(first_point_s(arguments) for _ in range(3)):.2f} s")

    run = gazekit.load_run(gazekit.Study(arguments.study))
    predictor = gazekit.Predictor(run, participant=arguments.participant, device=arguments.device)
    learner, smooth, times_ns = Learner(predictor), FixationFilter(), itertools.count(0, 10**9 // FPS)
    frames = [frame for _, frame in itertools.islice(Video(arguments.video), FRAMES)]
    mesh, iris = (Network(name)._interpreter for name in ("face_landmark.tflite", "iris_landmark.tflite"))

    def track(frame) -> None:
        smooth(predictor.predict(frame, time_ns := next(times_ns)))
        learner.remember(time_ns)

    track(frames[0])
    ours_s = yardstick_s = 0.0
    for start in range(0, len(frames), BLOCK):  # in turns, so that both meet the same machine
        block, started_s = frames[start : start + BLOCK], time.process_time()
        for frame in block:
            track(frame)
        ours_s += (between_s := time.process_time()) - started_s
        for model in [mesh, iris, iris] * len(block):
            model.invoke()
        yardstick_s += time.process_time() - between_s
    ours_ms, yardstick_ms = 1000 * ours_s / len(frames), 1000 * yardstick_s / len(frames)
    print(f"{ours_ms:.2f} CPU ms a frame; mesh and irises alone {yardstick_ms:.2f}; ratio {ours_ms / yardstick_ms:.2f}")

    to_and_fro, memory_mb = itertools.cycle([*frames[::-1], *frames]), [psutil.Process().memory_info().rss / 1e6]
    for _ in range(6):
        for frame in itertools.islice(to_and_fro, round(arguments.minutes * 10 * FPS)):
            track(frame)
        memory_mb.append(psutil.Process().memory_info().rss / 1e6)
    print(
        f"Growth in MB over {arguments.minutes:g} minutes of frames:",
        *(f"{mb - memory_mb[0]:.1f}" for mb in memory_mb[1:]),
    )


if __name__ == "__main__":
    main()
