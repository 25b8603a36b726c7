"""The researcher's page says what is so."""

import urllib.request


def test_it_follows_a_participant_from_the_preview_to_the_last_upload_and_knows_when_the_host_is_down(
    invite, serve_links, client, visit
):
    path = invite("p01", "--protocol", "implicit")["p01"]
    server, root, researchers_url = serve_links("--no-face-check")
    researcher, opening = visit(researchers_url, "laptop"), client.opening(root + path)
    client.call(root + path + "record", opening)
    researcher.reads("Getting ready on phone")
    session = client.begin(root + path, opening)
    finish = {"kind": "finish", "time_ns": 10**9}
    client.call(session + "sync", {"now_ns": 10**9, "scene": 2, "reports": [finish], "unsent_bytes": 6 * 10**6})
    researcher.reads("6.0 MB to send")
    frames = urllib.request.Request(session + "frames", headers={"Gazekit-Unsent": "2500000"})
    client.call(frames, client.packed(10**8))
    researcher.reads("2.5 MB to send")
    researcher.reads("Uploading on phone")
    server.kill()
    researcher.reads("The host can't be reached")
    assert "on phone" not in researcher.page.inner_text("table")


def test_a_build_in_the_middle_of_a_session_is_not_held_against_it(invite, serve_links, client, study, gazekit):
    path = invite("p01", "--protocol", "one-point")["p01"]
    _, root, researchers_url = serve_links("--no-face-check")
    session = client.begin(root + path, client.opening(root + path))
    gazekit("build-dataset", "--study", study.root, code=1)
    client.call(
        session + "sync", {"now_ns": 16 * 10**8, "scene": 2, "reports": [{"kind": "key", "time_ns": 15 * 10**8}]}
    )
    client.call(session + "frames", client.packed(149 * 10**7))
    client.call(session + "end", {})
    (row,) = client.call(researchers_url + "overview")[1]
    assert (row["again"], row["is_built"]) == ([], False)
    gazekit("build-dataset", "--study", study.root, code=1)  # its frame shows no face
    assert client.call(researchers_url + "overview")[1][0]["again"] == ["phone: only 0 of 1 samples are usable"]


def test_invite_prints_the_port_that_is_served(serve, gazekit, study):
    root = serve("--no-face-check")[1].rsplit("/", 2)[0]
    assert f"p02  {root}/" in gazekit("invite", "p02", "--study", study.root).stdout
