"""Finds a recorded session whose circles or dots were not looked at."""

import numpy as np

from gazekit.batching import evenly
from gazekit.calibration.calibrate import MAX_JUDGED, MIN_DOTS, calibrate
from gazekit.calibration.looks import Looks
from gazekit.dataset.build.session_job import MeasuredSession
from gazekit.dataset.quality.rough_gaze import inputs_of
from gazekit.geometry.arrays import Ints
from gazekit.models.pretrained import uncalibrated
from gazekit.models.readout import Grouping

IGNORED_WEIGHT = 0.05


def are_ignored(measured: MeasuredSession, events: Ints, rows: Ints) -> bool:
    """Whether even a model that is fitted to those dots can't tell them apart."""
    job = measured.job
    dots = np.flatnonzero([job.events[event].source == "explicit" for event in events])
    if len(dots := dots[evenly(len(dots), MAX_JUDGED)]) < MIN_DOTS:
        return False
    shipped, events, rows = uncalibrated(), events[dots], rows[dots]
    features = shipped.features(inputs_of(measured, rows, shipped.features.spec.inputs), None)
    targets = np.unique(measured.targets_camera_mm[events], axis=0, return_inverse=True)[1].ravel()
    looks = Looks(features, measured.labels_rad(events, rows), np.ones(len(events)), targets, np.zeros_like(targets))
    return not calibrate(shipped, Grouping(job.session.participant, job.session.device_name), looks, "anew").is_believed
