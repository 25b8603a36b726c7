"""The model that comes with gazekit, as a run: gaze for anybody, before any calibration."""

from collections.abc import Mapping

from gazekit.dataset.settings import BuildSettings
from gazekit.models.pretrained import uncalibrated
from gazekit.recording.devices.device import Device
from gazekit.recording.study import Study
from gazekit.runs.info import RunInfo, StoredFit
from gazekit.runs.run import Run
from gazekit.runs.settings import TrainSettings

NAME = "shipped"


def shipped_run(study: Study, devices: Mapping[str, Device] | None = None) -> Run:
    """For the study's devices, and for those that are named here. It is nowhere on the disk."""
    fit = StoredFit(file="fit-0.safetensors", saw=[], devices=[])
    described = {name: study.described(name) for name in study.device_names()} | dict(devices or {})
    info = RunInfo(settings=TrainSettings(), build=BuildSettings(), fits=[fit], participants={}, devices=described)
    return Run(study, study.runs / NAME, info, {fit.file: uncalibrated()})
