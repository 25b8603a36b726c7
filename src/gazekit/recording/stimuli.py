"""Reads the stimuli that a protocol names, and keeps their pictures in the study under the hashes of their bytes."""

import hashlib
import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from gazekit.errors import GazekitError
from gazekit.ordering import natural_key
from gazekit.protocols.protocol import Protocol, load_protocol
from gazekit.protocols.steps.trials import MAX_SECONDS, MAX_TRIALS, Trials
from gazekit.protocols.stimulus import LINE_PX, MAX_LINES, TEXT_WIDTH_PX, Area, Stimulus, lines_of
from gazekit.recording.areas import AREAS_FILE, read_areas
from gazekit.recording.study import Study
from gazekit.storage import file_sha256, write_whole
from gazekit.table_file import read_table, read_text
from gazekit.video.images import IMAGE_SUFFIXES, for_showing, upright_size

COLUMNS = ("image", "text", "name", "seconds", "condition")
MAX_NAME_LETTERS = 60
_CONTROL_CODES = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")
_Found = list[tuple[Stimulus, Path | None]]
"""Each with its image's file."""


def protocol_for(study: Study, name_or_file: str | Path) -> Protocol:
    """Ready to run. Whatever is wrong with its stimuli is told before any is kept."""
    protocol, folder = load_protocol(name_or_file), Path(name_or_file).parent
    steps = {number: step for number, step in enumerate(protocol.step) if isinstance(step, Trials)}
    paths = {number: folder / step.stimuli.replace("\\", "/") for number, step in steps.items()}
    found = {number: _read(path, Path(name_or_file)) for number, path in paths.items()}
    by_name: dict[str, tuple[object, ...]] = {}
    for stimulus, image in (each for of_step in found.values() for each in of_step):
        content = stimulus.lines, image and hashlib.sha256(image.read_bytes()).digest()
        if by_name.setdefault(stimulus.name, content) != content:
            raise GazekitError(f"{name_or_file} has two different stimuli named {stimulus.name}. Rename one.")
    areas: dict[str, tuple[Area, ...]] = {}
    for file in dict.fromkeys(filter(None, map(_areas_beside, paths.values()))):
        beside = [each for number, path in paths.items() if _areas_beside(path) == file for each, _ in found[number]]
        areas |= read_areas(file, {each.name: each.size_px for each in beside}, stimuli_beside(file))
    whole = list(protocol.step)
    for number, step in steps.items():
        loaded = [
            stimulus.model_copy(
                update={"file": image and _keep(study, image, step.background), "areas": areas.get(stimulus.name, ())}
            )
            for stimulus, image in found[number]
        ]
        whole[number] = step.model_copy(update={"loaded": tuple(loaded)})
    return protocol.model_copy(update={"step": tuple(whole)})


def picture_files(protocol: Protocol) -> list[str]:
    stimuli = (stimulus for step in protocol.step if isinstance(step, Trials) for stimulus in step.loaded)
    return list(dict.fromkeys(stimulus.file for stimulus in stimuli if stimulus.file))


def damaged_pictures(study: Study, files: Iterable[str]) -> list[str]:
    """A message for each of the study's pictures that is missing, or no longer has the hash that it is named by."""
    paths = (study.stimuli / file for file in sorted(set(files)))
    return [
        f"The stimulus {path} is missing or has changed. Restore it from a backup."
        for path in paths
        if not path.is_file() or not file_sha256(path).startswith(path.stem)
    ]


def stimuli_beside(file: Path) -> set[str]:
    """The names of those in a file's folder, which another protocol may show."""
    return {path.name for path in file.parent.glob("*") if _is_stimulus(path)}


def _read(path: Path, protocol_file: Path) -> _Found:
    if not path.exists():
        raise GazekitError(f"{protocol_file}: the stimuli {path} are missing. Name a folder or a CSV file.")
    found = _of_folder(path) if path.is_dir() else _of_table(path)
    if not found:
        raise GazekitError(f"{path} has no image or text.")
    return found


def _of_folder(folder: Path) -> _Found:
    paths = sorted(filter(_is_stimulus, folder.iterdir()), key=lambda path: natural_key(path.name))
    _require_few(folder, len(paths))
    found: _Found = []
    for path in paths:
        try:
            is_text = path.suffix.lower() == ".txt"
            found.append((_text(path.name, read_text(path)), None) if is_text else (_image(path.name, path), path))
        except GazekitError as error:
            raise GazekitError(str(error) if str(path) in str(error) else f"{path}: {error}") from error
    return found


def _of_table(path: Path) -> _Found:
    table = read_table(path, (), COLUMNS)
    _require_few(path, len(table))
    found: _Found = []
    for row, seconds in enumerate(table.numbers("seconds", may_be_empty=True).tolist()):
        image, text, name, _, condition = (str(table.cells[column][row]) for column in COLUMNS)
        file = path.parent / image.replace("\\", "/") if image else None
        try:
            if bool(image) == bool(text):
                raise GazekitError("a trial has either an image or a text.")
            if seconds < 0.1 or seconds > MAX_SECONDS:
                raise GazekitError(f"seconds must be from 0.1 to {MAX_SECONDS}.")
            stimulus = _image(name or file.name, file) if file else _text(name or _name_of(text), text)
        except GazekitError as error:
            raise table.fault(row, str(error)) from error
        details = {"seconds": None if np.isnan(seconds) else seconds, "condition": condition}
        found.append((stimulus.model_copy(update=details), file))
    return found


def _image(name: str, path: Path) -> Stimulus:
    return Stimulus(name=name, size_px=upright_size(path))


def _text(name: str, text: str) -> Stimulus:
    lines = lines_of(_CONTROL_CODES.sub(" ", text).strip())
    if not 0 < len(lines) <= MAX_LINES:
        raise GazekitError(f"a text takes 1 to {MAX_LINES} lines, and this one {len(lines)}. Split it into trials.")
    return Stimulus(name=name, lines=lines, size_px=(TEXT_WIDTH_PX, LINE_PX * len(lines)))


def _name_of(text: str) -> str:
    words = " ".join(_CONTROL_CODES.sub(" ", text).split())
    is_short = len(words) <= MAX_NAME_LETTERS
    return words if is_short else f"{words[:MAX_NAME_LETTERS]}… {hashlib.sha256(text.encode()).hexdigest()[:4]}"


def _keep(study: Study, image: Path, background: str) -> str:
    suffix, content = for_showing(image, background)
    if not (path := study.stimuli / f"{hashlib.sha256(content).hexdigest()[:24]}{suffix}").exists():
        write_whole(path, content)
    return path.name


def _require_few(path: Path, count: int) -> None:
    if count > MAX_TRIALS:
        raise GazekitError(f"{path} has {count:,} trials, and a step takes at most {MAX_TRIALS:,}.")


def _is_stimulus(path: Path) -> bool:
    return path.suffix.lower() in IMAGE_SUFFIXES | {".txt"} and path.name[0] != "."


def _areas_beside(stimuli: Path) -> Path | None:
    folder = stimuli if stimuli.is_dir() else stimuli.parent
    return next((path for path in folder.iterdir() if path.name.lower() == AREAS_FILE), None)
