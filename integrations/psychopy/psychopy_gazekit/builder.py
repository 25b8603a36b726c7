"""gazekit among the eye trackers of Builder's experiment settings."""

from typing import Any

from psychopy.experiment import Param
from psychopy.experiment.components.settings.eyetracking import EyetrackerBackend

_SETTINGS = {
    "participant": ("$expInfo['participant']", "Participant", "Their name in the gazekit study"),
    "study": ("study", "Study folder", "Where gazekit keeps its recordings, from the experiment's folder"),
    "device": ("", "Device", "May be empty where the study has one, or none"),
    "camera": ("0", "Camera", "Its index, as gazekit check lists it"),
}


class GazekitBackend(EyetrackerBackend):
    label = "gazekit (webcam)"
    key = "eyetracker.gazekit.EyeTracker"

    @classmethod
    def getParams(cls) -> tuple[dict[str, Param], list[str]]:
        params = {
            f"gazekit{name.title()}": Param(value, "str", "single", label=label, hint=hint, categ="Eyetracking")
            for name, (value, label, hint) in _SETTINGS.items()
        }
        hint = "Keep the camera's video for gazekit export. This states that the participant has agreed"
        params["gazekitRecord"] = Param(False, "bool", "bool", label="Keep video", hint=hint, categ="Eyetracking")
        return params, list(params)

    @classmethod
    def writeDeviceCode(cls, inits: dict[str, Param], buff: Any) -> None:
        texts = "".join(f"        '{name}': str({inits[f'gazekit{name.title()}']} or ''),\n" for name in _SETTINGS)
        buff.writeIndentedLines(
            f"ioConfig['{cls.key}'] = {{\n    'name': 'tracker',\n    'gazekit': {{\n{texts}"
            f"        'record': {inits['gazekitRecord']},\n    }},\n}}\n"
        )
