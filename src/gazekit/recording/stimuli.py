"""Reads the stimuli that a protocol names, and keeps their pictures in the study under the hashes of their bytes."""

import hashlib
import logging
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

from gazekit.errors import GazekitError
from gazekit.protocols.protocol import Protocol, load_protocol
from gazekit.protocols.steps.trials import Trials
from gazekit.protocols.stimulus import LINE_PX, MAX_LINES, TEXT_WIDTH_PX, Stimulus, lines_of
from gazekit.recording.areas import AREAS_FILE, read_areas
from gazekit.recording.stimulus_lists import Listed, left_out_of, listed_stimuli
from gazekit.recording.study import Study
from gazekit.storage import file_sha256, write_whole
from gazekit.video.showing import for_showing, shown_size
from gazekit.wording import counted, joined, some

_log = logging.getLogger(__name__)


def protocol_for(study: Study, name_or_file: str | Path) -> Protocol:
    """Ready to run. Whatever is wrong with its stimuli is told before any is kept."""
    protocol, folder = load_protocol(name_or_file), Path(name_or_file).parent
    steps = {number: step for number, step in enumerate(protocol.step) if isinstance(step, Trials)}
    paths = {number: folder / step.stimuli.replace("\\", "/") for number, step in steps.items()}
    if missing := [path for path in paths.values() if not path.exists()]:
        raise GazekitError(f"{name_or_file}: the stimuli {missing[0]} are missing. Name a folder or a CSV file.")
    listed = {path: listed_stimuli(path) for path in dict.fromkeys(paths.values())}
    stimuli = {path: _with_areas(path, own) for path, own in listed.items()}
    _require_own_names(name_or_file, [each for own in listed.values() for each in own])
    whole, keep = list(protocol.step), cache(_keep)
    for number, step in steps.items():
        loaded = [
            stimulus.model_copy(update={"file": each.image and keep(study, each.image, step.background)})
            for each, stimulus in zip(listed[paths[number]], stimuli[paths[number]], strict=True)
        ]
        whole[number] = step.model_copy(update={"loaded": tuple(loaded)})
    for path, own in stimuli.items():
        _log.info("%s", _in_words(path, own))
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


def _with_areas(path: Path, listed: Sequence[Listed]) -> list[Stimulus]:
    """The stimuli of a folder or a list, with the areas that lie beside it."""
    stimuli, folder = list(map(_stimulus, listed)), path if path.is_dir() else path.parent
    if not (file := next((each for each in folder.iterdir() if each.name.lower() == AREAS_FILE), None)):
        return stimuli
    areas = read_areas(file, stimuli, images={each.name: each.image for each in listed if each.image})
    return [stimulus.model_copy(update={"areas": areas.get(stimulus.name, ())}) for stimulus in stimuli]


def _stimulus(listed: Listed) -> Stimulus:
    details = {"name": listed.name, "seconds": listed.seconds, "condition": listed.condition}
    if listed.image is None:
        if not 0 < len(lines := lines_of(listed.text)) <= MAX_LINES:
            raise GazekitError(
                f"{listed.place}: a text takes 1 to {MAX_LINES} lines, and this one {len(lines)}. Split it into trials."
            )
        return Stimulus(lines=lines, size_px=(TEXT_WIDTH_PX, LINE_PX * len(lines)), **details)
    try:
        return Stimulus(image=listed.image_as_listed, size_px=shown_size(listed.image), **details)
    except GazekitError as error:
        raise GazekitError(str(error) if listed.place in str(error) else f"{listed.place}: {error}") from error


def _require_own_names(protocol_file: str | Path, listed: Iterable[Listed]) -> None:
    by_name: dict[str, object] = {}
    for each in listed:
        content = file_sha256(each.image) if each.image else lines_of(each.text)
        if by_name.setdefault(each.name, content) != content:
            raise GazekitError(f"{protocol_file} has two different stimuli named {each.name}. Rename one.")


def _keep(study: Study, image: Path, background: str) -> str:
    suffix, content = for_showing(image, background)
    if not (path := study.stimuli / f"{hashlib.sha256(content).hexdigest()[:24]}{suffix}").exists():
        write_whole(path, content)
    return path.name


def _in_words(path: Path, stimuli: Sequence[Stimulus]) -> str:
    """What was found, so that the researcher sees a trial too many or too few before anybody starts."""
    texts, kinds = [each.name for each in stimuli if each.lines], []
    if pictures := len(stimuli) - len(texts):
        kinds.append(counted(pictures, "picture"))
    if texts:
        kinds.append(counted(len(texts), "text") + (f" ({some(texts)})" if pictures else ""))
    words = f"{path} has {counted(len(stimuli), 'trial')}: {joined(kinds, 'and')}."
    if with_areas := [each for each in stimuli if each.areas]:
        words += f" Areas: {sum(len(each.areas) for each in with_areas)}, in {counted(len(with_areas), 'trial')}."
    else:
        words += " None has areas."
    if path.is_dir() and (others := left_out_of(path)):
        words += f" Not shown: {some(others)}."
    return words
