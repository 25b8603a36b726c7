"""Who a participant is in what was made from their recordings, even after their folder has been renamed."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from gazekit.recording.names import name_key


@dataclass(frozen=True)
class Identity:
    name: str
    session_ids: frozenset[str] = frozenset()
    former_names: frozenset[str] = frozenset()
    """Those under which a dataset or a run has any of their sessions. Somebody else may have such a name now."""

    def matches(self, name: str, session_ids: Iterable[str]) -> bool:
        """Whether what was stored under this name, from these sessions, has anything of theirs."""
        return name_key(name) == name_key(self.name) or not self.session_ids.isdisjoint(session_ids)

    def is_among(self, saw: Mapping[str, list[str]]) -> bool:
        """`saw` has names, each with the ids of its sessions where those were stored."""
        return any(self.matches(name, ids) if ids else self.was_called(name) for name, ids in saw.items())

    def was_called(self, name: str) -> bool:
        """For what was stored without the ids of its sessions."""
        return name_key(name) in map(name_key, [self.name, *self.former_names])
