"""Protocols as lists of steps: the built-in ones, and a user's own TOML file."""

from pathlib import Path
from typing import Annotated

from pydantic import Field

from gazekit.errors import GazekitError, unknown
from gazekit.protocols.steps.activity import Activity
from gazekit.protocols.steps.circles import Circles
from gazekit.protocols.steps.holds import Holds
from gazekit.storage import Settings, validated
from gazekit.toml_file import read_toml

BACKGROUND = "background"
"""Not a list of steps: the person uses their own programs."""


AnyStep = Annotated[Circles | Holds | Activity, Field(discriminator="kind")]


class Plan(Settings):
    name: str = Field(max_length=80)
    step: tuple[AnyStep, ...] = Field(min_length=1, max_length=100)


BUILT_IN = {
    plan.name: plan
    for plan in (
        Plan(name="explicit", step=(Circles(),)),
        Plan(name="one-point", step=(Circles(targets=1),)),
        Plan(name="validation", step=(Holds(),)),
        Plan(name="implicit", step=(Activity(),)),
        Plan(
            name="paper",
            step=(Circles(targets=200, head_prompt_every=20), Activity(), Circles(targets=100, head_prompt_every=20)),
        ),
    )
}


def load_plan(name_or_file: str | Path) -> Plan:
    """A file's protocol is called by its `name` key, or else after the file."""
    if name_or_file in BUILT_IN:
        return BUILT_IN[str(name_or_file)]
    if name_or_file == BACKGROUND:
        raise GazekitError("A browser can't see other programs. Run: gazekit collect --protocol background")
    path = Path(name_or_file)
    if not path.is_file() and path.suffix != ".toml":
        raise unknown("protocol", str(name_or_file), [*BUILT_IN, BACKGROUND], "Or give the path of a TOML file.")
    return validated(Plan, {"name": path.stem} | read_toml(path), path)
