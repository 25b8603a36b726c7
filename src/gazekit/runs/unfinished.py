"""Fits that are in no run yet. They lie in the study's cache, each with a list of whom it has seen."""

import json
from contextlib import suppress
from pathlib import Path

from gazekit.recording.study import Study

SAW_FILE = "saw.json"
"""Beside an unfinished fit: its participants, each with the ids of their sessions."""


def fits_cache(study: Study) -> Path:
    """Checkpoints, and fits that are not in a run yet."""
    return study.cache.absolute() / "fits"


def unfinished_fits(study: Study) -> list[Path]:
    files = (path for pattern in (SAW_FILE, "*.safetensors") for path in fits_cache(study).rglob(pattern))
    return sorted({path.parent for path in files})


def seen_by_unfinished(folder: Path) -> dict[str, list[str]] | None:
    with suppress(OSError, ValueError):
        return dict(json.loads((folder / SAW_FILE).read_bytes()))
    return None
