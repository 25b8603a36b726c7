"""The server as a client other than the page meets it."""

import signal
import subprocess
import sys
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest

from gazekit.collector.links.store import LinkStore
from gazekit.collector.web.messages import MAX_BODY_BYTES

SIDEWAYS = {"screen_px": [1480, 720], "stage_px": [1480, 720], "corner_px": [0, 0], "quarter_turns": 1}

FETCH = """
import http.client, ssl, sys
scheme, _, host, path = sys.argv[1].split("/", 3)
trusting = http.client.HTTPSConnection(host, context=ssl.create_default_context(cafile=sys.argv[2]))
connection = trusting if scheme == "https:" else http.client.HTTPConnection(host)
connection.request("GET", "/" + path)
print(connection.getresponse().status)
"""


def test_guards(serve, client, study):
    _, url = serve("--no-face-check")
    address = urlsplit(url)
    assert address.hostname == "127.0.0.1" and len(address.path) > 22
    for path in ("", "greeting", "page/main.js", "x" * 22 + "/greeting"):
        assert client.call(f"http://{address.netloc}/{path}")[0] == 403
    for path in ("recordings", "page/../server.py", "page/..%2Fserver.py", "devices/phone.toml"):
        assert client.call(url + path)[0] == 404
    for name in ("../outside", "a/b", "con", ""):
        assert client.call(url + "devices", client.PHONE | {"name": name})[0] == 400
    assert client.call(url + "devices", b"[")[0] == 400 and not study.root.exists()

    assert client.call(url + "devices", client.PHONE) == (200, "phone")
    assert "already" in client.call(url + "devices", client.PHONE | {"name": "Phone"})[1]
    assert "Did you mean 'phone'" in client.call(url + "devices", client.PHONE | {"name": "phonee"})[1]
    assert "Without consent" in client.call(url + "record", client.OPENING | {"agreed_to": "other words"})[1]
    assert "another participant" in client.call(url + "record", client.OPENING | {"participant": "p02"})[1]
    assert (
        "but this one has"
        in client.call(url + "record", client.OPENING | {"layout": client.UPRIGHT | {"screen_px": [1080, 2400]}})[1]
    )
    assert client.call(f"{url}visits/{'0' * 32}/frames", client.packed(5))[0] == 404

    connection = HTTPConnection(address.netloc)
    connection.request("POST", f"{address.path}visits/any/frames", headers={"Content-Length": MAX_BODY_BYTES + 1})
    assert connection.getresponse().status == 413
    assert not study.recordings.exists()


def test_what_is_sent_twice_is_stored_once_in_screen_pixels(serve, client, study):
    server, url = serve("--no-face-check", "--consent", "--protocol", "implicit")
    client.call(url + "devices", client.PHONE)
    visit = client.begin(url, client.OPENING)
    touch = {"now_ns": 9**9, "scene": 2, "reports": [{"kind": "touch", "time_ns": 9**9, "point_px": [5, 600]}]}
    for _ in range(2):
        assert client.call(visit + "sync", touch)[0] == 200
        assert (
            client.call(
                visit + "frames", client.packed(10**7) + client.packed(2 * 10**7, side_px=80) + client.packed(3 * 10**7)
            )[0]
            == 200
        )
        server.send_signal(signal.SIGINT)
        assert server.wait(30) == 0
        server, _ = serve("--no-face-check", "--participant", "p02", port=urlsplit(url).port)
    assert client.call(visit + "frames", client.packed(4 * 10**7)[:-9])[0] == 400
    assert client.call(visit + "end", {}) == client.call(visit + "end", {}) == (200, 1)
    assert client.call(visit + "sync", touch)[0] == 410
    (session,) = study.sessions()
    assert [event.target_px for event in session.events()] == [(5, 700)] and session.participant == "p01"
    assert session.frame_times_ns().tolist() == [10**7, 3 * 10**7]


def test_a_phone_is_one_device_however_it_is_held(serve, client, study):
    _, url = serve("--no-face-check", "--consent")
    client.call(url + "devices", client.PHONE | {"layout": SIDEWAYS, "camera_edge": "left"})
    client.begin(url, client.OPENING | {"layout": SIDEWAYS})
    screen = study.sessions()[0].device.screen_geometry()
    assert study.device("phone").screen_size_mm == (72, 148) and screen.size_px == (1480, 720)
    assert -screen.corner_camera_mm @ screen.camera_from_screen == pytest.approx([-3, 36, 0])
    assert "camera place" in study.sessions()[0].device.guessed
    assert serve("--no-face-check", "--new-token")[1].split("/")[3] != url.split("/")[3]


def test_the_network_gets_https_only_and_a_qr_code(start, unshare, study, tmp_path):
    LinkStore(study).remember_address("https://192.168.1.9:8765/")  # on another day
    network = 'ip link set lo up && ip address add 192.0.2.7/32 dev lo && exec "$@"'
    server = start("serve", "--lan", "--no-face-check", through=[*unshare, "--net", "sh", "-c", network, "sh"])
    output = ""
    while "site." not in output:
        output += server.stdout.readline() or pytest.fail(server.stderr.read())
    url = next(word for word in output.split() if word.startswith("https://192.0.2.7:8765/"))
    assert "█" in output and "certificate" in output and LinkStore(study).address == "https://192.0.2.7:8765/"
    (certificate,) = tmp_path.rglob("certificate.pem")
    assert certificate.parent.stat().st_mode & 0o077 == 0

    def fetch(url):
        inside = ["nsenter", "--target", str(server.pid), "--user", "--net", "--preserve-credentials"]
        return subprocess.run([*inside, sys.executable, "-c", FETCH, url, certificate], capture_output=True).stdout

    assert fetch(url) == b"200\n" and fetch(url[:-3] + "/") == b"403\n" and fetch(url.replace("https", "http")) == b""


def test_a_bad_certificate_is_named(gazekit, study, tmp_path):
    (tmp_path / "mine.pem").write_text("no certificate")
    assert "mine.pem" in gazekit("serve", "--cert", tmp_path / "mine.pem", "--study", study.root, code=1).stderr


def test_a_paused_page_records_nobody_once_the_host_has_moved_on(serve, client, study):
    server, url = serve("--no-face-check", "--consent", "--protocol", "implicit")
    client.call(url + "devices", client.PHONE)
    visit = client.begin(url, client.OPENING)
    client.call(visit + "frames", client.packed(10**7))
    client.call(visit + "sync", {"now_ns": 10**8, "scene": 2, "reports": [{"kind": "covered", "time_ns": 10**8}]})
    server.send_signal(signal.SIGINT)
    server.wait(30)
    serve("--no-face-check", "--participant", "p02", port=urlsplit(url).port)
    scene = 0
    for time_ns in range(10**9, 4 * 10**9, 10**9):  # the next person presses Continue
        reports = [{"kind": "shown", "time_ns": time_ns, "scene": scene}, {"kind": "key", "time_ns": time_ns + 1}]
        answer = client.call(visit + "sync", {"now_ns": time_ns + 1, "scene": scene, "reports": reports})[1]
        scene = answer["scene"]["id"] if answer["scene"] else scene
        client.call(visit + "frames", client.packed(time_ns + 10**7))
        assert answer["finished"]
    assert client.call(visit + "end", {}) == (200, 0)
    assert study.sessions()[0].frame_times_ns().tolist() == [10**7]
    assert client.call(url + "greeting")[1]["consent"]


def test_forgetting_ends_a_pages_recording_and_its_stated_consent(serve, client, gazekit, study):
    _, url = serve("--no-face-check", "--consent", "--protocol", "implicit")
    client.call(url + "devices", client.PHONE)
    visit = client.begin(url, client.OPENING)
    gazekit("forget", "p01", "--yes", "--study", study.root)
    assert client.call(visit + "frames", client.packed(10**7)) == (410, "Recording stopped: p01 has been forgotten.")
    assert "Without consent" in client.call(url + "record", client.OPENING)[1]
    assert not any(study.recordings.iterdir())


def test_each_participant_has_their_own_phone_under_one_name(serve, client, study):
    _, url = serve("--no-face-check", "--consent")
    client.call(url + "devices", client.PHONE)
    client.begin(url, client.OPENING)
    _, url = serve("--no-face-check", "--consent", "--participant", "p02")
    larger = {"layout": client.UPRIGHT | {"screen_px": [800, 1600]}}
    assert not client.call(url + "greeting")[1]["devices"]["phone"]["is_offered"]
    assert client.call(url + "record", client.OPENING | larger | {"participant": "p02"})[0] == 409
    assert "a phone's has" in client.call(url + "devices", client.PHONE | larger | {"diagonal_in": 61})[1]
    assert client.call(url + "devices", client.PHONE | larger) == (200, "phone")
    client.begin(url, client.OPENING | larger | {"participant": "p02"})
    assert [session.device.screen_size_mm for session in study.sessions()] == [(72, 148), (80, 160)]
    assert study.device("phone").screen_size_mm == (72, 148)
