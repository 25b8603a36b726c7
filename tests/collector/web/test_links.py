"""Personal and open links, as a client other than the page meets them."""

import csv
import json
import re
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from urllib.parse import quote

import pytest

from gazekit.collector.links.ledger import Entry
from gazekit.collector.links.link import Terms
from gazekit.collector.links.store import LinkStore
from gazekit.collector.links.tasks import tasks_of

PROLIFIC_ID = "5f0c1a2b3c4d5e6f7a8b9c0d"


def all_text(*folders):
    paths = [path for folder in folders for path in folder.rglob("*")]
    return " ".join(f"{path} {path.read_bytes() if path.is_file() else ''}" for path in paths)


def test_invite_prints_links_and_keeps_them_out_of_the_study(invite, gazekit, study, tmp_path):
    links = invite("Zoë", "--count", 2, "--open", "--public-url", "https://gaze.example.org/a", "--out", tmp_path / "o")
    assert list(links) == ["open", "Zoë", "p01", "p02"] and len(set(links.values())) == 4
    with (tmp_path / "o/links.csv").open(encoding="utf-8-sig") as file:
        assert [row["url"] for row in csv.DictReader(file)] == [
            f"https://gaze.example.org/a/{p}" for p in links.values()
        ]
    assert (tmp_path / "o/links.html").read_text().count("data:image/svg+xml") == 3
    assert invite("zoë", "--days", 2) == {"Zoë": links["Zoë"]} and invite() == dict(sorted(links.items()))
    assert list(invite("--count", 1)) == ["p03"] and not any(
        path[:-1] in all_text(study.root) for path in links.values()
    )
    for options, words in [
        (["../x"], "participant"),
        (["p09", "--devices", "phone,toaster"], "devices"),
        (["p09", "--completion-url", "javascript:alert(1)"], "https://"),
        (["p09", "--public-url", "http://gaze.example.org"], "HTTPS"),
        (["p09", "--minutes", 0], "minutes"),
        (["--revoke", "p01,p77"], "p77"),
    ]:
        assert words in gazekit("invite", *options, "--study", study.root, code=1).stderr
    assert len(invite()) == 5 and not any(link.is_revoked for link in LinkStore(study).all())


def test_two_invites_at_once_give_nobody_the_same_link(invite):
    with ThreadPoolExecutor(2) as threads:
        first, second = threads.map(lambda _: invite("--count", 50), range(2))
    assert len({*first.values(), *second.values()}) == 100


def test_a_link_records_only_its_participant_and_sees_nobody_else(invite, serve_links, client, study):
    links = invite("anna", "ben")
    _, root, researchers_url = serve_links("--no-face-check", "--protocol", "implicit")
    anna, ben = root + links["anna"], root + links["ben"]
    visit = client.begin(anna, client.opening(anna))
    assert "anna" not in json.dumps(greeting := client.call(ben + "greeting")[1]) and not greeting["devices"]
    assert client.call(ben + "record", client.opening(ben) | {"participant": "anna"})[0] == 400
    stolen, touch = visit.replace(anna, ben), {"kind": "touch", "time_ns": 10**9, "point_px": [5, 5]}
    assert client.call(stolen + "frames", client.packed(10**7))[0] == 404
    assert client.call(stolen + "sync", {"now_ns": 10**9, "scene": 2, "reports": [touch]})[0] == 404
    assert client.call(stolen + "end", {}) == (200, None)
    assert client.call(ben + "overview")[0] == client.call(researchers_url + "greeting")[0] == 404
    assert client.call(visit + "frames", client.packed(2 * 10**7))[0] == 200
    rows = client.call(researchers_url + "overview")[1]
    assert [(row["participant"], row["now"] and row["now"]["doing"]) for row in rows] == [
        ("anna", "Recording"),
        ("ben", None),
    ]
    assert client.call(visit + "end", {}) == (200, 0)
    (session,) = study.sessions()
    assert (session.participant, session.frame_times_ns().tolist()) == ("anna", [2 * 10**7])
    assert [row["again"] for row in client.call(researchers_url + "overview")[1]] == [["phone: broke off"], []]


@pytest.mark.parametrize(
    ("change", "words"),
    [(["--minutes", 0.01], "quota of time"), (["--megabytes", 0.001], "quota of space"), (["--expires", 0], "expired")],
)
def test_a_links_limits_end_a_recording_and_keep_what_it_has(change, words, invite, serve_links, client, study):
    path = invite("p01")["p01"]
    url = serve_links("--no-face-check", "--protocol", "implicit")[1] + path
    visit = client.begin(url, opening := client.opening(url))
    client.call(visit + "sync", {"now_ns": 10**9, "scene": 2, "reports": []})
    client.call(visit + "frames", client.packed(10**8))
    invite("p01", *change)
    touch = {"kind": "touch", "time_ns": 2 * 10**9, "point_px": [5, 600]}
    answer = client.call(visit + "sync", {"now_ns": 2 * 10**9, "scene": 2, "reports": [touch]})[1]
    assert answer["finished"] and words in answer["why_stopped"]
    client.call(visit + "frames", client.packed(3 * 10**9))
    assert client.call(visit + "end", {}) == (200, 0)
    status, text = client.call(url + "record", opening)
    assert status == 403 and words in text
    assert study.sessions()[0].frame_times_ns().tolist() == [10**8]


def test_a_revoked_link_stops_at_once_and_a_new_one_differs(invite, serve_links, client):
    path = invite("p01")["p01"]
    url = serve_links("--no-face-check", "--protocol", "implicit")[1] + path
    visit = client.begin(url, client.opening(url))
    invite("--revoke", "p01")
    assert (
        client.call(visit + "frames", client.packed(10**7)) == client.call(url) == (403, "This link has been revoked.")
    )
    assert invite("p01")["p01"] != path and client.call(url)[0] == 403


def test_the_open_link_gives_pseudonyms_and_ends_at_the_completion_address(
    invite, serve_links, client, gazekit, study, tmp_path
):
    done = "https://app.example.org/complete?cc=C0DE"
    options = "--places", 3, "--completion-url", done, "--devices", "phone,tablet", "--protocol", "one-point"
    path = invite("--open", *options)["open"]
    url = serve_links("--no-face-check")[1] + path
    own = client.join(f"{url}?PROLIFIC_PID={PROLIFIC_ID}&STUDY_ID=1&SESSION_ID=2")
    odd = client.join(f"{url}?id={quote('../<b>=1+1 é')}")
    assert own == client.join(f"{url[:-1]}?prolific_pid={PROLIFIC_ID}") != odd
    for query in ("", "?PROLIFIC_PID={{%PROLIFIC_PID%}}", "?id=%25SURVEY_CODE%25", "?id=" + "x" * 201):
        assert client.call(url + query)[0] == 400
    assert client.call(url + "greeting")[0] == 404

    def standing():
        link = client.call(own + "greeting")[1]["link"]
        return [task["is_done"] for task in link["tasks"]], link["completion_url"]

    assert "a phone and a tablet" in client.call(own + "devices", client.PHONE | {"kind": "laptop"})[1]
    client.one_circle(own)
    client.one_circle(own, "tablet", is_filmed=False)
    assert standing() == ([True, False], None)
    client.one_circle(own, "tablet")
    assert standing() == ([True, True], done)
    client.one_circle(odd)
    names = study.participant_names()
    assert len(names) == 2 and all(re.fullmatch("web-[0-9a-f]{10}", name) for name in names)
    assert PROLIFIC_ID not in all_text(study.root, tmp_path / "state")
    found = gazekit("invite", "--find", PROLIFIC_ID, "--study", study.root).stdout.strip()
    assert found == client.call(own + "greeting")[1]["participant"]
    client.one_circle(client.join(url + "?id=3"))
    assert client.call(url + "?id=4") == (403, "This study is full. Thank you for your interest.")


def test_guessing_a_short_id_withdraws_nobody(invite, serve_links, client, study):
    path = invite("--open", "--protocol", "one-point")["open"]
    url, cookies = serve_links("--no-face-check")[1] + path + "?id=1234", urllib.request.HTTPCookieProcessor()
    client.one_circle(own := client.join(url, cookies))
    assert client.join(url, cookies) == own != client.join(url)
    assert client.call(client.join(url) + "withdraw", {})[0] == 403 and study.sessions()


def test_withdrawing_forgets_the_participant_and_nobody_else(invite, serve_links, client, study, tmp_path):
    links = invite("anna", "ben", "--protocol", "one-point")
    _, root, researchers_url = serve_links("--no-face-check")
    anna, ben = root + links["anna"], root + links["ben"]
    for url in (anna, ben):
        client.one_circle(url)
    visit = client.begin(anna, client.opening(anna))
    assert client.call(anna + "withdraw", {}) == (200, True)
    assert client.call(visit + "frames", client.packed(10**7))[0] == 410 and client.call(anna + "greeting")[0] == 403
    assert "anna" not in all_text(study.root, tmp_path / "state").replace(str(tmp_path), "")
    assert [(row["participant"], row["done"]) for row in client.call(researchers_url + "overview")[1]] == [("ben", 1)]


def test_another_day_begins_after_a_night_and_a_continued_session_counts_once():
    start = datetime(2026, 5, 1, 9, tzinfo=UTC)
    terms = Terms(expires_utc=start, minutes=1, megabytes=1, devices=("phone",), days=3)

    def entry(name, hours, is_whole=True, continues=None):
        return Entry(name, "phone", "explicit", start + timedelta(hours=hours), is_whole, continues, 10, 10, 1, 1)

    entries = [entry("a", 0), entry("b", 5), entry("c", 23, is_whole=False)]
    tasks = tasks_of(terms, "explicit", entries)
    assert [(task.is_done, task.is_waiting) for task in tasks] == [(True, False), (False, False), (False, True)]
    assert tasks[1].from_utc == start + timedelta(hours=16)
    tasks = tasks_of(terms, "explicit", [*entries, entry("d", 24, continues="c")])
    assert [task.is_done for task in tasks] == [True, True, False]
