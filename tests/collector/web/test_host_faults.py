"""A host beside another, beside `forget`, on a full disk, and at its limits."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from gazekit.collector.links.link import Terms
from gazekit.collector.links.store import ClosedError
from gazekit.collector.web import visits
from gazekit.collector.web.devices import add_device
from gazekit.collector.web.host import Host, UnknownVisitError, VisitOverError
from gazekit.collector.web.messages import NewDevice, Opening, Sync
from gazekit.collector.web.roster import MAX_VISITS
from gazekit.errors import GazekitError
from gazekit.protocols.protocol import BUILT_IN, Protocol
from gazekit.protocols.steps.trials import Trials
from gazekit.protocols.stimulus import Stimulus
from gazekit.workflows import invite as inviting
from gazekit.workflows.forget import forget


class Page:
    """That of p01's link, at a host in this process."""

    def __init__(self, study, client):
        self.study, self.client, self.hosts = study, client, []
        self.host = self.another_host()

    def another_host(self):
        self.hosts.append(Host(self.study, BUILT_IN["implicit"], face_check=False))
        return self.hosts[-1]

    def invite(self, days=1, **terms):
        usual = {"expires_utc": datetime.now(UTC) + timedelta(days), "minutes": 9, "megabytes": 9}
        self.guest = self.host.guest_of(*inviting.invite(self.study, ["p01"], Terms(**usual | terms)))

    def begin(self):
        add_device(self.study, self.guest, NewDevice(**self.client.PHONE))
        opening = Opening(**self.client.OPENING, agreed_to=self.host.greeting(self.guest)["consent"])
        self.id = self.host.record(self.guest, opening)["id"]
        self.sync(3, {"kind": "shown", "time_ns": 1, "scene": 1}, {"kind": "key", "time_ns": 2})
        self.sync(3, {"kind": "shown", "time_ns": 3, "scene": 2})

    def sync(self, now_ns, *reports, **more):
        return self.host.sync(self.guest, self.id, Sync(now_ns=now_ns, scene=0, reports=reports, **more))

    def film(self, time_ns):
        self.host.take_frames(self.guest, self.id, self.client.packed(time_ns), False)

    def end(self):
        return self.host.end(self.guest, self.id)


@pytest.fixture
def page(study, client, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    page = Page(study, client)
    page.invite()
    yield page
    for host in page.hosts:
        host.close()


def touch(time_ns):
    return {"kind": "touch", "time_ns": time_ns, "point_px": [5, 600]}


def test_a_second_host_takes_a_session_over_only_once_the_first_has_let_go(page, study, tmp_path):
    page.begin()
    page.film(10**7)
    first, page.host = page.host, page.another_host()
    with pytest.raises(visits.BusyError, match="Another gazekit serve"):
        page.end()
    first.close()
    page.film(2 * 10**7)
    page.end()
    (session,) = study.sessions()
    assert session.frame_times_ns().tolist() == [10**7, 2 * 10**7] and not session.damage()
    assert not any(tmp_path.rglob("visit-*"))


def test_a_name_that_was_forgotten_has_a_new_quota(page, study):
    page.invite(minutes=0.01)
    page.begin()
    page.sync(10**9, touch(10**9))
    page.end()
    with pytest.raises(ClosedError, match="quota of time"):
        page.begin()
    forget(study, "p01")
    page.invite(minutes=0.01)
    page.begin()
    assert len(study.sessions()) == 1


def test_nobody_is_invited_again_until_their_withdrawal_is_carried_out(page):
    page.host.withdraw(page.guest)
    with pytest.raises(GazekitError, match="gazekit forget p01"):
        page.invite()


def test_only_its_participants_withdrawal_tells_a_page_to_delete_what_is_unsent(page, study):
    page.begin()
    page.host.withdraw(page.guest)
    (link,) = page.host.links.of("p01")
    assert isinstance(page.host.refusal(link, page.id), VisitOverError)
    assert isinstance(page.host.refusal(link, "0" * 32), ClosedError)
    assert isinstance(page.host.refusal(None, page.id), UnknownVisitError)
    forget(study, "p01")
    assert isinstance(page.host.refusal(None, page.id), VisitOverError)


def test_pages_of_nobody_leave_room_for_participants(page, study):
    with pytest.raises(visits.BusyError):
        for number in range(MAX_VISITS):
            page.host.roster.admit(str(number), visits.Visit("", "laptop", (64, 64)), has_a_link=False)
    page.begin()
    assert number == MAX_VISITS // 2 and len(study.sessions()) == 1


def test_an_expired_link_sends_what_its_closed_page_has_left_and_nothing_new(page, study):
    page.begin()
    page.host.close()
    page.invite(days=-1)
    assert page.sync(2 * 10**9, touch(10**9), is_leftover=True)["finished"]
    page.sync(3 * 10**9, touch(3 * 10**9), is_leftover=True)
    for time_ns in (11 * 10**8, 3 * 10**9):
        page.film(time_ns)
    assert page.end() == 1 and study.sessions()[0].frame_times_ns().tolist() == [11 * 10**8]


def test_a_sessions_log_stops_growing_at_its_limit(page, monkeypatch):
    monkeypatch.setattr(visits, "MAX_LOG_BYTES", 1000)
    page.begin()
    page.sync(100, *map(touch, range(10, 30)))
    assert page.sync(200, touch(200))["why_stopped"] == visits.TOO_LONG and page.end() == 20


def test_trials_are_done_only_with_their_video(page):
    step = Trials(stimuli="any", seconds=1, cross_s=0, loaded=(Stimulus(name="a", lines=("a",), size_px=(9, 9)),))
    page.invite(protocol=Protocol(name="viewing", step=(step,)))
    for is_filmed in (False, True):
        page.begin()
        page.sync(11 * 10**8)
        page.sync(11 * 10**8, {"kind": "shown", "time_ns": 11 * 10**8, "scene": 3})
        if is_filmed:
            page.film(5 * 10**8)
        page.end()
        assert [task["is_done"] for task in page.host.greeting(page.guest)["link"]["tasks"]] == [is_filmed]


def test_a_page_says_that_the_disk_is_full_and_goes_on_once_there_is_room(serve, unshare, visit, study):
    study.root.mkdir()
    mount = f'mount -t tmpfs -o size=8m tmpfs {study.root} && exec "$@"'
    server, url = serve("--consent", "--no-face-check", through=[*unshare, "--mount", "sh", "-c", mount, "sh"])
    person, filler = visit(url), Path(f"/proc/{server.pid}/root{study.root}/filler")
    person.describe("phone")
    person.button("Start recording")
    person.until("drawn.texts.Start")
    with pytest.raises(OSError, match="No space"):
        filler.write_bytes(bytes(9 * 10**6))
    person.keys("Enter", gap_ms=200)
    person.reads("Is its disk full?")
    filler.unlink()
    person.until("document.getElementById('panels').hidden && drawn.texts.Paused")
    person.go_on()
    assert len(list(filler.parent.rglob("log.jsonl"))) == 1 and not person.errors
