"""Building, training and loading, with plain arguments."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gazekit.choices import Align, LandmarkerName
from gazekit.dataset.settings import BuildSettings
from gazekit.progress import Progress, silent
from gazekit.recording.study import Study
from gazekit.runs.run import Run
from gazekit.runs.settings import DEFAULT_BACKBONE, PAPER_BACKBONE, ModelSettings, TrainSettings
from gazekit.storage import validated

if TYPE_CHECKING:
    from gazekit.dataset.build.builder import BuildSummary

PAPER_FACE_PX = 448


def build_dataset(
    study: Study,
    *,
    align: Align = "window",
    landmarks: LandmarkerName = "mediapipe",
    face_size: int = 224,
    max_gap_ms: float = 100,
    name: str = "dataset",
    jobs: int | None = None,
    cluster: str | None = None,
    progress: Progress = silent,
) -> "BuildSummary":
    """Turns the recordings into samples. Only what is new is built."""
    from gazekit.dataset.build import builder as build

    options = {
        "align": align,
        "landmarks": landmarks,
        "normalization": {"face_px": face_size},
        "max_gap_ms": max_gap_ms,
    }
    settings = validated(BuildSettings, options, "build-dataset")
    return build.build_dataset(study, settings, name=name, jobs=jobs, cluster=cluster, progress=progress)


def train(
    study: Study,
    *,
    devices: Sequence[str] = (),
    participants: Sequence[str] = (),
    model: str = "multi-device",
    backbone: str | None = None,
    name: str | None = None,
    overwrite: bool = False,
    jobs: int | None = None,
    cluster: str | None = None,
    progress: Progress = silent,
    **options: Any,
) -> Run:
    """Fits a model and stores it as a run. `options` are the other fields of `TrainSettings`."""
    from gazekit.training import train as training

    options |= {"devices": devices, "participants": participants, "model": model}
    settings = validated(TrainSettings, with_backbone(options, backbone), "train")
    build_for_recipe(study, settings, jobs, cluster, progress)
    return training.train(study, settings, name, overwrite=overwrite, jobs=jobs, cluster=cluster, progress=progress)


def load_run(study: Study, name: str | Path | None = None) -> Run:
    """A run by its name or path, or the study's newest. Loading never executes code from it."""
    return Run.open(study, name)


def with_backbone(options: dict[str, Any], backbone: str | None) -> dict[str, Any]:
    """The paper's recipe goes with the paper's network, unless another is named."""
    return options | {
        "backbone": backbone or (PAPER_BACKBONE if options.get("recipe") == "paper" else DEFAULT_BACKBONE)
    }


def build_for_recipe(
    study: Study, settings: ModelSettings, jobs: int | None, cluster: str | None, progress: Progress
) -> None:
    """The paper's recipe has a dataset of its own, which is brought up to date here."""
    if settings.recipe == "paper":
        build_dataset(
            study,
            align="same-frame",
            face_size=PAPER_FACE_PX,
            name=settings.dataset_name,
            jobs=jobs,
            cluster=cluster,
            progress=progress,
        )
