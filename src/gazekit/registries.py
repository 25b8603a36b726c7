"""Backbones, models, importers and protocol steps by name.

gazekit's own are one file each, named as users name them. A file such as `timm_family.py` serves all names that begin
with `timm/`. Other packages add theirs through entry points, and a program its own by `register`. A name only ever
chooses among these, so a stored file can't make gazekit import anything else.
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

    def __init__(self, what: str, package: str, group: str, if_unknown: str = "") -> None:
        """Each module in `package` has one entry, named as `what` in capitals. `group` is that of the entry points."""
        self.what, self._package, self._group, self._if_unknown = what, package, group, if_unknown
        self.registered: dict[str, Entry] = {}
        self._loaded: dict[str, Entry] = {}

    @cached_property
    def built_in(self) -> list[str]:
        modules = pkgutil.iter_modules([str(Path(__file__).parent.joinpath(*self._package.split(".")))])
        names = (module.name for module in modules if not module.name.startswith("_"))
        return [name.replace("_family", "/NAME").replace("_", "-") for name in names]

    @cached_property
    def _added(self) -> "EntryPoints":
        from importlib.metadata import entry_points

        return entry_points(group=self._group)

    def __contains__(self, name: str) -> bool:
        return self._is_built_in(name) or name in self.registered or name in self._added.names

    def register(self, name: str, entry: Entry) -> None:
        """For this process. It replaces what was registered under the name before."""
        if self._is_built_in(name):
            raise GazekitError(f"gazekit has a {self.what} '{name}' of its own. Choose another name.")
        self.registered[name] = entry

    def __getitem__(self, name: str) -> Entry:
        if name in self.registered:
            return self.registered[name]
        if name not in self._loaded:
            self._loaded[name] = cast(Entry, self._load(self.checked(name)))
        return self._loaded[name]

    def checked(self, name: str) -> str:
        if name not in self:
            known = [*self.built_in, *self.registered, *self._added.names]
            raise unknown(self.what, name, known, f"If another package adds it, install that.{self._if_unknown}")
        return name

    def _is_built_in(self, name: str) -> bool:
        family, slash, _ = name.partition("/")
        return (f"{family}/NAME" if slash else name) in self.built_in

    def _load(self, name: str) -> object:
        if self._is_built_in(name):
            family, slash, member = name.partition("/")
            if slash:
                return importlib.import_module(f"gazekit.{self._package}.{family}_family").member(member)
            module = importlib.import_module(f"gazekit.{self._package}.{name.replace('-', '_')}")
            return getattr(module, self.what.upper().replace(" ", "_"))
        try:
            return self._added[name].load()
        except (ImportError, AttributeError) as error:
            raise GazekitError(
                f"The {self.what} '{name}' can't be loaded ({error}). Reinstall the package that adds it."
            ) from error


BACKBONES: "Registry[Backbone]" = Registry(
    "backbone", "models.backbones", "gazekit.backbones", " If it is your own module, call gazekit.register_backbone."
)
FEATURE_BLOCKS: "Registry[FeatureBlock]" = Registry("feature block", "models.blocks", "gazekit.feature_blocks")
MODELS: "Registry[Model]" = Registry("model", "training.fitters", "gazekit.models")
IMPORTERS: "Registry[Importer]" = Registry("importer", "recording.importers", "gazekit.importers")
STEPS: "Registry[type[Step]]" = Registry("step", "protocols.steps", "gazekit.steps")
