import shutil

import pytest

from gazekit.collector.simulated import simulate_session
from gazekit.errors import GazekitError
from gazekit.protocols.protocol import BUILT_IN
from gazekit.recording.devices.device import Device
from gazekit.recording.importing.merge import merge_study
from gazekit.recording.study import Study


@pytest.fixture
def ours(tmp_path):
    return Study(tmp_path / "ours")


@pytest.fixture
def theirs(tmp_path):
    return Study(tmp_path / "theirs")


def record(study, participant, device_name="laptop", width_px=1600):
    device = Device(kind="laptop", screen={"width_px": width_px, "height_px": 1000})
    return simulate_session(study, participant, device_name, device, BUILT_IN["one-point"])


def test_sessions_merge_once_under_the_names_as_spelled_here(ours, theirs, caplog):
    record(ours, "Ada")
    record(theirs, "ada", width_px=1500)
    record(theirs, "p02", "tv")
    assert len(merge_study(ours, theirs)) == 2 and merge_study(ours, theirs) == [] == merge_study(ours, ours)
    assert (ours.participant_names(), ours.device("tv")) == (["Ada", "p02"], theirs.device("tv"))
    assert ours.device("laptop").screen.width_px == 1600 and "another screen" in caplog.text


def test_a_copy_made_while_recording_is_completed_later(ours, theirs):
    record(theirs, "p01")
    (folder,) = merge_study(ours, theirs)
    log = folder / "log.jsonl"
    log.chmod(0o644)
    log.write_bytes(log.read_bytes()[:200])
    assert merge_study(ours, theirs) == [folder] and ours.sessions()[0].ending


def test_a_conflict_stops_before_anything_is_copied(ours, theirs):
    own = record(ours, "p02")
    record(theirs, "p01")
    other = record(theirs, "p02")
    shutil.move(other, other.with_name(own.name))
    with pytest.raises(GazekitError, match="holds another recording"):
        merge_study(ours, theirs)
    assert ours.session_folders() == [own]
