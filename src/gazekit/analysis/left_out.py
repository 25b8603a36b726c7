"""The sessions that an export has to leave out, so that one of them does not keep it from all the others."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from gazekit.errors import GazekitError
from gazekit.recording.study import Study

_log = logging.getLogger(__name__)


class LeftOut:
    def __init__(self, study: Study) -> None:
        self._study = study
        self.errors: dict[str, GazekitError] = {}
        """By participant/device/session."""

    @property
    def reasons(self) -> dict[str, str]:
        """An export is passed on, so their paths begin within the study."""
        return {name: str(error).replace(f"{self._study.root}{os.sep}", "") for name, error in self.errors.items()}

    def add(self, folder: Path, error: GazekitError) -> None:
        name = "/".join(folder.parts[-3:])
        self.errors[name] = error
        _log.warning("%s is left out: %s", name, error)

    @contextmanager
    def if_it_fails(self, folder: Path) -> Iterator[None]:
        try:
            yield
        except GazekitError as error:
            self.add(folder, error)
