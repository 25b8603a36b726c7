"""A short validation, whose result is the error that is left once its dots have corrected the drift."""

from typing import ClassVar, Literal

from pydantic import Field

from gazekit.protocols.scene import Question
from gazekit.protocols.steps.validation import Validation


class FiveDots(Validation):
    QUESTION: ClassVar[Question] = "corrected_error"

    kind: Literal["five-dots"] = "five-dots"
    dots: int = Field(5, ge=3, le=100)
    hold_s: float = Field(0.5, ge=0.2, le=30)


STEP = FiveDots
