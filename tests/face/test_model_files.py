import http.server
import os
import threading
import zipfile

import pytest

from gazekit.errors import GazekitError
from gazekit.face.landmarkers.model_files import SHA256, read_model

NAME = "iris_landmark.tflite"


def test_a_chosen_folder_is_used_and_checked(tmp_path, monkeypatch):
    content = read_model(NAME)
    monkeypatch.setenv("GAZEKIT_MODELS", str(tmp_path))
    (tmp_path / NAME).write_bytes(content)
    assert read_model(NAME) == content
    (tmp_path / NAME).write_bytes(content[:-1])
    with pytest.raises(GazekitError, match="is not the expected file"):
        read_model(NAME)


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    """And a pip that has no settings, and asks no index."""
    for name in [name for name in os.environ if name.upper().startswith("PIP_") or name.upper().endswith("_PROXY")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.delenv("GAZEKIT_MODELS", raising=False)
    monkeypatch.setattr("platformdirs.user_cache_path", lambda *_, **__: tmp_path)


@pytest.fixture(scope="module")
def wheels(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheels")
    with zipfile.ZipFile(folder / "mediapipe-0.10.21-cp311-cp311-manylinux_2_28_x86_64.whl", "w") as wheel:
        wheel.writestr(
            "mediapipe-0.10.21.dist-info/METADATA", "Metadata-Version: 2.1\nName: mediapipe\nVersion: 0.10.21"
        )
        wheel.writestr("mediapipe-0.10.21.dist-info/WHEEL", "Wheel-Version: 1.0")
        for name in SHA256:
            wheel.writestr(f"mediapipe/{name}", read_model(name))
    return folder


def test_a_failed_fetch_says_how_to_do_it_by_hand(empty_cache):
    with pytest.raises(GazekitError, match=r"(?s)could not be fetched.*pip download.*--models"):
        read_model(NAME)


@pytest.mark.parametrize(("status", "scheme"), [(407, "https"), (407, "http"), (403, "http")])
def test_a_proxys_refusal_is_shown(empty_cache, monkeypatch, status, scheme):
    class Refusing(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_error(status)

        do_CONNECT = do_GET

    with http.server.HTTPServer(("127.0.0.1", 0), Refusing) as proxy:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        monkeypatch.delenv("PIP_NO_INDEX")
        monkeypatch.setenv("PIP_INDEX_URL", f"{scheme}://127.0.0.1:{proxy.server_port}/simple")
        monkeypatch.setenv("PIP_PROXY", f"http://me:secret@127.0.0.1:{proxy.server_port}")
        with pytest.raises(GazekitError, match=f"{status} .*{http.HTTPStatus(status).phrase}") as failure:
            read_model(NAME)
        proxy.shutdown()
    assert "secret" not in str(failure.value)


@pytest.mark.parametrize("place", ["environment", "global", "download"])
def test_pips_rules_for_installing_do_not_stop_the_fetch(wheels, empty_cache, tmp_path, monkeypatch, place):
    (tmp_path / "pins.txt").write_text("mediapipe==1.0\n")
    settings = {
        "find-links": wheels,
        "require-hashes": "true",
        "constraint": tmp_path / "pins.txt",
        "requirement": tmp_path / "pins.txt",
        "no-binary": ":all:",
        "abi": "cp313",
    }
    if place == "environment":
        for key, value in settings.items():
            monkeypatch.setenv(f"PIP_{key.upper().replace('-', '_')}", str(value))
    else:
        (tmp_path / "pip.conf").write_text(f"[{place}]\n" + "".join(f"{k} = {v}\n" for k, v in settings.items()))
        monkeypatch.setenv("PIP_CONFIG_FILE", str(tmp_path / "pip.conf"))
    assert read_model(NAME) == (tmp_path / NAME).read_bytes()
