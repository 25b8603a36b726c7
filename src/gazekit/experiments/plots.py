"""The papers' figures, from an experiment's results."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from gazekit.experiments.statistics import by_person, conditions_of, summary
from gazekit.reports.figures import COLOURS, figure, picture
from gazekit.reports.page import Picture

_LINE_STYLES = ("o-", "s--", "^:", "d-.")
_OUTSIDE: Any = "outside right upper"


def against_sources(results: pd.DataFrame) -> list[Picture]:
    means = summary(results)
    styles = dict(zip(results["method"].unique(), _LINE_STYLES * 2, strict=False))
    colours = dict(zip(sorted(means["samples"].unique()), COLOURS * 9, strict=False))
    with figure(8, 3.8) as plot:
        axes = plot.subplots()
        for (method, samples), line in means.groupby(["method", "samples"], sort=False):
            axes.plot(line["source_samples"], line["error_deg"], styles[method], ms=5, color=colours[samples])
        axes.set(xlabel="samples from each source device", ylabel="mean error (°)")
        axes.set_xticks(means["source_samples"].unique())
        keys = [Line2D([], [], color=colour, label=f"{count} from the target") for count, colour in colours.items()]
        keys += [axes.plot([], [], style, color="k", ms=5, label=method)[0] for method, style in styles.items()]
        plot.legend(handles=keys, loc=_OUTSIDE)
        pictures = [picture(plot, "The error on the target device, over all targets and participants.")]
    most = results[results["source_samples"] == results["source_samples"].max()]
    gains, errors = _gains(most, ["device", "samples"])
    if gains.empty:
        return pictures
    with figure(8, 3.4) as plot:
        axes = plot.subplots()
        _bars(axes, gains.unstack(), errors.unstack(), "{} from the target")
        axes.set(ylabel="improvement over single-device (%)")
        plot.legend(loc=_OUTSIDE)
        return [
            *pictures,
            picture(plot, "With all source samples. Above each bar is the multi-device error in degrees."),
        ]


def against_samples(results: pd.DataFrame) -> list[Picture]:
    means = summary(results)
    with figure(8, 3.8) as plot:
        axes = plot.subplots()
        for method, line in means.groupby("method", sort=False):
            spread = (line["sd_deg"] / np.sqrt(line["participants"])).fillna(0)
            (drawn,) = axes.plot(line["samples"], line["error_deg"], marker="o", ms=4, label=method)
            low, high = line["error_deg"] - spread, line["error_deg"] + spread
            axes.fill_between(line["samples"], low, high, color=drawn.get_color(), alpha=0.15, linewidth=0)
        axes.set_xscale("symlog", linthresh=1, linscale=0.4)
        axes.set_xticks(counts := means["samples"].unique(), list(map(str, counts)))
        axes.set(xlabel="samples from the new device or person", ylabel="mean error (°)")
        axes.minorticks_off()
        plot.legend(loc=_OUTSIDE)
        return [picture(plot, "The mean over participants, and its standard error.")]


def contribution_matrix(results: pd.DataFrame) -> list[Picture]:
    names = list(results["device"].unique())
    gains = _gains(results, ["source_device", "device"])[0].unstack().reindex(columns=names)
    gains = gains.reindex([*(name for name in names if name in gains.index), *gains.index.difference(names)])
    with figure(6.5, 4.5) as plot:
        axes, limit = plot.subplots(), max(1.0, float(np.nanmax(np.abs(gains))))
        cells = axes.imshow(gains, "RdBu", vmin=-1.4 * limit, vmax=1.4 * limit)
        for (row, column), gain in np.ndenumerate(gains.to_numpy()):
            axes.text(column, row, "" if np.isnan(gain) else f"{gain:.0f}%", ha="center", va="center")
        axes.set_xticks(range(len(names)), names)
        axes.set_yticks(range(len(gains)), list(gains.index))
        axes.set(xlabel="target device", ylabel="source device")
        plot.colorbar(cells, label="improvement over single-device (%)")
        return [picture(plot, "What one source device adds to a few samples from the target.")]


def by_method(results: pd.DataFrame) -> list[Picture]:
    people, conditions = by_person(results), conditions_of(results)
    groups = {"The mean error of each participant.": people["participant"]}
    if conditions:
        groups = {"The mean error over participants.": people[conditions].agg(" → ".join, axis=1)} | groups
    pictures = []
    for caption, labels in groups.items():
        errors = people.groupby([labels, "method"], sort=False)["error_deg"].mean().unstack(sort=False)
        errors = pd.concat([errors, errors.mean().to_frame("mean").T])
        with figure(9, 3.4) as plot:
            axes = plot.subplots()
            _bars(axes, errors, errors if errors.size <= 24 else None)
            axes.set(ylabel="error (°)")
            plot.legend(loc=_OUTSIDE)
            pictures.append(picture(plot, caption))
    return pictures


def against_iterations(results: pd.DataFrame) -> list[Picture]:
    curves = {
        "log_likelihood": "marginal log-likelihood for each sample",
        "validation_error_deg": "validation error (°)",
    }
    with figure(9, 3.2) as plot:
        for axes, (column, label) in zip(plot.subplots(1, 2), curves.items(), strict=True):
            for trained_on, line in results.groupby("trained_on", sort=False):
                axes.plot(line["iteration"], line[column], marker="o", ms=4, label=trained_on)
            axes.set(xlabel="EM iteration", ylabel=label, xticks=results["iteration"].unique())
        axes.legend()
        return [picture(plot, "MeNet after each round of SGD and EM.")]


def _gains(results: pd.DataFrame, by: Sequence[str]) -> tuple[pd.Series, pd.Series]:
    """The multi-device model's improvement over the single-device one in percent, and its error."""
    errors = results.groupby([*by, "method"], sort=False)["error_deg"].mean().unstack()
    errors = errors.reindex(columns=["multi-device", "single-device"]).dropna()
    return 100 * (1 - errors["multi-device"] / errors["single-device"]), errors["multi-device"]


def _bars(axes: Axes, heights: pd.DataFrame, notes: pd.DataFrame | None, label: str = "{}") -> None:
    """A group for each row, and in it a bar for each column."""
    width = 0.84 / heights.shape[1]
    for index, column in enumerate(heights):
        places = np.arange(len(heights)) + (index + 0.5) * width - 0.42
        bars = axes.bar(places, heights[column], width, label=label.format(column))
        if notes is not None:
            axes.bar_label(bars, [f"{value:.2f}" for value in notes[column]], fontsize=7, padding=1)
    axes.set_xticks(range(len(heights)), list(heights.index), rotation=90 if len(heights) > 16 else 0)
    axes.axhline(0, color="#9aa3ad", linewidth=0.8)
