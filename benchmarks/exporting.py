"""How long `export` takes for 720p video, beside `predict` on the same session. Start-up is included in both.

    python benchmarks/exporting.py CLIP [--minutes 10]

CLIP is any video of a face. Its start is scaled to 1280×720 and played forwards and backwards, encoded at the page's
bit rate, and stored as a session with a trial every five seconds.
"""

import argparse
import itertools
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import av
import cv2

from gazekit.collector.recorder import Destination, session_info
from gazekit.protocols.scene import Stage
from gazekit.recording.devices.device import Device
from gazekit.recording.live.log import Issued, Marked, Shown
from gazekit.recording.live.setup import Setup
from gazekit.recording.study import Study
from gazekit.video.decoder import Video
from gazekit.video.muxer import EncodedFrame

SIZE_PX, RATE = (1280, 720), 30


def encoded(clip):
    frames = [
        cv2.resize(frame, SIZE_PX, interpolation=cv2.INTER_CUBIC) for _, frame in itertools.islice(Video(clip), 150)
    ]
    codec = av.CodecContext.create("libx264", "w")
    (codec.width, codec.height), codec.pix_fmt, codec.framerate, codec.bit_rate = SIZE_PX, "yuv420p", RATE, 1_200_000
    codec.options = {"preset": "veryfast", "tune": "zerolatency", "g": "120"}
    pictures = (av.VideoFrame.from_ndarray(frame, "bgr24") for frame in frames + frames[::-1])
    return [(packet.is_keyframe, bytes(packet)) for picture in pictures for packet in codec.encode(picture)]


def record(study, clip, minutes):
    device = Device(kind="laptop", screen={"width_px": 1920, "height_px": 1080})
    setup = Setup(front_end="program", consent=None, stage=Stage("laptop", 1920, 1080), frame_px=SIZE_PX)
    writer = Destination(study, "p01", "laptop", device).new_session(setup, session_info("benchmark"))
    writer.add(Issued(scene=1, source="viewing"))
    writer.add(Shown(time_ns=0, scene=1))
    for number, packet in zip(range(int(60 * RATE * minutes)), itertools.cycle(encoded(clip))):
        writer.add_encoded([EncodedFrame(number, time_ns := number * 10**9 // RATE, "h264", *packet)])
        if number % (5 * RATE) == 0:
            writer.add(Marked(time_ns=time_ns, text=f"picture {number // (5 * RATE) % 10}"))
    writer.end(completed=True)
    return writer.folder


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("clip", type=Path)
    parser.add_argument("--minutes", type=float, default=10)
    arguments, seconds = parser.parse_args(), {}
    with tempfile.TemporaryDirectory() as folder:
        session = record(Study(Path(folder, "study")), arguments.clip, arguments.minutes)
        for command in (["export"], ["predict", session, "--out", "gaze.csv"]):
            start_s = time.perf_counter()
            subprocess.run([sys.executable, "-m", "gazekit", *command], cwd=folder, check=True, capture_output=True)
            seconds[command[0]] = taken_s = time.perf_counter() - start_s
            print(f"{command[0]}: {taken_s:.1f} s, or {taken_s / arguments.minutes:.2f} minutes for an hour")
    print(f"export is {seconds['predict'] / seconds['export']:.2f} times as fast")


if __name__ == "__main__":
    main()
