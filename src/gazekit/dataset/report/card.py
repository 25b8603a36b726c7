"""The data set card, `README.md`: what the shards hold, in which units, and where they come from."""

import re

from gazekit.dataset.manifest import CARD_FILE
from gazekit.dataset.reader import Dataset
from gazekit.dataset.reasons import meaning
from gazekit.dataset.schema import EVENT_COLUMNS, SAMPLE_COLUMNS
from gazekit.registries import IMPORTERS
from gazekit.reports.templates import template
from gazekit.storage import write_whole
from gazekit.version import __version__


def write_card(dataset: Dataset) -> None:
    origins = sorted({session.dataset for session in dataset.sessions} - {"gazekit"})
    card = template("gazekit.dataset.report", "card.md", text=_as_text, meaning=meaning).render(
        dataset=dataset,
        parts=[part for part in ("extras", "rejected") if any(dataset.paths(s, part) for s in dataset.sessions)],
        columns=EVENT_COLUMNS + SAMPLE_COLUMNS,
        outside_sources=[credit for name in origins if name in IMPORTERS and (credit := IMPORTERS[name].credit)],
        version=__version__,
    )
    write_whole(dataset.folder / CARD_FILE, card.encode())


def _as_text(name: str) -> str:
    """Keeps a name from being read as Markdown or HTML."""
    return re.sub(r"([\\`*_\[\]<>|&])", r"\\\1", " ".join(name.split()))
