"""Which screen and camera a run predicts for."""

import logging

from gazekit.errors import GazekitError
from gazekit.models.readout import Grouping
from gazekit.recording.devices.descriptions import differing_parts, with_mirrored, with_parts
from gazekit.recording.devices.device import Device
from gazekit.recording.devices.plausibility import require_possible
from gazekit.runs.run import Run

logger = logging.getLogger(__name__)


def device_for(run: Run, grouping: Grouping, described: Device | None = None, mirrored: bool | None = None) -> Device:
    """The geometry to predict with: `described`, if a recording brings its own. `mirrored` is the user's word."""
    name, fit = grouping.device, run.fit_for(grouping.participant, grouping.device)
    if (fit is None or name not in fit.devices) and not run.is_uncalibrated:
        logger.warning("%s has not seen the device %s, and uses the shared model for it.", run.name, name)
    device = require_possible(described or _description(run, grouping), f"The device {name}")
    known = run.info.participants.get(grouping.participant)
    own = known.devices.get(name) if known and name in known.mended_mirrors else None
    if mirrored is None and known and own and own.camera.name == device.camera.name:
        mirrored = known.mended_mirrors[name]
        if mirrored is None:
            raise GazekitError(
                f"Some of {grouping.participant}'s sessions on {name} have mirrored frames and some don't. Say which "
                "these are, with --mirrored or --no-mirrored."
            )
    return device if mirrored is None else with_mirrored(device, mirrored)


def _description(run: Run, grouping: Grouping) -> Device:
    """The one that the participant's labels rest on, with whatever has been described anew since."""
    name, known = grouping.device, run.info.participants.get(grouping.participant)
    now = run.study.described(name, grouping.participant or None)
    if known is None or name not in known.devices:
        return now or run.info.devices.get(name) or run.study.device(name)
    own, then = known.devices[name], known.described.get(name, known.devices[name])
    if own.screen_px == then.screen_px[::-1] != then.screen_px:  # a run of format 1 kept it as it was last held
        own = then
    device = with_parts(own, now, differing_parts(then, now)) if now else own
    if device != own:
        logger.warning("%s has been described anew since %s was trained. Record and train again.", name, run.name)
    return device
