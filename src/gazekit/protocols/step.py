"""What each kind of step in a protocol offers."""

from pydantic import Field

from gazekit.storage import Settings


class Step(Settings):
    instructions: str | None = Field(None, max_length=200)
    """Shown instead of the built-in words."""
