"""Times `gazekit build-dataset`, start-up and report included, on a rendered study.

    python benchmarks/building.py RENDERED [stills] [cores] [cluster] [scale] [video]

RENDERED is in the `folder` import format. Its first participant needs explicit stills on each device and, for
`video`, a laptop session `2-implicit`. `stills` needs the dlib extra, and `cluster` the cluster extra.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import av
import cv2
import numpy as np
import pandas as pd
import psutil

from gazekit.dataset.reader import Dataset
from gazekit.face.landmarkers.dlib import predictor_path
from gazekit.recording.importing.recordings import import_recordings
from gazekit.recording.study import Study

BASELINE_EVERY = 10
"""The plain loop is slow, so it gets every tenth still."""
VIDEO_S = 600


@dataclass(frozen=True)
class Cost:
    wall_s: float
    cpu_s: float
    peak_mb: float
    """Of the command and its workers together."""


def build(study: Study, *options: str, fresh: bool = True) -> Cost:
    for folder in (study.root / "dataset", study.cache) if fresh else ():
        shutil.rmtree(folder, ignore_errors=True)
    before, start_s, peak_bytes = os.times(), time.perf_counter(), 0
    command = [sys.executable, "-m", "gazekit", "build-dataset", "--study", study.root, *options]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(psutil.Error, subprocess.TimeoutExpired):
                parent = psutil.Process(process.pid)
                peak_bytes = max(peak_bytes, sum(each.memory_info().rss for each in [parent, *parent.children()]))
                process.wait(0.5)
    if process.returncode:
        sys.exit("The build failed.")
    cpu_s = sum(os.times()[2:4]) - sum(before[2:4])
    return Cost(time.perf_counter() - start_s, cpu_s, peak_bytes / 1e6)


def import_stills(study: Study, person: Path, participant: str) -> list[Path]:
    for labels in sorted(person.glob("*/*/labels.csv")):
        import_recordings(study, labels.parent, participant=participant, device=labels.parts[-3])
    return sorted(person.glob("*/*/images/*"))


def plain_loop_ms(images: list[Path]) -> float:
    """CPU ms an image for dlib's HOG detector, its 68 landmarks, a warp and a JPEG. Start-up is not counted."""
    import dlib

    cv2.setNumThreads(1)
    detector, predictor = dlib.get_frontal_face_detector(), dlib.shape_predictor(str(predictor_path()))
    wanted_px = np.float32([[56, 87], [168, 87], [112, 170]])
    start_s = time.process_time()
    for path in images:
        image_rgb = cv2.imread(path, cv2.IMREAD_COLOR_RGB)
        for box in list(detector(image_rgb, 0))[:1]:
            shape = predictor(image_rgb, box)
            found_px = np.float32([(shape.part(point).x, shape.part(point).y) for point in (36, 45, 51)])
            cv2.imencode(".jpg", cv2.warpAffine(image_rgb, cv2.getAffineTransform(found_px, wanted_px), (224, 224)))
    return 1000 * (time.process_time() - start_s) / len(images)


def stills(study: Study, person: Path) -> None:
    images = import_stills(study, person, "p01")
    baseline_ms = plain_loop_ms(images[::BASELINE_EVERY])
    print(f"plain dlib loop: {baseline_ms:.1f} CPU ms an image")
    costs = {jobs: build(study, "--jobs", str(jobs)) for jobs in (1, 2)}
    for jobs, cost in costs.items():
        cpu_ms = 1000 * cost.cpu_s / len(images)
        print(f"--jobs {jobs}: {cost.wall_s:.1f} s, {cpu_ms:.1f} CPU ms an image, {baseline_ms / cpu_ms:.1f}× the loop")
    print(f"two cores against one: {costs[1].wall_s / costs[2].wall_s:.2f}×")
    print(f"samples: {Dataset.open(study).samples} of {len(images)} stills")
    print(f"a build with nothing new: {build(study, fresh=False).wall_s:.2f} s")


def cores(study: Study, person: Path) -> None:
    """The stills of three participants. Start-up, which no second core shares, weighs less than in `stills`."""
    count = sum(len(import_stills(study, person, f"p{number:02d}")) for number in range(3))
    one_s, two_s = (build(study, "--jobs", jobs).wall_s for jobs in ("1", "2"))
    print(f"{count} stills: {one_s:.1f} s on one core, {two_s:.1f} s on two, {one_s / two_s:.2f}×")


def cluster(study: Study, person: Path) -> None:
    from distributed import LocalCluster

    images = import_stills(study, person, "p01")
    for workers in (1, 2):
        on_loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
        with LocalCluster(n_workers=workers, threads_per_worker=1, **on_loopback) as local:
            wall_s = build(study, "--cluster", local.scheduler_address).wall_s
        print(f"Dask workers: {workers}: {wall_s:.1f} s, {len(images) / wall_s:.0f} stills a second")
    size_bytes = sum(path.stat().st_size for path in study.root.glob("dataset/data/*"))
    print(f"shards: {size_bytes / len(images) / 1000:.1f} kB a sample")


def scale(study: Study, person: Path) -> None:
    """The larger study has the same stills under ten names. No work is shared between them."""
    figures = []
    for copies in (1, 10):
        count = sum(len(import_stills(study, person, f"p{number:02d}")) for number in range(copies))
        cost = build(study)
        figures.append((1000 * cost.wall_s / count, 1000 * cost.cpu_s / count, cost.peak_mb))
        print("{} stills: {:.2f} ms and {:.2f} CPU ms each, at most {:.0f} MB".format(count, *figures[-1]))
    growth = np.divide(figures[1], figures[0]) - 1
    print("ten times the stills: time for each {:+.0%}, CPU time for each {:+.0%}, peak memory {:+.0%}".format(*growth))
    print(f"a build with nothing new: {build(study, fresh=False).wall_s:.2f} s")


def video(study: Study, person: Path) -> None:
    session = study.root.with_name("long")
    repeat_session(person / "laptop/2-implicit", session)
    import_recordings(study, session, participant="p01", device="laptop")
    cost, dataset = build(study, "--jobs", "2"), Dataset.open(study)
    print(
        f"{dataset.sessions[0].duration_s / 60:.1f} minutes of video with {len(pd.read_csv(session / 'events.csv'))} "
        f"events: {cost.wall_s:.0f} s on two cores, {cost.cpu_s:.0f} CPU s, {dataset.samples} samples"
    )


def repeat_session(source: Path, folder: Path) -> None:
    """One session of `VIDEO_S`, in which a shorter one plays again and again."""
    folder.mkdir()
    shutil.copy(source / "device.toml", folder)
    frames, events = (pd.read_csv(source / name) for name in ("frames.csv", "events.csv"))
    length_s = int(np.ceil(frames.time_s.max()))
    starts_s = range(0, VIDEO_S, length_s)
    frames, events = (
        pd.concat([table.assign(time_s=table.time_s + start_s) for start_s in starts_s]) for table in (frames, events)
    )
    frames.assign(frame=range(len(frames))).to_csv(folder / "frames.csv", index=False)
    events.to_csv(folder / "events.csv", index=False)
    with av.open(folder / "video.mp4", "w") as output:
        for start_s in starts_s:
            with av.open(source / "video.mp4") as part:
                stream = next(iter(output.streams), None) or output.add_stream_from_template(part.streams.video[0])
                for packet in (packet for packet in part.demux(video=0) if packet.size):
                    offset = int(start_s / packet.time_base)
                    packet.pts, packet.dts, packet.stream = packet.pts + offset, packet.dts + offset, stream
                    output.mux(packet)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (stills, cores, cluster, scale, video)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("rendered", type=Path)
    parser.add_argument("parts", nargs="*", help="default: all")
    arguments = parser.parse_args()
    for name in arguments.parts or parts:
        print(f"# {name}", flush=True)
        with tempfile.TemporaryDirectory() as scratch:
            parts[name](Study(Path(scratch, "study")), min(arguments.rendered.glob("*/")))
