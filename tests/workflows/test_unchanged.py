"""`import` and `check` read again only what has been written since."""

import os
import shutil

import pytest

import gazekit as gk
from gazekit.storage import file_sha256
from gazekit.workflows.check import damage


def spoil(path):
    """Its size and its time of change stay as they were."""
    state, content = path.stat(), path.read_bytes()
    path.write_bytes(content[:-9] + bytes([content[-9] ^ 1]) + content[-8:])
    os.utime(path, ns=(state.st_atime_ns, state.st_mtime_ns))


@pytest.fixture
def imported(rendered, tmp_path, monkeypatch):
    """The source, its study, and the files that are hashed from now on."""
    source, hashed = shutil.copytree(rendered / "p01/phone/3-explicit", tmp_path / "source"), []
    gk.import_recordings(study := gk.Study(tmp_path / "study"), source, participant="p01", device="phone")
    assert not damage(study)
    monkeypatch.setattr("gazekit.recording.imported.sessions.file_sha256", lambda p: hashed.append(p) or file_sha256(p))
    return source, study, hashed


def test_import(imported):
    source, study, hashed = imported
    assert gk.import_recordings(study, source).already_there == 1 and not hashed
    assert gk.import_recordings(study, source, participant="p02").added
    spoil(next(source.rglob("*.jpg")))
    with pytest.raises(gk.GazekitError, match="differs"):
        gk.import_recordings(study, source, participant="p01")


def test_check(imported):
    _, study, hashed = imported
    assert not damage(study) and not hashed
    assert not damage(study, every_byte=True) and len(hashed) > 30
    spoil(next(study.recordings.rglob("*.jpg")))
    assert len(damage(study)) == len(damage(study)) == 1
