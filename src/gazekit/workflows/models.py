"""Building, training and loading, with plain arguments."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gazekit.choices import Align, ExperimentName, LandmarkerName
from gazekit.dataset.settings import BuildSettings
from gazekit.progress import Progress, silent
from gazekit.recording.study import Study
from gazekit.runs.info import RUN_FILE
from gazekit.runs.run import Run
from gazekit.runs.settings import ModelSettings, TrainSettings
from gazekit.storage import validated
from gazekit.wording import listed

if TYPE_CHECKING:
    from gazekit.dataset.build.builder import BuildSummary
    from gazekit.experiments.results import Experiment
    from gazekit.models.own_backbone import Network

PAPER_FACE_PX = 448


def build_dataset(
    study: Study,
    *,
    align: Align = "window",
    landmarks: LandmarkerName = "mediapipe",
    face_size: int = 224,
    max_gap_ms: float = 100,
    name: str = "dataset",
    overwrite: bool = False,
    jobs: int | None = None,
    cluster: str | None = None,
    progress: Progress = silent,
) -> "BuildSummary":
    """Turns the recordings into samples. Only what is new is built.

    Samples whose recordings this study never had, such as a colleague's, are replaced only with `overwrite`.
    """
    from gazekit.dataset.build import builder as build

    options = {
        "align": align,
        "landmarks": landmarks,
        "normalization": {"face_px": face_size},
        "max_gap_ms": max_gap_ms,
    }
    settings = validated(BuildSettings, options, "build-dataset")
    return build.build_dataset(
        study, settings, name=name, overwrite=overwrite, jobs=jobs, cluster=cluster, progress=progress
    )


def train(
    study: Study,
    *,
    devices: Sequence[str] = (),
    participants: Sequence[str] = (),
    model: str = "multi-device",
    backbone: "str | Network | None" = None,
    name: str | None = None,
    overwrite: bool = False,
    jobs: int | None = None,
    cluster: str | None = None,
    progress: Progress = silent,
    **options: Any,
) -> Run:
    """Fits a model and stores it as a run. `options` are the other fields of `TrainSettings`.

    `backbone` is a name, or a `torch.nn.Module` on eye patches, as for `register_backbone`.
    """
    from gazekit.training import train as training

    options |= {"devices": devices, "participants": participants, "model": model}
    options["backbone"] = None if backbone is None else _backbone_names([backbone])[0]
    settings = validated(TrainSettings, _given(options), "train")
    _build_for_recipe(study, settings, jobs, cluster, progress)
    return training.train(study, settings, name, overwrite=overwrite, jobs=jobs, cluster=cluster, progress=progress)


def experiment(
    study: Study,
    design: ExperimentName,
    *,
    model: str | Sequence[str] | None = None,
    backbone: "str | Network | list[str | Network] | tuple[str | Network, ...] | None" = None,
    name: str | None = None,
    overwrite: bool = False,
    jobs: int | None = None,
    cluster: str | None = None,
    progress: Progress = silent,
    **options: Any,
) -> "Experiment":
    """Runs an experiment, or goes on with it. It takes the options of `train`, with several models and backbones.

    `samples`, `source_samples`, `folds` and `eyes` are as for the command.
    """
    from gazekit.experiments.runner import run_experiment
    from gazekit.experiments.settings import ExperimentSettings

    if model is not None:
        options["models"] = listed(model) if isinstance(model, str) else model
    if backbone is not None:
        backbones = listed(backbone) if isinstance(backbone, str) else backbone
        options["backbones"] = _backbone_names(backbones if isinstance(backbones, list | tuple) else [backbones])
    settings = validated(ExperimentSettings, _given(options), "experiment")
    _build_for_recipe(study, settings, jobs, cluster, progress)
    return run_experiment(
        study, design, settings, name, overwrite=overwrite, jobs=jobs, cluster=cluster, progress=progress
    )


def load_run(study: Study | str | Path, name: str | Path | None = None) -> Run:
    """A study's run by its name or path, or its newest; or the run in a folder. Loading never executes code from it."""
    if isinstance(study, Study):
        return Run.open(study, name)
    if name is None and (Path(study) / RUN_FILE).is_file():
        folder = Path(study).resolve()
        return Run.open(Study(folder.parents[1] if folder.parent.name == "runs" else folder), folder)
    return Run.open(Study(study), name)


def _given(options: dict[str, Any]) -> dict[str, Any]:
    """The others' defaults may depend on these."""
    return {key: value for key, value in options.items() if value is not None}


def _backbone_names(backbones: "Sequence[str | Network]") -> list[str]:
    """A module is registered under the name of its class, which is numbered if it comes again."""
    names: list[str] = []
    for backbone in backbones:
        if not isinstance(backbone, str):
            from gazekit.models.own_backbone import name_of, register_backbone

            name = name_of(backbone)
            name = f"{name}-{len(names) + 1}" if name in names else name
            register_backbone(backbone, name)
            backbone = name
        names.append(backbone)
    return names


def _build_for_recipe(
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
