"""Records with the real command at 720p and 30 frames a second, and measures what that costs.

    xvfb-run -s "-screen 0 1920x1080x24" python benchmarks/recording.py CLIP [--minutes 10] [--protocol explicit]

CLIP is any video of a face. It is scaled to 1280×720, and stands in for the camera, so decoding it counts against the
recorder. xdotool presses a key twice a second. The baseline saves each frame of the same clip as a JPEG.
"""

import argparse
import contextlib
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
import psutil

from gazekit.recording.study import Study
from gazekit.video.decoder import Video
from gazekit.video.encoder import Encoder
from gazekit.video.images import encode_jpeg

SIZE_PX, RATE = (1280, 720), 30
STEPS = {"explicit": 'kind = "circles"\ntargets = 5000', "implicit": 'kind = "activity"\nminutes = 240'}


def scale_clip(source, path):
    frames = [cv2.resize(frame, SIZE_PX, interpolation=cv2.INTER_CUBIC) for _, frame in Video(source)]
    with contextlib.closing(Encoder(path, SIZE_PX, crf=10)) as encoder:
        for number, frame in enumerate(frames):
            encoder.write(frame, number * 10**9 // RATE)


def jpeg_baseline(clip):
    """Cores, and MB a minute."""
    start_s = time.process_time()
    sizes = [len(encode_jpeg(frame)) for _, frame in Video(clip)]
    return (time.process_time() - start_s) / len(sizes) * RATE, np.mean(sizes) * RATE * 60 / 1e6


def record(study, clip, protocol, minutes):
    """Rows of wall seconds, CPU seconds and resident MB, from the moment that recording is on."""
    options = ["--study", study.root, "--camera", clip, "--protocol", protocol, "--device", "laptop", "--consent"]
    rows = []
    with psutil.Popen([sys.executable, "-m", "gazekit", "collect", *options]) as process:
        while not rows or rows[-1][0] - rows[0][0] < 60 * minutes:
            if process.poll() is not None:
                sys.exit("The recording has stopped early.")
            subprocess.run(["xdotool", "key", "x"], check=True)
            if study.session_folders():
                rows.append((time.monotonic(), sum(process.cpu_times()[:2]), process.memory_info().rss / 1e6))
            time.sleep(0.5)
        process.terminate()
    return np.array(rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("clip", type=Path)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--protocol", choices=STEPS, default="explicit")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        study, clip, protocol = Study(Path(name, "study")), Path(name, "clip.mp4"), Path(name, "benchmark.toml")
        scale_clip(arguments.clip, clip)
        protocol.write_text(f"[[step]]\n{STEPS[arguments.protocol]}\n")
        wall_s, cpu_s, resident_mb = record(study, clip, protocol, arguments.minutes).T
        (session,) = study.sessions()
        times_s, stored_mb = (
            session.frame_times_ns() / 1e9,
            sum(p.stat().st_size for p in session.folder.iterdir()) / 1e6,
        )
        counted, (jpeg_cores, jpeg_mb) = session.dropped_frames, jpeg_baseline(clip)
    duration_s = np.ptp(times_s)
    expected = round(duration_s * RATE) + 1
    cores, mb_a_minute = np.ptp(cpu_s) / np.ptp(wall_s), stored_mb / duration_s * 60
    tenths_mb = [f"{np.median(part):.0f}" for part in np.array_split(resident_mb, 10)]
    print(f"recorded  {duration_s:.0f} s, {len(times_s):,} of {expected:,} frames")
    print(f"dropped   {1 - len(times_s) / expected:.3%} by the clock, {counted} by the recorder's own count")
    print(f"CPU       {cores:.2f} cores, {cores / jpeg_cores:.1f} times the JPEG baseline's {jpeg_cores:.2f}")
    print(f"disk      {mb_a_minute:.1f} MB a minute, {mb_a_minute / jpeg_mb:.2f} times the baseline's {jpeg_mb:.0f}")
    print(f"memory    {' '.join(tenths_mb)} MB, by tenths of the run")


if __name__ == "__main__":
    main()
