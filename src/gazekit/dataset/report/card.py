"""The data set card, `README.md`: what the shards hold, in which units, and where they come from."""

import re

from gazekit.dataset.manifest import CARD_FILE
from gazekit.dataset.reader import Dataset
from gazekit.dataset.reasons import meaning
from gazekit.dataset.schema import EVENT_COLUMNS, SAMPLE_COLUMNS
from gazekit.reports.templates import template
from gazekit.storage import write_whole
from gazekit.version import __version__

OUTSIDE_SOURCES = {
    "mpiigaze": "MPIIGaze (Zhang, Sugano, Fritz and Bulling, CVPR 2015), under CC BY-NC-SA 4.0",
    "mpiifacegaze": "MPIIFaceGaze (Zhang, Sugano, Fritz and Bulling, CVPRW 2017), under CC BY-NC-SA 4.0",
    "utmultiview": "UT Multiview (Sugano, Matsushita and Sato, CVPR 2014), under its authors' terms",
}


def write_card(dataset: Dataset) -> None:
    origins = {session.dataset for session in dataset.sessions}
    card = template("gazekit.dataset.report", "card.md", text=_as_text, meaning=meaning).render(
        dataset=dataset,
        parts=[part for part in ("extras", "rejected") if any(dataset.paths(s, part) for s in dataset.sessions)],
        columns=EVENT_COLUMNS + SAMPLE_COLUMNS,
        outside_sources=[credit for origin, credit in OUTSIDE_SOURCES.items() if origin in origins],
        version=__version__,
    )
    write_whole(dataset.folder / CARD_FILE, card.encode())


def _as_text(name: str) -> str:
    """Keeps a name from being read as Markdown or HTML."""
    return re.sub(r"([\\`*_\[\]<>|&])", r"\\\1", " ".join(name.split()))
