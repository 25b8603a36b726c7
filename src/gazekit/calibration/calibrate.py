"""The one function that corrects a model. Circles, dots, clicks, `adapt` and an export differ only in their looks."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from gazekit.batching import evenly
from gazekit.calibration.effects import adapted_readout, priors_for, session_priors
from gazekit.calibration.looks import MIN_DOTS_TO_SCORE, DotsError, Look, Looks
from gazekit.calibration.personal import personal_readout, regression_of
from gazekit.calibration.regression import Layout
from gazekit.geometry.arrays import Floats, Ints
from gazekit.geometry.screen import Screen
from gazekit.models.blocks.calibration import calibration_widths
from gazekit.models.estimator import Estimator
from gazekit.models.features import Features
from gazekit.models.readout import Grouping, Prior, Readout
from gazekit.models.uncertainty import AFTER_DOTS

MIN_DOTS = 5
"""For a model that is fitted anew."""
MAX_JUDGED, DOT_FOLDS, CLICK_FOLDS = 40, 10, 3
"""These bound the time that the left-out error takes. For a click, that must fit between two frames."""

Change = Literal["session", "lasting", "anew"]
"""What the looks change.

`session` replaces the model's correction for the latest session. `lasting` moves effects that outlast a session.
`anew` fits a person's own regression, in place of the shipped model or of an earlier fit of this kind.
"""


@dataclass(frozen=True, eq=False)
class Calibrated:
    """A caller keeps the model only where the looks are believed."""

    model: Estimator
    judged: Ints
    """The numbers of the looks that were left out in turn. Empty where there are too few targets."""
    left_out_rad: Floats
    """The gaze that was found at each of those, without any look at its target."""
    is_believed: bool
    shift: Floats | float = 0
    """What to add to the old model's features, to get the new one's."""

    def errors(self, looks: Sequence[Look], screen: Screen) -> list[DotsError]:
        return [looks[n].error_of(found, screen) for n, found in zip(self.judged, self.left_out_rad, strict=True)]


def calibrate(
    model: Estimator, grouping: Grouping, looks: Looks, change: Change, new: Sequence[str] = ()
) -> Calibrated:
    """`model` has made the looks' features. `new` names the factors of which `grouping` is a level that it lacks."""
    if change == "anew":
        return _anew(model, looks)
    if change == "session":
        model, usual_share = model.without_session(grouping), AFTER_DOTS
        priors = session_priors(model.readout, grouping)
    else:
        usual_share, priors = model.session_share(grouping), priors_for(model.readout, grouping, list(new))
    judged, left_out_rad = _left_out(model.readout, grouping, priors, looks)
    tested = looks.rows(judged)
    errors_deg = np.degrees(np.linalg.norm(left_out_rad - tested.gaze_rad, axis=1))
    uncertainty = model.uncertainty.after_looks(
        grouping.level("session"), tested.features, errors_deg, len(np.unique(tested.targets)), usual_share
    )
    readout = _corrected(model.readout, grouping, priors, looks)
    corrected = replace(model, readout=readout, calibrated_uncertainty=uncertainty)
    return Calibrated(corrected, judged, left_out_rad, _are_believed(model, tested, left_out_rad))


def between(first: Estimator, second: Estimator, share: float, grouping: Grouping) -> Estimator:
    """Interpolates between two session corrections of one model. A `share` of 0 gives the first, and 1 the second."""
    level = grouping.level("session")
    effect = (1 - share) * first.readout.effects[level] + share * second.readout.effects[level]
    error_share = (1 - share) * first.session_share(grouping) + share * second.session_share(grouping)
    return replace(
        first,
        readout=replace(first.readout, effects=first.readout.effects | {level: effect}),
        calibrated_uncertainty=replace(first.uncertainty, in_session={level: error_share}),
    )


def _are_believed(before: Estimator, looks: Looks, left_out_rad: Floats) -> bool:
    """Where the eyes rest or wander, the left-out error is at least the dots' spread around their centre.

    On a small screen, that can also hold for eyes that follow. So an error below the model's usual error passes too.
    """
    if not looks.are_dots or len(np.unique(looks.targets)) < MIN_DOTS_TO_SCORE:
        return True
    error_rad = np.linalg.norm(left_out_rad - looks.gaze_rad, axis=1).mean()
    spread_rad = np.linalg.norm(looks.gaze_rad - looks.gaze_rad.mean(axis=0), axis=1).mean()
    return bool(error_rad < max(spread_rad, np.radians(before.uncertainty.usual_deg)))


def _corrected(readout: Readout, grouping: Grouping, priors: dict[str, Prior], looks: Looks) -> Readout:
    return adapted_readout(readout, grouping, priors, looks.features, looks.gaze_rad, looks.weights)


def _left_out(readout: Readout, grouping: Grouping, priors: dict[str, Prior], looks: Looks) -> tuple[Ints, Floats]:
    """Some of the looks, and the gaze at each when the looks at other targets have corrected the readout."""
    judged = evenly(looks.judged or len(looks), MAX_JUDGED)
    helping = np.arange(looks.judged or len(looks), len(looks))
    targets = np.unique(looks.targets[judged], return_inverse=True)[1]
    if targets.max() + 1 < MIN_DOTS_TO_SCORE and not len(helping):
        return judged[:0], np.empty((0, 2))
    found_rad, folds = np.empty((len(judged), 2)), targets % (DOT_FOLDS if looks.are_dots else CLICK_FOLDS)
    for fold in np.unique(folds):
        others = looks.rows(np.concatenate([judged[folds != fold], helping]))
        own = looks.features[judged[folds == fold]]
        found_rad[folds == fold] = _corrected(readout, grouping, priors, others)(own, grouping)
    return judged, found_rad


def _anew(model: Estimator, looks: Looks) -> Calibrated:
    seen_by = model.features
    layout, columns = Layout(calibration_widths(seen_by)), looks.features + _centre(seen_by)
    one_device = np.zeros(len(looks), np.int64)
    found = regression_of(
        seen_by, layout, columns, looks.gaze_rad, looks.weights, looks.sessions, one_device, looks.targets
    )
    readout = personal_readout(layout, found.fixed + found.device_effects[0], {})
    estimator = Estimator(found.features, readout, calibrated_uncertainty=found.uncertainty)
    left_out_rad, shift = looks.gaze_rad - found.missed_rad, _centre(seen_by) - _centre(found.features)
    return Calibrated(estimator, np.arange(len(looks)), left_out_rad, _are_believed(model, looks, left_out_rad), shift)


def _centre(features: Features) -> Floats:
    return np.insert(features.tensors["calibration.centre"], 0, 0, axis=1)
