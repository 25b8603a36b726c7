"""Which stimuli a folder or a CSV file lists. No picture is opened here."""

import hashlib
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gazekit.errors import GazekitError
from gazekit.ordering import natural_key
from gazekit.protocols.steps.trials import MAX_SECONDS, MAX_TRIALS
from gazekit.storage import EXPLORER_FILES
from gazekit.table_file import read_table
from gazekit.text_file import read_text
from gazekit.video.showing import PICTURE_SUFFIXES

COLUMNS = ("image", "text", "name", "seconds", "condition")
MAX_NAME_LETTERS = 60
_CONTROL_CODES = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")
_NOTES = re.compile(
    r"_*(read[ _-]?me|licen[cs]es?|copying|credits)(?![a-z]).*|(notes|sources|consent)\.txt", re.IGNORECASE
)
_OTHER_MEDIA = re.compile(
    r"\.(3gp|avi|flv|m4v|mkv|mov|mp4|mpe?g|ogv|webm|wmv|aac|aiff?|flac|m4a|mp3|ogg|opus|wav"
    r"|apng|emf|eps|exr|ico|jp2|jxl|p[bgp]m|pdf|svg|tga|wmf)"
)
"""Endings of files that are surely meant as stimuli, and that no trial can show."""


class Listed(NamedTuple):
    """A picture or a text."""

    name: str
    place: str
    """Its file, or its line of the list, for messages."""
    image: Path | None = None
    image_as_listed: str | None = None
    """With the folders that its list names, unless those begin at the top of the researcher's disk."""
    text: str = ""
    seconds: float | None = None
    condition: str = ""


def listed_stimuli(path: Path) -> list[Listed]:
    found = list(_of_folder(path) if path.is_dir() else _of_table(path))
    if not found:
        raise GazekitError(f"{path} has no image or text.")
    return found


def left_out_of(folder: Path) -> list[str]:
    """The names of what lies in a folder of stimuli and is none, without the tables and protocols."""
    others = (path for path in _visible(folder) if not _is_stimulus(path))
    return [path.name for path in others if path.suffix.lower() not in (".csv", ".toml")]


def listed_beside(file: Path) -> Iterator[Listed]:
    """Those in a file's folder and in the lists there, which another protocol may show."""
    for path in _visible(file.parent):
        if _is_stimulus(path):
            yield Listed(path.name, str(path))
        elif path.suffix.lower() == ".csv" and path != file:
            with suppress(GazekitError):  # it is no list of stimuli
                yield from _of_table(path)


def _of_folder(folder: Path) -> Iterator[Listed]:
    for path in (paths := _visible(folder)):
        if _OTHER_MEDIA.fullmatch(path.suffix.lower()) and not _NOTES.fullmatch(path.name):
            raise GazekitError(
                f"{path} can't be shown: a trial is a still picture, such as a PNG or JPEG, or a .txt file. Convert "
                "it, or move it out of the folder."
            )
    _require_few(folder, len(paths := list(filter(_is_stimulus, paths))))
    for path in paths:
        if path.suffix.lower() == ".txt":
            yield Listed(path.name, str(path), text=_cleaned(read_text(path)))
        else:
            yield Listed(path.name, str(path), image=path, image_as_listed=path.name)


def _of_table(path: Path) -> Iterator[Listed]:
    if _OTHER_MEDIA.fullmatch(path.suffix.lower()) or path.suffix.lower() in PICTURE_SUFFIXES:
        raise GazekitError(f"{path} is a single file. As stimuli, name a folder or a CSV file.")
    table = read_table(path, (), COLUMNS)
    _require_few(path, len(table))
    table.refuse_thousands("seconds", marks="," if table.delimiter == "," else ".,")
    for row, seconds in enumerate(table.numbers("seconds", may_be_empty=True).tolist()):
        image, text, name, _, condition = (str(table.cells[column][row]) for column in COLUMNS)
        if bool(image) == bool(text):
            raise table.fault(row, "a trial has either an image or a text.")
        if seconds < 0.1 or seconds > MAX_SECONDS:
            raise table.fault(row, f"seconds must be from 0.1 to {MAX_SECONDS}.")
        given = Path(image.replace("\\", "/"))
        file, as_listed = path.parent / given, given.name if given.is_absolute() else given.as_posix()
        yield Listed(
            name=name or (given.name if image else _name_of(text)),
            place=f"{path}, line {table.lines[row]}",
            image=file if image else None,
            image_as_listed=as_listed if image else None,
            text=_cleaned(text),
            seconds=None if np.isnan(seconds) else seconds,
            condition=condition,
        )


def _cleaned(text: str) -> str:
    return _CONTROL_CODES.sub(" ", text).strip()


def _name_of(text: str) -> str:
    words = " ".join(_cleaned(text).split())
    is_short = len(words) <= MAX_NAME_LETTERS
    return words if is_short else f"{words[:MAX_NAME_LETTERS]}… {hashlib.sha256(text.encode()).hexdigest()[:4]}"


def _require_few(path: Path, count: int) -> None:
    if count > MAX_TRIALS:
        raise GazekitError(f"{path} has {count:,} trials, and a step takes at most {MAX_TRIALS:,}.")


def _visible(folder: Path) -> list[Path]:
    paths = (path for path in folder.iterdir() if path.name[0] != "." and path.name not in EXPLORER_FILES)
    return sorted(paths, key=lambda path: natural_key(path.name))


def _is_stimulus(path: Path) -> bool:
    if path.suffix.lower() == ".txt":
        return not _NOTES.fullmatch(path.name)
    return path.suffix.lower() in PICTURE_SUFFIXES
