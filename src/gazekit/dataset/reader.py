"""Opens a built dataset."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, Literal

import pyarrow as pa
import pyarrow.parquet as pq

from gazekit.dataset.folders import Folders
from gazekit.dataset.keys import Keys, session_keys
from gazekit.dataset.manifest import MANIFEST_FILE, BuiltSession, Manifest
from gazekit.dataset.schema import SCHEMAS
from gazekit.dataset.settings import BuildSettings
from gazekit.errors import DamagedFileError, GazekitError, unknown
from gazekit.recording.study import Study

REBUILD = "Run: gazekit build-dataset (if it finds nothing new, remove the damaged file first)"

Part = Literal["data", "extras", "rejected"]


@dataclass(frozen=True)
class Dataset:
    folder: Path
    settings: BuildSettings
    sessions: list[BuiltSession]
    """In the study's order: by participant, device and start time."""

    @classmethod
    def open(cls, study: Study, name: str = "dataset") -> "Dataset":
        return cls.at(Folders.of(study, name))

    @classmethod
    def at(cls, folders: Folders) -> "Dataset":
        for folder in folders.versions[:-1]:
            with suppress(DamagedFileError):
                manifest = Manifest.read(folder / MANIFEST_FILE)
                return cls(folders.dataset, manifest.settings, manifest.sessions)
        if not folders.current.is_dir():
            raise GazekitError(
                f"{folders.dataset.parent} has no {folders.dataset.name} yet. Run: gazekit build-dataset"
            )
        raise _damaged(folders.dataset / MANIFEST_FILE)

    @property
    def samples(self) -> int:
        return sum(session.samples for session in self.sessions)

    @property
    def dropped(self) -> dict[str, int]:
        """Events without a sample by reason, the commonest first."""
        return dict(sum((Counter(session.dropped) for session in self.sessions), Counter()).most_common())

    @property
    def keys(self) -> list[Keys]:
        return [session.keys for session in self.sessions]

    def is_stale(self, study: Study) -> bool:
        """Whether a session was added, changed or removed since the build."""
        return list(session_keys(study.sessions(), self.settings, self.keys).values()) != self.keys

    def paths(self, session: BuiltSession, part: Part = "data") -> list[Path]:
        return [self.folder / shard.path for shard in getattr(session, part)]

    def batches(
        self, columns: Sequence[str] | None = None, part: Part = "data", sessions: Sequence[BuiltSession] | None = None
    ) -> Iterator[pa.Table]:
        """The rows in order, a few hundred at a time, each page checked against its checksum."""
        schema = _schema(part, columns)
        for session in self.sessions if sessions is None else sessions:
            for path in self.paths(session, part):
                with open_shard(path) as shard:
                    for group in range(shard.num_row_groups):
                        yield _with_columns(shard.read_row_group(group, schema.names, use_threads=False), schema)

    def table(
        self, columns: Sequence[str] | None = None, part: Part = "data", sessions: Sequence[BuiltSession] | None = None
    ) -> pa.Table:
        """All rows of all sessions, or of those given, in order. Leave the images out of `columns` to save memory."""
        batches = list(self.batches(columns, part, sessions))
        return pa.concat_tables(batches) if batches else pa.Table.from_batches([], _schema(part, columns))


@contextmanager
def open_shard(path: Path) -> Iterator[pq.ParquetFile]:
    """A failure to read it, also within the block, is reported as damage."""
    try:
        with shard_file(path) as file:
            yield pq.ParquetFile(file, page_checksum_verification=True)
    except (OSError, ValueError, pa.ArrowException) as error:
        raise _damaged(path) from error


def shard_file(path: Path) -> BinaryIO:
    """From whichever version of the dataset has it, while a build replaces one with the next."""
    with suppress(FileNotFoundError):
        return path.open("rb", buffering=0)
    for folder in Folders(path.parents[1]).versions:
        with suppress(FileNotFoundError):
            return folder.joinpath(*path.parts[-2:]).open("rb", buffering=0)
    raise _damaged(path)


def _with_columns(table: pa.Table, schema: pa.Schema) -> pa.Table:
    """A column that an older format lacks is null."""
    if table.num_columns == len(schema):
        return table
    columns = [table[f.name] if f.name in table.column_names else pa.nulls(len(table), f.type) for f in schema]
    return pa.table(columns, schema=schema)


def _schema(part: Part, columns: Sequence[str] | None) -> pa.Schema:
    schema = SCHEMAS[part]
    for column in columns or []:
        if column not in schema.names:
            raise unknown("column", column, schema.names)
    return schema if columns is None else pa.schema([schema.field(column) for column in columns])


def _damaged(path: Path) -> DamagedFileError:
    return DamagedFileError(f"{path} is missing or damaged. {REBUILD}")
