"""Times each feature through each interface that users call, start-up included, on a small and a large study.

    python benchmarks/interfaces.py RENDERED [--copies 10]

The small study is 40 laptop stills. The large one has all stills of RENDERED's first participant, which is the usual
size, under ten names. `predict` gets 20 or 2,000 images, `track` and `export` 10 or 100 s of video, and the page
100 or 1,000 frames. Each time is also given as a multiple of starting Python and importing NumPy and OpenCV.
For the recorder see recording.py, and for many links hosting.py.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import pandas as pd
from exporting import record

import gazekit
from gazekit.collector.web.messages import FRAME_HEADER
from gazekit.video.decoder import Video
from gazekit.video.images import decode_image, encode_jpeg

WHO = ["--participant", "p0", "--device", "laptop"]
API = "import sys, cv2, gazekit as gk; study = gk.Study(sys.argv[1]); "


def seconds(*words: object) -> float:
    started_s = time.perf_counter()
    subprocess.run([sys.executable, *map(str, words)], check=True, capture_output=True, stdin=subprocess.DEVNULL)
    return time.perf_counter() - started_s


def sources(person: Path, folder: Path, copies: int) -> Path:
    """With no copies, the small study's."""
    for number in range(max(copies, 1)):
        for session in person.glob("*/[13]-explicit" if copies else "laptop/1-explicit"):
            copy = folder / f"p{number}" / session.relative_to(person)
            shutil.copytree(session, copy, ignore=shutil.ignore_patterns("truth.*"))
            pd.read_csv(copy / "labels.csv")[: None if copies else 40].to_csv(copy / "labels.csv", index=False)
    return folder


def timings(source: Path, study: Path, video: Path, large: bool) -> Iterator[tuple[str, float]]:
    """Personal models are trained for one participant, since each further one costs the same again.

    The limit leaves samples for `adapt`.
    """
    stills, images = sorted(source.glob("p0/laptop/1-explicit/images/*")), source.with_name("images")
    images.mkdir()
    for number in range(2000 if large else 20):
        shutil.copy(stills[number % len(stills)], images / f"{number}.jpg")
    still, out = stills[0], ["--out", study / "out.csv"]
    commands = {
        "train --help": ["train", "--help"],
        "import": ["import", source],
        "import, nothing new": ["import", source],
        "build-dataset": ["build-dataset"],
        "build-dataset, nothing new": ["build-dataset"],
        "status": ["status"],
        "check": ["check"],
        "check, nothing new": ["check"],
        "train, one participant": ["train", "--participant", "p0", "--name", "own", "--limit", "laptop=25"],
        "train --model linear-mixed": ["train", "--model", "linear-mixed", "--name", "all"],
        "train, 40 samples or all of a laptop": [
            "train",
            "--participant",
            "p0",
            "--devices",
            "laptop",
            "--name",
            "one",
        ],
        "invite --count 100": ["invite", "--count", 100, "--out", study / "links"],
        "evaluate": ["evaluate", "own"],
        "adapt": ["adapt", "own", *WHO, "--samples", 200],
        "experiment within-person, 2 folds": ["experiment", "within-person", "--model", "linear", "--folds", 2],
        "predict, one image": ["predict", "own", still, *WHO, *out],
        "predict, a folder": ["predict", "own", images, *WHO, *out],
        "track, a video": ["track", "own", *WHO, "--camera", video, "--seconds", 100 if large else 10, *out],
    }
    for name, words in commands.items():
        yield f"`{name}`", seconds("-m", "gazekit", *words, "--study", study)
    predictions = next(study.glob("experiments/*/predictions.parquet"))
    yield (
        "`score`",
        seconds("-m", "gazekit", "score", predictions.parent.name, predictions, "--name", "a", "--study", study),
    )
    record(viewing := gazekit.Study(study.with_name("viewing")), video, (100 if large else 10) / 60)
    for format in ("csv", "bids"):
        words = ["export", "--format", format, "--out", study.with_name(format), "--study", viewing.root]
        yield f"`export --format {format}`", seconds("-m", "gazekit", *words)
    tracker = "gk.Tracker(gk.load_run(study), device='laptop', camera=sys.argv[3], background=True)"
    calls = {
        "build_dataset, nothing new": "gk.build_dataset(study)",
        "dataframe": "gk.dataframe(study)",
        "torch_dataset, 500 items": "d = gk.torch_dataset(study); [d[n * 7919 % len(d)] for n in range(500)]",
        "evaluate": "gk.evaluate(gk.load_run(study, 'own'))",
        "Predictor, one frame": "gk.Predictor(gk.load_run(study), device='laptop').predict(cv2.imread(sys.argv[2]))",
        "Tracker in the background, first point": f"next(iter({tracker}))",
    }
    for name, code in calls.items():
        yield f"Python: {name}", seconds("-c", API + code, study, still, video)
    yield from web_timings(study, video, 1000 if large else 100)
    yield "`forget`", seconds("-m", "gazekit", "forget", "p0", "--yes", "--study", study)


def web_timings(study: Path, video: Path, frames: int) -> Iterator[tuple[str, float]]:
    """The requests that the page makes, over loopback."""

    def call(path: str, body: bytes | None = None) -> bytes:
        return urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url + path, body).read()

    jpegs = [encode_jpeg(frame) for _, frame in islice(Video(video), frames)]
    command = [sys.executable, "-u", "-m", "gazekit", "serve", "--port", "0", "--participant", "p0", "--study", study]
    started_s = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            url = next(word for line in server.stdout for word in line.split() if word.startswith("http://127."))
            call(""), call("greeting")
            yield "Web: `serve` to the first page", time.perf_counter() - started_s
            started_s, frame = time.perf_counter(), decode_image(jpegs[0])
            screen, points = gazekit.Study(study).device("laptop").screen, 0
            size_px = [screen.width_px, screen.height_px]
            layout = {"screen_px": size_px, "stage_px": size_px, "corner_px": [0, 0], "quarter_turns": 0}
            opening = {"device": "laptop", "participant": "p0", "layout": layout, "frame_px": frame.shape[1::-1]}
            visit = json.loads(call("watch", json.dumps(opening).encode()))
            for number, jpeg in enumerate(jpegs):
                header = FRAME_HEADER.pack(number * 33_000_000, 0, len(jpeg), 0, True)
                points += bool(json.loads(call(f"visits/{visit}/frames", header + jpeg))["point_px"])
            assert points > frames / 2
            yield "Web: the live dot", time.perf_counter() - started_s
        finally:
            server.terminate()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("rendered", type=Path)
    parser.add_argument("--copies", type=int, default=10, help="0 leaves out the large study")
    arguments = parser.parse_args()
    person, floor_s = min(arguments.rendered.glob("*/")), min(seconds("-c", "import numpy, cv2") for _ in range(5))
    video = person / "laptop/2-implicit/video.mp4"
    table: dict[str, list[str]] = {}
    for copies in sorted({0, arguments.copies}):
        with tempfile.TemporaryDirectory() as scratch:
            os.environ["XDG_STATE_HOME"] = scratch
            source = sources(person, Path(scratch, "source"), copies)
            for name, took_s in timings(source, Path(scratch, "study"), video, copies > 0):
                table.setdefault(name, []).append(f"{took_s:.1f} s ({took_s / floor_s:.0f}×)")
                print(name, table[name][-1], file=sys.stderr)
    print(f"Starting Python with NumPy and OpenCV: {floor_s:.2f} s\n\n| | small | large |\n|---|---|---|")
    print(*(f"| {name} | {' | '.join(cells)} |" for name, cells in table.items()), sep="\n")


if __name__ == "__main__":
    main()
