"""The papers' figures, from an experiment's results. Each is as wide as a column, and a colour is always a method."""

from collections.abc import Iterator, Sequence
from itertools import cycle
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.patheffects import withStroke

from gazekit.experiments.statistics import by_person, conditions_of, summary
from gazekit.experiments.trials import VARIANTS
from gazekit.registries import MODELS
from gazekit.reports.figures import LABEL_LETTERS, figure, wrapped
from gazekit.wording import counted

OF_BUILT_IN_MODELS = ("#999933", "#44aa99", "#d55e00", "#cc79a7", "#0072b2", "#56b4e9", "#009e73", "#e69f00", "#8c6d31")
"""In the order of their names, so that a model has its colour in every experiment."""
OF_OTHERS = ("#332288", "#882255", "#117733", "#aa4499", "#cc6677", "#6699cc", "#661100", "#ddcc77")
LINE_IN, MOST_PEOPLE = 0.16, 20
"""The height of a line of text, and the most participants who get a row each."""
_BELOW: Any = "outside lower center"


class Plot(NamedTuple):
    figure: Figure
    caption: str


def styles(methods: Sequence[str]) -> dict[str, dict[str, Any]]:
    """A variant, such as `menet (fixed effects)`, is its model's colour, paler and dashed.

    Each line is thinner than the one before, and has a white rim, so that equal results don't hide each other.
    """
    colours, spare, found = dict(zip(MODELS.built_in, cycle(OF_BUILT_IN_MODELS))), cycle(OF_OTHERS), {}
    for method, marker, size in zip(methods, cycle("osD^vP*X"), np.linspace(1, 0, len(methods))):
        model, _, variant = method.partition(" ")
        name = model if variant in VARIANTS else method
        is_variant = name != method and name in methods
        colour = np.array(to_rgb(colours.get(name) or colours.setdefault(name, next(spare))))
        found[method] = {"color": (1 + colour) / 2 if is_variant else colour, "marker": marker}
        found[method] |= {"markersize": 3 + 4 * size, "linewidth": (width := 0.8 + 2.2 * size)}
        found[method]["path_effects"] = [withStroke(linewidth=width + 0.8, foreground="white")]
        found[method]["linestyle"] = "--" if is_variant else "-"
    return found


def against_sources(results: pd.DataFrame) -> Iterator[Plot]:
    means, style = summary(results), styles(list(results["method"].unique()))
    for samples, of_count in means.groupby("samples"):
        with figure(height_in=2.4 + _legend_in(style)) as plot:
            axes = _lines(plot, of_count, "source_samples", style)
            axes.set(xlabel="samples from each source device", ylim=(0, 1.15 * means["error_deg"].max()))
            axes.set_title(_from_the_target(samples))
        yield Plot(plot, "The error on the target device: the mean over participants, and its standard error.")
    most = results[results["source_samples"] == results["source_samples"].max()]
    for samples, of_count in most.groupby("samples"):
        if (gains := _gains(of_count, ["device"])) is None:
            continue
        percent, errors_deg, method, baseline = gains
        with figure(height_in=1.1 + _rows_in(percent.index)) as plot:
            axes = plot.subplots()
            axes.barh(range(len(percent)), percent, 0.6, color=style[method]["color"])
            _rows(axes, percent.index, [f"{error_deg:.2f}°" for error_deg in errors_deg])
            axes.axvline(0, color="#9aa3ad", linewidth=0.8)
            axes.set(xlabel="improvement (%)")
            plot.suptitle(_from_the_target(samples), fontsize=10)
        yield Plot(plot, f"{method} against {baseline}, with all source samples. On the right is its error.")


def against_samples(results: pd.DataFrame) -> Iterator[Plot]:
    style = styles(list(results["method"].unique()))
    with figure(height_in=2.4 + _legend_in(style)) as plot:
        axes = _lines(plot, summary(results), "samples", style)
        axes.set(xlabel="samples from the new device or person")
    yield Plot(plot, "The mean over participants, and its standard error.")


def contribution_matrix(results: pd.DataFrame) -> Iterator[Plot]:
    if gains := _gains(results, ["source_device", "device"]):
        percent = gains[0].unstack(sort=False)
        names = list(dict.fromkeys([*percent.columns, *percent.index]))
        percent, limit = percent.reindex(names, columns=names), max(1.0, float(np.nanmax(np.abs(percent))))
        heads = names
        if max(map(len, names)) > LABEL_LETTERS:  # only a number fits under a column
            heads = [str(number) for number in range(1, len(names) + 1)]
            names = [f"{head}. {name}" for head, name in zip(heads, names, strict=True)]
        with figure(height_in=0.6 + 0.075 * max(map(len, heads)) + 1.2 * _rows_in(names)) as plot:
            axes = plot.subplots()
            axes.imshow(percent, "Greys", vmin=-1.2 * limit, vmax=4 * limit, aspect="auto")
            for (row, column), gain in np.ndenumerate(percent.to_numpy()):
                axes.text(column, row, "" if np.isnan(gain) else f"{gain:z.0f}", ha="center", va="center")
            axes.set_xticks(range(len(heads)), heads, rotation=90 if heads is names else 0)
            _rows(axes, names)
            axes.set(xlabel="target device", ylabel="source device")
        yield Plot(plot, f"What one source device adds: the improvement of {gains[2]} over {gains[3]}, in percent.")
    yield _means(
        by_person(results).groupby(["method", "participant"], sort=False)["error_deg"].mean().reset_index(), ""
    )


def by_method(results: pd.DataFrame) -> Iterator[Plot]:
    people, conditions = by_person(results), conditions_of(results)
    for values, of_condition in people.groupby(conditions, sort=False) if conditions else [((), people)]:
        title = ", ".join(f"{key.replace('_', ' ')} {value}" for key, value in zip(conditions, values, strict=True))
        yield _means(of_condition, title)
    errors = people.groupby(["participant", "method"], sort=False)["error_deg"].mean().unstack(sort=False)
    if len(errors) <= MOST_PEOPLE:
        style = styles(list(people["method"].unique()))
        with figure(height_in=0.7 + _rows_in(errors.index) + _legend_in(style)) as plot:
            axes = plot.subplots()
            for place, method in enumerate(style):
                rows = np.arange(len(errors)) + 0.5 * ((place + 0.5) / len(style) - 0.5)
                axes.plot(errors[method], rows, **style[method])[0].set_linestyle("")
            _legend(plot, axes.lines, list(style))
            _rows(axes, errors.index)
            axes.set(xlabel="error (°)")
        yield Plot(plot, "The mean error of each participant.")


def against_iterations(results: pd.DataFrame) -> Iterator[Plot]:
    curves = {"log_likelihood": "log-likelihood for each sample", "fitted_error_deg": "training error (°)"}
    style, lines = styles(list(results["method"].unique())), results.groupby(["method", "trained_on"], sort=False)
    dashes, labels = dict(zip(results["trained_on"].unique(), "-:", strict=False)), [", ".join(key) for key, _ in lines]
    for column, label in curves.items():
        with figure(height_in=2.4 + _legend_in(labels)) as plot:
            axes = plot.subplots()
            for (method, trained_on), line in lines:
                axes.plot(line["iteration"], line[column], **style[method])[0].set(linestyle=dashes[trained_on])
            axes.set(xlabel="EM iteration", ylabel=label)
            axes.xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
            _legend(plot, axes.lines, labels)
        yield Plot(plot, "After each iteration of EM.")


def _from_the_target(samples: float) -> str:
    """`samples` is a mean, where some participants have fewer than were asked for."""
    return f"{'About ' * (samples != round(samples))}{counted(round(samples), 'sample')} from the target"


def _means(people: pd.DataFrame, title: str) -> Plot:
    style = styles(list(people["method"].unique()))
    errors = people.groupby("method", sort=False)["error_deg"]
    with figure(height_in=0.7 + _rows_in(style) + LINE_IN * _lines_of([title], 40)) as plot:
        axes = plot.subplots()
        axes.barh(range(len(style)), errors.mean(), 0.6, color=[each["color"] for each in style.values()])
        axes.plot(people["error_deg"], errors.ngroup(), "o", color="#1c2530", markersize=2.5, alpha=0.6)
        _rows(axes, list(style), [f"{error_deg:.2f}°" for error_deg in errors.mean()])
        axes.set(xlabel="error (°)")
        plot.suptitle(wrapped(title, 40), fontsize=10, visible=bool(title))
    return Plot(plot, "The mean error over participants. Each dot is one of them.")


def _lines(plot: Figure, means: pd.DataFrame, count: str, style: dict[str, dict[str, Any]]) -> Axes:
    """The error against a number of samples, on a logarithmic axis that has a place for none."""
    axes, shown = plot.subplots(), [method for method in style if method in set(means["method"])]
    for method in shown:
        line = means[means["method"] == method]
        spread = (line["sd_deg"] / np.sqrt(line["participants"])).fillna(0)
        axes.plot(line[count], line["error_deg"], **style[method])
        low, high = line["error_deg"] - spread, line["error_deg"] + spread
        axes.fill_between(line[count], low, high, color=style[method]["color"], alpha=0.12, linewidth=0)
    _legend(plot, axes.lines, shown)
    axes.set_xscale("symlog", linthresh=1, linscale=0.4)
    counts = np.sort(means[count].unique())
    places = axes.xaxis.get_transform().transform(counts.astype(float))
    has_room = np.diff(places, append=np.inf) > 0.11 * np.ptp(places)
    axes.set_xticks(counts, [f"{value:.0f}" * bool(room) for value, room in zip(counts, has_room, strict=True)])
    axes.set(ylabel="mean error (°)")
    axes.minorticks_off()
    return axes


def _gains(results: pd.DataFrame, by: list[str]) -> tuple[pd.Series, pd.Series, str, str] | None:
    """The first method's improvement over the second in percent, its error, and their names."""
    if len(methods := list(results["method"].unique()[:2])) < 2:
        return None
    errors = results.groupby([*by, "method"], sort=False)["error_deg"].mean().unstack(sort=False)[methods].dropna()
    return 100 * (1 - errors[methods[0]] / errors[methods[1]]), errors[methods[0]], methods[0], methods[1]


def _rows(axes: Axes, names: Sequence[str], notes: Sequence[str] = ()) -> None:
    """Names on the left and values on the right, where no bar or dot can cover them."""
    axes.set_yticks(range(len(names)), list(map(wrapped, names)))
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)
    if notes:
        right = axes.secondary_yaxis("right")
        right.set_yticks(range(len(notes)), notes)
        right.tick_params(length=0)
        right.spines[:].set_visible(False)


def _legend(plot: Figure, lines: Sequence[Any], labels: Sequence[str]) -> None:
    plot.legend(list(lines), [wrapped(label, 42) for label in labels], loc=_BELOW)


def _lines_of(labels: Any, letters: int) -> int:
    return sum(len(wrapped(label, letters).splitlines()) for label in labels)


def _legend_in(labels: Any) -> float:
    return 0.1 + 0.19 * _lines_of(labels, 42)


def _rows_in(names: Any) -> float:
    return len(names) * (0.1 + LINE_IN * max(len(wrapped(name).splitlines()) for name in names))
