"""Small rendered sessions that a test may spoil, and the studies built from them."""

import itertools
import os
import shutil
import subprocess
import sys

import pandas as pd
import pytest

from gazekit.dataset.build.builder import BuildSettings, build_dataset
from gazekit.recording.importing.recordings import import_recordings
from gazekit.recording.study import Study


@pytest.fixture(scope="session")
def rendered_video(shared, tmp_path_factory):
    """A session of 40 s of touches on a phone."""
    folder = tmp_path_factory.mktemp("rendered-video")
    options = ["--seed", "12", "--devices", "phone", "--train", "0", "--test", "0", "--seconds", "40"]
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path_factory.getbasetemp() / "numba")}
    subprocess.run([sys.executable, shared / "rendered/render_study.py", folder, *options], check=True, env=environment)
    return folder / "p01/phone/2-implicit"


@pytest.fixture
def stills(rendered, tmp_path):
    """Makes a copy of a rendered session, cut to its first `count` stills."""
    numbers = itertools.count(1)

    def copy(count=60, device="phone"):
        folder = shutil.copytree(rendered / "p01" / device / "1-explicit", tmp_path / f"stills-{next(numbers)}")
        pd.read_csv(folder / "labels.csv")[:count].to_csv(folder / "labels.csv", index=False)
        return folder

    return copy


@pytest.fixture
def study(tmp_path):
    return Study(tmp_path / "study")


@pytest.fixture
def build(study):
    """Imports sessions into `study`, and builds it in this process."""

    def run(*folders, participant="p01", **settings):
        for folder in folders:
            import_recordings(study, folder, participant=participant, device="phone")
        return build_dataset(study, BuildSettings(**settings), jobs=1).dataset

    return run


@pytest.fixture(scope="session")
def built_study(rendered, tmp_path_factory):
    """The whole rendered study, built once in one process. Tests only read it."""
    study = Study(tmp_path_factory.mktemp("built") / "study")
    import_recordings(study, rendered)
    build_dataset(study, jobs=1)
    return study
