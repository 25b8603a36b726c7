"""The everyday activities of Zhang et al. (CHI 2018), whose presses are implicit samples."""

from typing import Literal

from gazekit.protocols.activities.editor import Editor
from gazekit.protocols.activities.game import Game
from gazekit.protocols.activities.media_centre import MediaCentre

ActivityName = Literal["game", "editor", "media-centre"]

ACTIVITIES: dict[ActivityName, type[Game | Editor | MediaCentre]] = {
    "game": Game,
    "editor": Editor,
    "media-centre": MediaCentre,
}
ACTIVITY_OF_KIND: dict[str, ActivityName] = {
    "phone": "game",
    "tablet": "game",
    "laptop": "editor",
    "desktop": "editor",
    "tv": "media-centre",
}
