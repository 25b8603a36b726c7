"""Messages, uploads and link files that no page or command makes. They get a reason, and harm nobody else."""

import json
import socket
from datetime import UTC, datetime
from urllib.parse import urlsplit

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from gazekit.collector.links.link import Link, Terms
from gazekit.collector.links.store import LinkStore
from gazekit.collector.web.messages import FRAME_HEADER, read_frames
from gazekit.errors import GazekitError
from gazekit.protocols.protocol import FIVE_DOTS
from gazekit.storage import write_whole

ODD = st.sampled_from([None, True, -1, 0, 240, 4096, 2**63, 10**400, 1e308, float("nan"), "", "\0", "../x", [], {}])


def places(value):
    """Each part of a message, as its container and its key."""
    keys = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    return [place for key in keys for place in [(value, key), *places(value[key])]]


@st.composite
def with_an_odd_part(draw, message):
    message = json.loads(json.dumps(message))
    found = places(message)
    container, key = found[draw(st.integers(0, len(found) - 1))]
    container[key] = draw(ODD)
    return message


@st.composite
def garbled(draw, content):
    start, noise = draw(st.integers(0, 18) | st.integers(0, len(content))), draw(st.binary(max_size=8))
    return content[:start] + noise + content[start + draw(st.sampled_from([len(noise), len(content)])) :]


def test_no_request_breaks_the_server_or_another_participants_session(invite, serve_links, client, study):
    links = invite("anna", "ben", "--minutes", 10**9)
    server, root, researchers_url = serve_links("--no-face-check", "--protocol", "implicit")
    anna, ben = root + links["anna"], root + links["ben"]
    bens, opening = client.begin(ben, client.opening(ben)), client.opening(anna)
    annas, frame = client.begin(anna, opening), client.packed(10**7)
    report = {"kind": "touch", "time_ns": 10**9, "scene": 2, "point_px": [5, 600], "text": "", "focus_px": [1, 1]}
    sync = {"now_ns": 10**9, "scene": 2, "reports": [report], "lag_ns": 0, "unsent_bytes": 0}
    bodies = {
        anna + "devices": with_an_odd_part(client.PHONE | {"only_check": True, "diagonal_in": 6}),
        anna + "record": with_an_odd_part(opening),
        anna + "watch": with_an_odd_part(opening | {"after_dots": None}),
        anna + "qr-code": with_an_odd_part({"url": anna}),
        annas + "sync": with_an_odd_part(sync) | garbled(json.dumps(sync).encode()),
        annas + "frames": garbled(frame) | garbled(frame[:16] + b"\1" + frame[17:]),
        annas + "look": garbled(frame),
    }

    @settings(max_examples=150)
    @given(st.one_of(st.tuples(st.just(url), body) for url, body in bodies.items()))
    @example((annas + "sync", sync | {"lag_ns": 10**400}))
    def send(request):
        status, answer = client.call(*request)
        assert status == 200 or (400 <= status < 500 and answer), answer
        assert client.call(researchers_url + "overview")[0] == 200

    send()
    post = f"POST {urlsplit(annas).path}sync HTTP/1.1\r\nHost: any\r\nContent-Length: 4\r\n".encode()
    for request in (post + b"Content-Encoding: gzip\r\n\r\njunk", post.replace(b"sync", b"\0")):
        with socket.create_connection(("127.0.0.1", urlsplit(root).port), 30) as connection:
            connection.sendall(request)
            assert connection.recv(99).split()[1] == b"400"
    assert client.call(bens + "frames", frame)[0] == 200 and client.call(bens + "end", {}) == (200, 0)
    assert study.sessions_at("ben", "phone")[0].frame_times_ns().tolist() == [10**7]
    server.kill()
    assert "Traceback" not in server.stderr.read()


def test_a_large_jpeg_that_is_little_more_than_its_header_is_not_decoded(client):
    whole = client.packed(5, 1024)
    cut = whole[FRAME_HEADER.size :][:700] + b"\xff\xd9"
    frames = read_frames(FRAME_HEADER.pack(4, 0, len(cut), 0, True) + cut + whole, (1024, 1024))
    assert [frame.time_ns for frame in frames] == [5]


@pytest.fixture
def store(study, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    return LinkStore(study)


def test_a_changed_link_file_is_a_link_or_is_named_and_leaves_the_others(store, caplog):
    terms = Terms(expires_utc=datetime(2030, 1, 1, tzinfo=UTC), minutes=1, megabytes=1, protocol=FIVE_DOTS)
    link = store.save(Link(token="anna's", participant="anna", terms=terms))
    (path,) = store.folder.iterdir()
    other, content = store.save(Link(participant="ben", terms=terms)), path.read_bytes()

    @settings(max_examples=100)
    @given(garbled(content) | with_an_odd_part(json.loads(content)).map(lambda changed: json.dumps(changed).encode()))
    @example(content.replace(b"anna's", b"other"))
    @example(content.replace(b'"anna"', b'"../x"'))
    def read(changed):
        write_whole(path, changed)
        assert store.find(other.token) == other
        try:
            found, links = store.find(link.token), store.all()
        except GazekitError as error:
            assert "Upgrade gazekit" in str(error)
        else:
            assert [each for each in links if each != other] == [found] * bool(found)
            assert found.token == link.token and found.participant != "../x" if found else path.name in caplog.text

    read()
