"""Puts finished sessions together as a dataset, with its manifest, card and report."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from gazekit.dataset.folders import Folders
from gazekit.dataset.manifest import CARD_FILE, MANIFEST_FILE, BuiltSession, Manifest
from gazekit.dataset.reader import Dataset
from gazekit.dataset.report.card import write_card
from gazekit.dataset.report.page import write_report
from gazekit.dataset.settings import BuildSettings
from gazekit.own_files import link
from gazekit.storage import file_sha256


@dataclass(frozen=True)
class WrittenSession:
    session: BuiltSession
    folder: Path
    """Where its shards are now."""

    def is_intact(self) -> bool:
        return all(shard.is_intact(self.folder, trust_time=True) for shard in self.session.shards)


def publish(folders: Folders, settings: BuildSettings, parts: Sequence[WrittenSession]) -> None:
    """The caller holds the lock."""
    with folders.publishing() as incoming:
        for part in parts:
            for shard in part.session.shards:
                link(part.folder / shard.path, incoming / shard.path)
        dataset = Dataset(incoming, settings, [part.session for part in parts])
        write_card(dataset)
        manifest = Manifest(settings=settings, sessions=dataset.sessions, card_sha256=file_sha256(incoming / CARD_FILE))
        manifest.write(incoming / MANIFEST_FILE)
        write_report(dataset)
        folders.keep_edited_card()
