"""What a browser keeps of a participant, and how it loses that."""

import pytest

ID = "5f0c1a2b3c4d5e6f7a8b9c0d"
ACTIVITY = 'kind = "activity"'


def kept(person):
    """Unsent records, remembered values, cookies, and the address's fragment."""
    remembered, fragment = person.page.evaluate("[localStorage.length, location.hash]")
    return [person.kept_on_the_device(), remembered, len(person.context.cookies()), fragment]


def is_cleared(person):
    while kept(person) != [0, 0, 0, ""]:
        person.wait(100)
    return True


@pytest.fixture
def paused(invite, serve_links, visit, protocol):
    """Somebody from Prolific, with video that the host has not got."""
    path = invite("--open", "--protocol", protocol(ACTIVITY))["open"]
    person = visit(f"{serve_links('--no-face-check')[1]}{path}?PROLIFIC_PID={ID}")
    person.page.route("**/frames", lambda route: route.abort())
    person.button("I agree")
    person.describe()
    person.button("Start recording")
    person.go_on()
    person.wait(1000)
    person.keys("Escape")
    person.until("drawn.texts.Paused")
    assert all(kept(person))
    person.own_url = person.page.url.partition("#")[0]
    return person


def test_withdrawing_in_a_second_tab_deletes_the_first_tabs_video(paused):
    first = paused.page
    first.route("**/sync", lambda route: route.abort())  # as for a tab that the phone has frozen
    paused.open(paused.own_url)
    paused.button("Withdraw")
    paused.button("Delete everything")
    paused.reads("Your recordings have been deleted.")
    assert kept(paused) == [0, 0, 0, ""]
    first.unroute("**/sync")
    paused.page = first
    paused.reads("this link no longer works")
    assert is_cleared(paused) and not paused.errors


@pytest.mark.parametrize("how", ["withdrawn", "revoked"])
def test_a_link_that_was_closed_elsewhere_clears_the_browser_when_it_is_opened(paused, client, invite, study, how):
    paused.page.close()
    if how == "withdrawn":
        assert client.call(paused.own_url + "withdraw", {}) == (200, True)
    else:
        invite("--revoke", *study.participant_names())
    paused.open(f"{paused.own_url}#id={ID}")
    paused.reads(how)
    assert is_cleared(paused) and not paused.errors


def test_a_double_tap_on_withdraw_deletes_nothing(invite, serve_links, visit, study):
    path = invite("p01")["p01"]
    person = visit(serve_links("--no-face-check")[1] + path, size=(740, 360))
    person.button("I agree")
    person.describe()
    person.button("Withdraw")
    box = person.page.get_by_role("button", name="Delete everything").bounding_box()
    for _ in range(3):  # wherever the button may come to lie
        person.page.touchscreen.tap(box["x"] + 20, box["y"] + 20)
    person.button("Stay")
    person.reads("Hello, p01")
    assert study.described("phone", "p01")


def test_another_browser_asks_for_the_id_that_the_completion_address_needs(
    invite, serve_links, visit, client, free_port
):
    root = f"http://127.0.0.1:{(port := free_port())}/"
    path = invite("--open", "--protocol", "one-point", "--completion-url", root + "done?id={id}")["open"]
    serve_links("--no-face-check", port=port)
    client.one_circle(own := client.join(f"{root}{path}?id={ID}"))
    person = visit(own)
    person.button("phone")
    person.button("Complete the study")
    for typed in ("mistyped", ID):
        person.page.get_by_label("Your id").fill(typed)
        person.button("Complete the study")
        if typed != ID:
            person.reads("That is not the id")
    person.page.wait_for_url(f"{root}done?id={ID}")
