"""A run's `report.html`: its errors, where on the screen they lie, and how the fits went."""

from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.collections import LineCollection
from matplotlib.ticker import MaxNLocator

from gazekit.batching import evenly
from gazekit.dataset.schema import PAIR, TARGET
from gazekit.models.estimator import Estimator, History
from gazekit.recording.devices.device import Device
from gazekit.reports.figures import COLOURS, figure, picture, wrapped
from gazekit.reports.page import Block, Headlines, Notice, Picture, Plots, Section, Table, write_page
from gazekit.runs.run import Run
from gazekit.runs.scores import ERRORS, FLATTERS, POINT, QUALITY, SAME, means, test_sessions
from gazekit.wording import joined

MAX_MAP_POINTS = 400
_ERROR_HEADS = ["Samples", "Error °", "Error cm", "Error px", "Always the centre °"]
_CURVES = {
    "training_error_deg": ("Training batches, augmented", "step", "error (°)"),
    "log_likelihood": ("Marginal log-likelihood", "EM iteration", "for each sample"),
    "fitted_error_deg": ("Training samples, with their effects", "EM iteration", "error (°)"),
}


def write_report(path: Path, name: str, run: Run, scores: pd.DataFrame | None) -> None:
    info = run.info
    headlines: dict[str, object] = {
        "Participants": len(run.people),
        "Devices": len(info.devices),
        "Samples learned from": sum(map(len, info.seen.values())),
    }
    errors = [Section("Error", [Notice("Nothing was held out. Record a further session, then run gazekit evaluate.")])]
    if scores is not None:
        headlines = _headline(run, scores) | headlines
        errors = _error_sections(run, scores, with_plots=info.adapted_from is None)
    # An adapted run is written in an instant, and its curves and maps are those of the run that it came from.
    learning = (
        [f"Adapted from the run {info.adapted_from}, whose report has the plots. Other figures are that run's."]
        if info.adapted_from
        else _curves(run)
    )
    settings = info.settings.model_dump() | {"align": info.build.align, "landmarks": info.build.landmarks}
    table = Table(["Setting", "Value"], [[key, _plain(value)] for key, value in settings.items()], text_columns=2)
    sections = [
        Section("Summary", [Headlines(headlines)]),
        *errors,
        Section("Learning", learning),
        Section("Settings", [table]),
    ]
    write_page(path, f"Run {name}", sections, f"{info.settings.model}, made {info.created_utc:%Y-%m-%d %H:%M} UTC")


def _headline(run: Run, scores: pd.DataFrame) -> dict[str, object]:
    """An adapted run's is of what it was adapted to."""
    label = "Held-out error"
    if pair := run.info.adapted_to:
        label, scores = "Error of {} on {}".format(*pair), scores[(scores[PAIR] == list(pair)).all(axis=1)]
    if scores.empty:
        return {label: "not measured"}
    error_deg = means(scores, ["device"])["error_deg"].mean()
    return {f"{label}, {test_sessions(scores['test_session'])} session": f"{error_deg:.2f}°"}


def _unscored(run: Run, scores: pd.DataFrame) -> list[Block]:
    scored, known = set(scores[PAIR].itertuples(index=False, name=None)), run.info.participants
    pairs = [(name, device) for name in run.people if name in known for device in known[name].devices]
    missing = [" on ".join(pair) for pair in pairs if pair[1] in run.info.devices and pair not in scored]
    notice = Notice(f"No sample was held out for {joined(missing, 'and')}, so that error is unknown.")
    return [notice] if missing else []


def _plain(value: Any) -> str:
    if isinstance(value, dict):
        value = tuple(f"{key}={item}" for key, item in value.items())
    return (", ".join(value) or "–") if isinstance(value, tuple) else "–" if value is None else str(value)


def _error_sections(run: Run, scores: pd.DataFrame, with_plots: bool) -> list[Section]:
    def table(by: list[str], columns: list[str], heads: list[str]) -> Table:
        found = means(scores, by).assign(data_loss=lambda rows: 100 * rows["data_loss"]).dropna(subset=columns[1])
        rows = list(found[["test_session", *columns]].reset_index().itertuples(index=False))
        return Table([*map(str.capitalize, by), "Session", *heads], rows, text_columns=len(by) + 1)

    blocks: list[Block] = [
        "The mean angle between the predicted gaze and the label, on the held-out samples, before they were fitted in.",
        table(["device"], ["samples", *ERRORS], _ERROR_HEADS),
    ]
    if scores["participant"].nunique() > 1:
        blocks.append(table(PAIR, ["samples", *ERRORS], _ERROR_HEADS))
    blocks += _unscored(run, scores) + [Notice(FLATTERS)] * bool((scores["test_session"] == SAME).any())
    if with_plots and scores["x_px"].notna().any():
        blocks.append(_maps(run, scores.dropna(subset=POINT)))
    sections = [Section("Error", blocks)]
    if scores["accuracy_deg"].notna().any():
        about = (
            "While validation targets were held, without smoothing. Accuracy is the offset of the mean gaze, precision "
            "the RMS step from frame to frame, and data loss the share of frames without gaze."
        )
        heads = ["Targets", "Accuracy °", "Precision °", "Data loss %"]
        sections.append(Section("Data quality", [about, table(PAIR, ["samples", *QUALITY], heads)]))
    return sections


def _maps(run: Run, scores: pd.DataFrame) -> Plots:
    top_deg = scores["error_deg"].quantile(0.95)
    pictures = [
        _map(str(name), device, rows, top_deg)
        for name, rows in scores.groupby("device", sort=False)
        if (device := run.info.devices.get(name))
    ]
    return Plots(pictures, "Each dot is a held-out target on the screen, and its line ends at the prediction.")


def _map(name: str, device: Device, scores: pd.DataFrame, top_deg: float) -> Picture:
    shown = scores.iloc[evenly(len(scores), MAX_MAP_POINTS)]
    segments = shown[[*TARGET, *POINT]].to_numpy().reshape(-1, 2, 2)
    # A handheld device may have been held both ways.
    width, height = scores[TARGET].max().clip(lower=device.screen_px)
    with figure(height_in=2.3, dpi=150) as plot:
        axes = plot.subplots()
        axes.add_collection(LineCollection(list(segments), colors="#9aa3ad", linewidths=0.6))
        dots = axes.scatter(
            shown["target_x_px"],
            shown["target_y_px"],
            c=shown["error_deg"],
            s=12,
            cmap="plasma",
            vmin=0,
            vmax=top_deg,
            zorder=2,
        )
        axes.set(xlim=(0, width), ylim=(height, 0), xticks=[], yticks=[], title=wrapped(name, 32), aspect="equal")
        axes.spines[:].set_visible(True)
        plot.colorbar(dots, label="error (°)", shrink=0.8, extend="max")
        return picture(plot)


def _curves(run: Run) -> list[Block]:
    histories = {  # not through `run.load`, which would keep every participant's weights
        " on ".join(filter(None, (fit.participant, fit.device))): Estimator.read(run.folder / fit.file).history
        for fit in run.info.fits
    }
    kinds = [kind for kind in _CURVES if any(getattr(history, kind) for history in histories.values())]
    if not kinds:
        return ["This model was fitted in closed form, so it has no learning curve."]
    return [Plots([_curve(kind, {name: h for name, h in histories.items() if getattr(h, kind)}) for kind in kinds])]


def _curve(kind: str, histories: dict[str, History]) -> Picture:
    labels = [wrapped(name, 24) for name in histories] if 1 < len(histories) <= len(COLOURS) else []
    with figure(height_in=2.8 + 0.11 * sum(len(label.splitlines()) for label in labels), dpi=150) as plot:
        axes = plot.subplots()
        for history in histories.values():
            values = getattr(history, kind)
            points = values if kind == "training_error_deg" else list(enumerate(values, 1))
            axes.plot([x for x, _ in points], [y for _, y in points])
        axes.set(**dict(zip(("title", "xlabel", "ylabel"), _CURVES[kind], strict=True)))
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
        if labels:
            plot.legend(axes.lines, labels, loc="outside lower center", ncols=2)
        return picture(plot)
