"""The stimuli of a whole study: a name of its own for each, and its areas of interest."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from gazekit.errors import GazekitError
from gazekit.protocols.stimulus import Area, Stimulus
from gazekit.recording.areas import read_areas
from gazekit.recording.live.trials import Trial, stimuli_of, trials_of
from gazekit.recording.session import Session
from gazekit.recording.study import open_session
from gazekit.wording import joined


class StudyStimuli:
    """A picture or text that was changed between sessions is another stimulus, such as "beach.png (2)".

    A stimulus has every area that its protocol and list ever gave it, each with its latest outline. So all
    participants get the same areas, whenever one was added, corrected or removed.
    """

    def __init__(self, sessions: Sequence[Session]) -> None:
        """From all sessions, so that a name means the same in every export."""
        self._names: dict[object, str] = {}
        self._areas: dict[object, dict[str, Area]] = defaultdict(dict)
        self._areas_of_file: dict[str, tuple[Area, ...]] | None = None
        self._shown_in: dict[Path, list[Stimulus]] = {}
        distinct: dict[str, Stimulus] = {}
        for session in sorted(sessions, key=lambda session: session.order):
            own = stimuli_of(open_session(session.folder))  # opened anew, since a session keeps what it has read
            self._shown_in[session.folder] = [distinct.setdefault(stimulus.key, stimulus) for _, stimulus in own]
            for listed_in, stimulus in own:
                self._areas[session.info.protocol, listed_in, stimulus.key] |= {a.name: a for a in stimulus.areas}
        self._all = list(distinct.values())
        self._give_names()

    @property
    def has_areas(self) -> bool:
        return any((self._areas if self._areas_of_file is None else self._areas_of_file).values())

    def use_areas_of(self, file: Path, sessions: Sequence[Session]) -> None:
        """For these sessions, in place of the recorded areas. The file may also name the study's other stimuli."""
        keys = {each.key for session in sessions for each in self._shown_in[session.folder]}
        shown = [each for each in self._all if each.key in keys]
        versions: dict[str, list[Stimulus]] = defaultdict(list)
        for stimulus in shown:
            versions[stimulus.name].append(stimulus)
        # A plain name, or the name of the picture's file, stands for the first version among these sessions.
        later = [self._named(each).model_copy(update={"image": None}) for each in shown]
        first = [own[0] for own in versions.values()]
        by_name = read_areas(file, [*later, *first], [*self._all, *map(self._named, self._all)])
        self._areas_of_file = {}
        for name, own in versions.items():
            names = [self._named(each).name for each in own]
            areas = [by_name.get(each, ()) for each in names]
            areas[0] = areas[0] or by_name.get(name, ())
            if any(areas) and (not all(areas) or len(set(names)) < len(names)):
                raise _not_the_same(file, name, names)
            self._areas_of_file |= {each.key: its_areas for each, its_areas in zip(own, areas, strict=True)}

    def trials_of(self, session: Session) -> list[Trial]:
        """With their stimuli's names and areas."""
        trials = []
        for trial in trials_of(session):
            if self._areas_of_file is None:
                areas = tuple(self._areas[session.info.protocol, trial.listed_in, trial.stimulus.key].values())
            else:
                areas = self._areas_of_file.get(trial.stimulus.key, ())
            trials.append(trial._replace(stimulus=self._named(trial.stimulus).model_copy(update={"areas": areas})))
        return trials

    def _give_names(self) -> None:
        taken, first_seen = {stimulus.name for stimulus in self._all}, set[str]()
        for stimulus in self._all:
            if _content(stimulus) in self._names:
                continue
            name, number = stimulus.name, 1
            while name in (first_seen if number == 1 else taken):
                number += 1
                name = f"{stimulus.name} ({number})"
            self._names[_content(stimulus)] = name
            first_seen.add(name)
            taken.add(name)

    def _named(self, stimulus: Stimulus) -> Stimulus:
        return stimulus.model_copy(update={"name": self._names.get(_content(stimulus), stimulus.name)})


def _content(stimulus: Stimulus) -> object:
    """A mark of a user's own program is the same on any screen."""
    return stimulus.name, stimulus.file, stimulus.lines


def _not_the_same(file: Path, name: str, names: list[str]) -> GazekitError:
    apart = "those participants apart, with --participant."
    advice = f"Give rows for each of {joined(names, 'and')}, or export" if len(set(names)) == len(names) else "Export"
    return GazekitError(
        f"{file}: {name} is not the same picture, or screen, in all sessions, so its areas can't hold for all. "
        f"{advice} {apart}"
    )
