"""Answers the checks of a recording. The models' libraries are loaded only if it has one."""

from functools import cache
from typing import TYPE_CHECKING

from gazekit.collector.recorder import Judge
from gazekit.recording.study import Study

if TYPE_CHECKING:
    from gazekit.analysis.checks import Checker


def judge_for(study: Study) -> Judge:
    """For one session."""

    @cache
    def checker() -> "Checker":
        from gazekit.analysis.checks import Checker

        return Checker(study)

    return lambda folder, question: checker().verdict(folder, question)
