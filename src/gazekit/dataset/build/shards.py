"""Writes rows to Parquet shards of bounded size, holding one small row group in memory at a time."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, count, islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from gazekit.dataset.manifest import Shard
from gazekit.dataset.schema import SCHEMAS
from gazekit.recording.session import Session
from gazekit.storage import digest, staged

ROWS_PER_GROUP = 256
GROUPS_PER_SHARD = 16

Row = dict[str, Any]


def write_shards(folder: Path, part: str, session: Session, rows: Iterable[Row]) -> list[Shard]:
    """Into `folder`/`part`. A column that a row lacks is null. No rows give no shard."""
    schema, shards = SCHEMAS[part], []
    groups, numbers = _groups(iter(rows), schema), count()
    for first in groups:
        path, written = f"{part}/{_stem(session, folder.name)}-{next(numbers):04d}.parquet", 0
        with staged(folder / path) as aside, _writer(aside, schema) as writer:
            for group in chain([first], islice(groups, GROUPS_PER_SHARD - 1)):
                writer.write_table(group)
                written += len(group)
        shards.append(Shard.of_file(folder, path, written))
    return shards


def session_cells(session: Session) -> Row:
    names = {"participant": session.participant, "device": session.device_name, "session": session.name}
    return names | {"dataset": session.info.dataset}


def image_cell(encoded: bytes) -> dict[str, bytes | None]:
    return {"bytes": encoded, "path": None}


def _groups(rows: Iterator[Row], schema: pa.Schema) -> Iterator[pa.Table]:
    while group := list(islice(rows, ROWS_PER_GROUP)):
        yield pa.Table.from_pylist(group, schema)


def _writer(path: Path, schema: pa.Schema) -> pq.ParquetWriter:
    text_columns = [field.name for field in schema if field.type == pa.string()]
    # Images are compressed already. Left as they are, each can be read straight from its place in the file.
    return pq.ParquetWriter(path, schema, compression="none", use_dictionary=text_columns, write_page_checksum=True)


def _stem(session: Session, version: str) -> str:
    """Readable, short and plain enough for any tool's patterns. Other rows of the session get another name."""
    readable = re.sub(r"[^A-Za-z0-9-]+", "_", str(session)).strip("_")[:60] or "session"
    return f"{readable}-{digest(str(session), version)[:10]}"
