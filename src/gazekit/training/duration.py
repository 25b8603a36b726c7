"""How long fits will take on this machine, from timing a few of their steps."""

import time
from collections.abc import Sequence

import numpy as np

from gazekit.choices import RANDOM_WEIGHTS
from gazekit.registries import MODELS
from gazekit.samples.loading import Samples
from gazekit.training.fitting import FitContext
from gazekit.training.jobs import FitJob, threads_for
from gazekit.training.recipes import recipe_for

PROBE_SAMPLES = 64
OVERHEAD_S, SAMPLE_S = 0.5, 0.0007
"""Roughly what loading, the closed-form parts and scoring take, for a fit and for each of its samples."""
NETWORK_S = 4
"""The least that importing torch and training take."""


def rough_seconds(job: FitJob) -> float:
    """With nothing timed. It tells whether workers are worth starting."""
    return OVERHEAD_S + SAMPLE_S * len(job.rows) + NETWORK_S * _trains(job)


def _trains(job: FitJob) -> bool:
    return MODELS[job.settings.model].has_network and job.settings.recipe != "quick"


def time_step(job: FitJob) -> tuple[float, int]:
    """The seconds that the job's network takes for one image, and the images in one sample."""
    from gazekit.training.loop import Targets

    samples = Samples.load(job.dataset, job.rows[:PROBE_SAMPLES], job.input_spec())
    fitting = FitContext(samples, job.settings.model_copy(update={"weights": RANDOM_WEIGHTS, "epochs": 1000}))
    targets = Targets(samples.gaze_rad, samples.weights, np.zeros(len(samples), int))
    steps = 1 if samples.spec.kind == "face" else 5
    with threads_for(job.settings):
        trainer = fitting.trainer(["any"] if MODELS[job.settings.model].has_device_layers else [])
        trainer.train(targets, 1)
        started_s = time.perf_counter()
        trainer.train(targets, 1 + steps)
    return (time.perf_counter() - started_s) / (steps * trainer.recipe.batch * samples.views), samples.views


def expected_seconds(jobs: Sequence[FitJob], workers: int) -> float:
    """Each backbone is timed once, on its largest job."""
    with_network = sorted(filter(_trains, jobs), key=lambda job: len(job.rows))
    timings = {name: time_step(job) for name, job in {job.settings.backbone: job for job in with_network}.items()}

    def seconds(job: FitJob) -> float:
        image_s, views = timings[job.settings.backbone] if _trains(job) else (0.0, 1)
        recipe = recipe_for(job.settings, len(job.rows), views)
        training_s = image_s * views * recipe.steps * recipe.batch
        return (OVERHEAD_S + SAMPLE_S * len(job.rows) + training_s) * (1 - job.share_done())

    each_s = [seconds(job) for job in jobs]
    return NETWORK_S * bool(with_network) + max([sum(each_s) / workers, *each_s])


def in_words(seconds: float) -> str:
    unit, size_s = ("hours", 3600) if seconds > 5400 else ("minutes", 60) if seconds > 90 else ("seconds", 1)
    return f"about {max(2, round(seconds / size_s))} {unit}"
