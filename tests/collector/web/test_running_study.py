"""Links over the weeks of a study: it is moved, its terms are changed, and people refuse, skimp and withdraw."""

import shutil
import stat

import numpy as np
import pandas as pd
import pytest

from gazekit.collector.links.store import LinkStore
from gazekit.collector.state import place_key, private_folder
from gazekit.collector.web.messages import FRAME_HEADER
from gazekit.recording.study import Study
from gazekit.video.images import encode_jpeg

ID = "5f0c1a2b3c4d5e6f7a8b9c0d"
DONE = "https://example.org/done?id={id}"


def standing(client, url):
    return client.call(url + "greeting")[1]["link"]


def test_links_move_with_their_study_and_a_new_study_in_its_place_has_its_own(
    invite, serve_links, client, study, gazekit
):
    old = invite("p01", "--open", "--protocol", "one-point")
    server, root, _ = serve_links("--no-face-check")
    client.one_circle(root + old["p01"])
    client.join(f"{root}{old['open']}?id={ID}")
    pilot = Study(study.root.rename(study.root.with_name("pilot")))
    new = invite("p01", "--protocol", "one-point")
    assert new["p01"] != old["p01"]
    client.one_circle(root + new["p01"])
    assert client.call(root + old["p01"] + "withdraw", {})[0] == 403  # the server that has been running all along
    assert gazekit("invite", "--find", ID, "--study", pilot.root).stdout.startswith("web-")
    server.kill()
    main = Study(study.root.rename(study.root.with_name("main")))
    pilot.root.rename(study.root)
    assert client.call(serve_links("--no-face-check")[1] + old["p01"] + "withdraw", {}) == (200, True)
    assert not study.sessions() and len(main.sessions()) == 1


def test_a_copy_of_a_study_does_not_take_or_end_the_originals_links(invite, study, gazekit, tmp_path):
    path = invite("p01")["p01"]
    copy = shutil.copytree(study.root, tmp_path / "copy")
    result = gazekit("invite", "p01", "--study", copy)
    assert path not in result.stdout and "is a copy of" in result.stderr
    gazekit("forget", "p01", "--yes", "--study", copy)
    assert invite() == {"p01": path}


@pytest.mark.parametrize("asked_first", ["pilot", "study"])
def test_a_pilot_that_was_renamed_under_format_2_keeps_its_links(
    invite, serve_links, client, study, tmp_path, asked_first
):
    path = invite("p01", "--protocol", "one-point")["p01"]
    server, root, _ = serve_links("--no-face-check")
    client.one_circle(root + path)
    server.kill()
    LinkStore(study).folder.rename(private_folder() / f"links-{place_key(study.root)}")
    (study.root / "gazekit-study.json").unlink()
    pilot = Study(study.root.rename(tmp_path / "pilot"))
    LinkStore(Study(tmp_path / asked_first)).all()
    assert invite("p01")["p01"] != path and LinkStore(pilot).find(path[:-1]).participant == "p01"


def test_terms_that_are_not_named_stay_and_a_corrected_address_reaches_everybody(
    invite, serve_links, client, study, gazekit
):
    path = invite("--open", "--protocol", "one-point", "--devices", "phone", "--completion-url", DONE, "--expires", 9)[
        "open"
    ]
    url = serve_links("--no-face-check")[1] + path
    client.one_circle(done := client.join(f"{url}?id={ID}"))
    waiting, (before,) = client.join(f"{url}?id=other"), LinkStore(study).of(None)
    printed = gazekit("invite", "--open", "--places", 50, "--study", study.root).stdout
    assert LinkStore(study).of(None) == [before.model_copy(update={"places": 50})]
    assert "Terms: 50 places; protocol one-point; on a phone; 1 day;" in printed and DONE in printed
    invite("--open", "--completion-url", "https://example.org/right?id={id}", "--days", 2)
    assert client.call(done + "completion", {"id": ID}) == (200, f"https://example.org/right?id={ID}")
    assert len(standing(client, waiting)["tasks"]) == 2 and LinkStore(study).of(None)[0].places == 50
    invite("--revoke", "open")
    invite("--open", "--devices", "")
    terms = LinkStore(study).of(None)[0].terms
    assert (terms.protocol.name, terms.devices, terms.days) == ("one-point", (), 2)


def test_a_forgotten_number_is_not_given_again(invite, gazekit, study):
    invite("--count", 2)
    for name, following in (("p01", "p03"), ("p03", "p04")):
        gazekit("forget", name, "--yes", "--study", study.root)
        assert list(invite("--count", 1)) == [following]


def test_only_recording_takes_a_place(invite, serve_links, client):
    path = invite("--open", "--places", 1, "--protocol", "one-point")["open"]
    url = serve_links("--no-face-check")[1] + path
    refuses, no_camera, records = (client.join(f"{url}?id={name}") for name in "abc")
    late = client.opening(no_camera)
    client.one_circle(records)
    assert client.call(no_camera + "record", late)[0] == client.call(url + "?id=a")[0] == 403
    assert client.call(records + "withdraw", {}) == (200, True)
    client.one_circle(refuses)


def test_the_completion_address_never_goes_out_without_its_id(invite, serve_links, client):
    links = invite("Zoë", "--open", "--protocol", "one-point", "--completion-url", DONE)
    root = serve_links("--no-face-check")[1]
    invited, recruited = root + links["Zoë"], client.join(f"{root}{links['open']}?id={ID}")
    assert client.call(invited + "completion", {})[0] == 403
    for url in (invited, recruited):
        client.one_circle(url)
    assert client.call(invited + "completion", {})[1].endswith("?id=Zo%C3%AB")
    assert [client.call(recruited + "completion", {"id": given})[1] for given in ("", "other")] == [None, None]


@pytest.mark.parametrize(("taps", "is_done"), [(0, False), (1, False), (3, True)])
def test_a_game_counts_only_if_it_was_played(invite, serve_links, client, protocol, taps, is_done):
    path = invite("p01", "--protocol", protocol('kind = "activity"\nminutes = 0.7'), "--completion-url", DONE)["p01"]
    url = serve_links("--no-face-check")[1] + path
    visit = client.begin(url, client.opening(url))
    for second in range(1, 45):
        touches = [{"kind": "touch", "time_ns": second * 10**9, "point_px": [5, 600]}] if second <= taps else []
        client.call(visit + "sync", {"now_ns": second * 10**9, "scene": 2, "reports": touches})
        client.call(visit + "frames", client.packed(second * 10**9))
    assert client.call(visit + "end", {}) == (200, taps)
    link = standing(client, url)
    assert bool(link["completion_url"]) == is_done and link["fault"] in (
        [None] if is_done else [f"the activity had {taps} taps, clicks or keys, and needs 3"]
    )


def test_one_device_does_not_count_as_two(invite, serve_links, client):
    path = invite("p01", "--protocol", "one-point", "--devices", "phone,tablet,laptop", "--completion-url", DONE)["p01"]
    url = serve_links("--no-face-check")[1] + path
    phone = client.PHONE | {"layout": client.UPRIGHT | {"pixel_ratio": 2}, "touch": "only"}
    assert "a phone's screen, so it is no laptop" in client.call(url + "devices", phone | {"kind": "laptop"})[1]
    assert "no touch screen" in client.call(url + "devices", phone | {"touch": "none"})[1]
    as_tablet = client.opening(url, "tablet", client.UPRIGHT)
    at_once = client.begin(url, as_tablet)
    client.one_circle(url)
    client.call(
        at_once + "sync", {"now_ns": 16 * 10**8, "scene": 2, "reports": [{"kind": "key", "time_ns": 15 * 10**8}]}
    )
    client.call(at_once + "frames", client.packed(149 * 10**7))
    assert client.call(at_once + "end", {}) == (200, 1)
    assert [task["is_done"] for task in standing(client, url)["tasks"]] == [False, True, False]
    assert "You have used this device as your tablet" in client.call(url + "record", client.opening(url))[1]


def test_the_sheets_keep_what_the_researcher_has_added_and_are_private(invite, gazekit, study, tmp_path):
    links = invite("--count", 2, "--out", mail := tmp_path / "mail")
    table = pd.read_csv(mail / "links.csv").assign(email=["a@example.org", "b@example.org"])
    (mail / "links.csv").write_text("Sent on Monday\n" + table.to_csv(sep=";", index=False))
    (mail / "links.html").write_text("My own page")
    links |= invite("p03", "--out", mail)
    table = pd.read_csv(mail / "links.csv", sep=";", skiprows=1).fillna("")
    assert table["email"].tolist() == ["a@example.org", "b@example.org", ""]
    assert [url.split("/", 3)[3] for url in table["url"]] == list(links.values())
    assert (mail / "links.html").read_text().count("data:image/svg") == 3
    assert (mail / "links-edited-1.html").read_text() == "My own page"
    assert [stat.S_IMODE(path.stat().st_mode) for path in (mail, mail / "links.csv", mail / "links.html")] == [
        0o700,
        0o600,
        0o600,
    ]
    errors = gazekit("invite", "p01", "--out", mail, "--study", tmp_path / "other", code=1).stderr
    assert "another study's link for p01" in errors and links["p01"] in (mail / "links.csv").read_text()


def test_a_sheet_that_grows_has_the_same_codes_as_one_that_is_drawn_at_once(invite, tmp_path):
    invite("anna", "ben", "--out", tmp_path / "grown")
    invite("cleo", "--out", tmp_path / "grown")
    invite("anna", "ben", "cleo", "--out", tmp_path / "new")
    assert (tmp_path / "grown/links.html").read_text() == (tmp_path / "new/links.html").read_text()


def test_a_withdrawal_takes_only_its_own_row_from_the_sheets(invite, gazekit, study, tmp_path):
    links = invite("anna", "ben")
    invite("--out", tmp_path / "mail")
    ((folder := LinkStore(study).folder / "to-print") / "letter.odt").write_text("mine")
    assert "mail/links.csv still lists anna" in gazekit("forget", "anna", "--yes", "--study", study.root).stderr
    assert (folder / "letter.odt").exists()
    for name in ("links.csv", "links.html"):
        assert "anna" not in (text := (folder / name).read_text()) and links["ben"] in text


def test_a_model_in_an_open_page_goes_when_its_participant_is_forgotten(own_study, serve, client, gazekit):
    url = serve("--participant", "p01", "--no-face-check")[1]
    layout = {"screen_px": [1920, 1080], "stage_px": [1920, 1080], "corner_px": [0, 0], "quarter_turns": 0}
    opening = {"device": "laptop", "participant": "p01", "layout": layout, "frame_px": [640, 480]}
    frames = f"{url}visits/{client.call(url + 'watch', opening)[1]}/frames"
    jpeg = encode_jpeg(np.random.default_rng(0).integers(0, 255, (480, 640, 3), np.uint8))
    frame = FRAME_HEADER.pack(1, 0, len(jpeg), 0, True) + jpeg
    assert client.call(frames, frame)[0] == 200
    gazekit("forget", "p01", "--yes", "--study", own_study.root)
    assert client.call(frames, frame)[0] == 410


def test_a_misspelt_name_in_a_large_study_gets_a_short_message(invite, gazekit, study):
    invite("--count", 100)
    errors = gazekit("forget", "nobody", "--yes", "--study", study.root, code=1).stderr
    assert "Known: p01, p02" in errors and errors.strip().endswith("and 40 more.")
