"""The time and memory of `gazekit train`, start-up included, against the multi-device paper's recipe.

    python benchmarks/training.py STUDY PARTICIPANT [--menet PATCHES.npz]

The paper's recipe is timed for a few steps, and that rate is scaled to its 60 epochs. With --menet, the patches are
repeated to make 3,000 and 30,000 of them, of ten people, which shows how time and memory grow.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import gazekit
from gazekit.dataset.reader import Dataset
from gazekit.parallel import one_thread
from gazekit.runs.settings import ModelSettings
from gazekit.samples.catalogue import catalogue, named
from gazekit.training.duration import time_step
from gazekit.training.jobs import FitJob

PAPER_EPOCHS = 60


def cost(label: str, study: gazekit.Study, *options: str) -> float:
    """Prints the cost of one command, and returns its CPU seconds. It needs POSIX, for a child's own peak memory."""
    command = ["train", "--holdout", "none", "--name", "benchmark", "--overwrite", "--study", study.root, *options]
    started_s = time.perf_counter()
    process = subprocess.Popen([sys.executable, "-m", "gazekit", *command], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit("Training failed.")
    cpu_s = usage.ru_utime + usage.ru_stime
    print(f"{label}: {time.perf_counter() - started_s:.0f} s, {cpu_s:.0f} CPU s, {usage.ru_maxrss / 1e3:.0f} MB")
    shutil.rmtree(study.runs / "benchmark")
    return cpu_s


def paper_image_s(study: gazekit.Study, participant: str, scratch: Path) -> float:
    small, session = gazekit.Study(scratch), next(s for s in study.sessions() if s.participant == participant)
    shutil.copytree(session.folder, small.session_folder(participant, session.device_name, session.name))
    dataset = gazekit.build_dataset(small, align="same-frame", face_size=448).dataset
    job = FitJob(dataset, catalogue(dataset), ModelSettings(backbone="alexnet", recipe="paper"), scratch)
    import torch  # noqa: F401  # the limit only reaches thread pools that are loaded

    with one_thread():
        return time_step(job)[0]


def repeated(patches: Path, count: int, scratch: Path) -> gazekit.Study:
    arrays = {name: values[np.arange(count) % len(values)] for name, values in np.load(patches).items()}
    np.savez(scratch / f"{count}.npz", **arrays | {"participant": np.repeat([f"p{n}" for n in range(10)], count // 10)})
    study = gazekit.Study(scratch / str(count))
    gazekit.import_recordings(study, scratch / f"{count}.npz", "arrays")
    gazekit.build_dataset(study)
    return study


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("study", type=gazekit.Study)
    parser.add_argument("participant")
    parser.add_argument("--menet", type=Path, metavar="PATCHES.npz")
    arguments = parser.parse_args()
    samples = len(named(catalogue(Dataset.open(arguments.study)), [arguments.participant]))
    with tempfile.TemporaryDirectory() as scratch:
        ours_s = cost(f"{samples:,} samples", arguments.study, "--participant", arguments.participant)
        for count in (3_000, 30_000) if arguments.menet else ():
            cost(f"MeNet on {count:,} patches", repeated(arguments.menet, count, Path(scratch)), "--model", "menet")
        image_s = paper_image_s(arguments.study, arguments.participant, Path(scratch) / "paper")
    paper_s = image_s * samples * PAPER_EPOCHS
    print(f"The paper: {1 / image_s:.1f} images a CPU s, so {paper_s:,.0f} CPU s: {paper_s / ours_s:.0f} times ours")


if __name__ == "__main__":
    main()
