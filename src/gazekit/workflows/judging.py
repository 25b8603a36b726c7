"""Answers the checks of a recording. The models' libraries are loaded only if it has one."""

import logging
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from gazekit.collector.recorder import Judge
from gazekit.errors import GazekitError
from gazekit.protocols.scene import Question, Verdict
from gazekit.recording.study import Study

if TYPE_CHECKING:
    from gazekit.analysis.checks import Checker

_log = logging.getLogger(__name__)


def judge_for(study: Study) -> Judge:
    """For one session."""

    @cache
    def checker() -> "Checker":
        from gazekit.analysis.checks import Checker

        return Checker(study)

    def judge(folder: Path, question: Question) -> Verdict:
        """A damaged run, or an earlier session, must not end this one."""
        try:
            return checker().verdict(folder, question)
        except GazekitError as error:
            _log.warning("A check has no result. %s", error)
            return Verdict(None)

    return judge
