"""Backbones, models, importers and protocol steps by name.

gazekit's own are one file each, named as users name them. Other packages add theirs through entry points. A name only
ever chooses among these, so a stored file can't make gazekit import anything else.
"""

import importlib
import pkgutil
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Generic, TypeVar, cast

from gazekit.errors import GazekitError, unknown

if TYPE_CHECKING:
    from importlib.metadata import EntryPoints

    from gazekit.models.backbone import Backbone
    from gazekit.models.features import FeatureBlock
    from gazekit.protocols.step import Step
    from gazekit.recording.importing.incoming import Importer
    from gazekit.training.model import Model

Entry = TypeVar("Entry")


class Registry(Generic[Entry]):
    """An entry is imported when it is asked for. Other packages are searched only for names that aren't built in."""

    def __init__(self, what: str, package: str, group: str) -> None:
        """Each module in `package` has one entry, named as `what` in capitals. `group` is that of the entry points."""
        self.what, self._package, self._group = what, package, group
        self._loaded: dict[str, Entry] = {}

    @cached_property
    def built_in(self) -> list[str]:
        modules = pkgutil.iter_modules([str(Path(__file__).parent.joinpath(*self._package.split(".")))])
        return [module.name.replace("_", "-") for module in modules if not module.name.startswith("_")]

    @cached_property
    def _added(self) -> "EntryPoints":
        from importlib.metadata import entry_points

        return entry_points(group=self._group)

    def __contains__(self, name: str) -> bool:
        return name in self.built_in or name in self._added.names

    def __getitem__(self, name: str) -> Entry:
        if name not in self._loaded:
            self._loaded[name] = cast(Entry, self._load(self.checked(name)))
        return self._loaded[name]

    def checked(self, name: str) -> str:
        if name not in self:
            known = [*self.built_in, *self._added.names]
            raise unknown(self.what, name, known, "If another package adds it, install that.")
        return name

    def _load(self, name: str) -> object:
        if name in self.built_in:
            module = importlib.import_module(f"gazekit.{self._package}.{name.replace('-', '_')}")
            return getattr(module, self.what.upper().replace(" ", "_"))
        try:
            return self._added[name].load()
        except (ImportError, AttributeError) as error:
            raise GazekitError(
                f"The {self.what} '{name}' can't be loaded ({error}). Reinstall the package that adds it."
            ) from error


BACKBONES: "Registry[Backbone]" = Registry("backbone", "models.backbones", "gazekit.backbones")
FEATURE_BLOCKS: "Registry[FeatureBlock]" = Registry("feature block", "models.blocks", "gazekit.feature_blocks")
MODELS: "Registry[Model]" = Registry("model", "training.fitters", "gazekit.models")
IMPORTERS: "Registry[Importer]" = Registry("importer", "recording.importers", "gazekit.importers")
STEPS: "Registry[type[Step]]" = Registry("step", "protocols.steps", "gazekit.steps")
