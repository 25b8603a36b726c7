"""What the page says is true, and its advice can be followed."""

import pytest

ACTIVITY, CIRCLE = 'kind = "activity"', 'kind = "circles"\ntargets = 1\nshrink_s = 0.9'
HIDE = """(isHidden) => {
  Object.defineProperty(document, "hidden", { get: () => isHidden, configurable: true });
  document.dispatchEvent(new Event("visibilitychange"));
}"""
# What iOS does to the connections of a tab in the background, and a storage that is full.
STORAGE = """
window.connections = [];
const transaction = IDBDatabase.prototype.transaction;
IDBDatabase.prototype.transaction = function (...values) {
  if (window.isFull) throw new DOMException("", "QuotaExceededError");
  connections.push(this);
  return transaction.apply(this, values);
};
"""
TRUNCATING = """
const timestamp = Object.getOwnPropertyDescriptor(EncodedVideoChunk.prototype, "timestamp").get;
Object.defineProperty(EncodedVideoChunk.prototype, "timestamp", { get() { return timestamp.call(this) - 1; } });
"""


def recording(person, name="phone"):
    person.describe(name)
    person.button("Start recording")
    person.go_on()
    return person


def test_a_timestamp_that_the_encoder_truncates_costs_neither_the_encoder_nor_a_frames_number(
    serve, protocol, visit, study
):
    person = recording(
        visit(serve("--consent", "--no-face-check", "--protocol", protocol(ACTIVITY))[1], quirks=TRUNCATING)
    )
    person.wait(1000)
    person.finish()
    (session,) = study.sessions()
    assert b"x264" not in next(session.folder.glob("*.mp4")).read_bytes() and len(session.frame_times_ns()) > 5


def test_unsent_video_is_saved_after_the_tab_was_hidden_and_the_page_says_when_it_is_not(
    serve, protocol, visit, slow_link
):
    line = slow_link(serve("--consent", "--no-face-check", "--protocol", protocol(ACTIVITY))[1], 0, 10**8)
    person = visit(line.url, quirks=STORAGE)
    person.page.route("**/frames", lambda route: route.abort())
    recording(person)
    person.page.evaluate(HIDE, True)
    person.page.evaluate("() => connections.forEach((connection) => connection.close())")
    person.page.evaluate(HIDE, False)
    person.until("drawn.texts.Paused")
    before = person.kept_on_the_device()
    person.go_on()
    while person.kept_on_the_device() < before + 5:
        person.wait(100)
    person.page.evaluate("() => (window.isFull = true)")
    line.is_cut = True
    person.reads("this browser can't store what is not sent yet")


@pytest.mark.parametrize(
    ("which", "words"),
    [
        ("full", "return the study"),
        ("expired", "It takes no more participants"),
        ("revoked", "write to the researcher"),
        ("unknown", "Check that it is whole"),
        ("without an id", "Open the study from Prolific"),
    ],
)
def test_a_link_that_does_not_work_is_a_readable_card(invite, serve_links, visit, client, which, words):
    links = invite("p01", "--open", "--places", 1, "--protocol", "one-point")
    root = serve_links("--no-face-check")[1]
    client.one_circle(client.join(f"{root}{links['open']}?id=1"))
    invite(*(["--open", "--expires", 0] if which == "expired" else ["--revoke", "p01"]))
    paths = {"revoked": links["p01"], "unknown": links["p01"][:9], "without an id": links["open"]}
    person = visit(root + paths.get(which, f"{links['open']}?id=2"))
    person.reads(words)
    assert person.page.evaluate("[innerWidth, getComputedStyle(document.querySelector('p')).fontSize]") == [360, "16px"]


def test_what_is_next_is_said_at_once_and_the_completion_address_outlasts_the_link(
    invite, serve_links, visit, protocol, client, free_port
):
    done = f"http://127.0.0.1:{(port := free_port())}/done"
    path = invite(
        "p01",
        "--devices",
        "phone,tablet",
        "--protocol",
        protocol('kind = "circles"\ntargets = 1'),
        "--completion-url",
        done,
    )["p01"]
    person = visit(url := serve_links("--no-face-check", port=port)[1] + path)
    person.button("I agree")
    recording(person, None)
    while person.hit_circle():
        pass
    person.reads("Next: open this link on your tablet.")
    assert person.page.inner_text("#notice-title") == "Saved, with some left to do"
    person.button("Show the QR code")
    person.reads(url)
    client.one_circle(url, "tablet")
    invite("p01", "--expires", 0)
    later = visit(url, "laptop")
    later.button("Complete the study")
    later.page.wait_for_url(done)


def test_a_check_shows_how_far_its_video_has_come(serve, protocol, visit):
    check = 'kind = "five-dots"\ndots = 3\nhold_s = 0.3\ntries = 0\nmax_error_deg = 0.001'
    person = visit(serve("--consent", "--no-face-check", "--protocol", protocol(check))[1])
    person.page.route("**/frames", lambda route: route.abort())
    recording(person)
    person.reads("Sending your video")
    assert person.page.is_visible("#check-progress")
    person.page.unroute_all(behavior="ignoreErrors")
    person.until("Object.keys(drawn.texts).join(' ').includes('Nothing is broken')")


@pytest.mark.parametrize("back", ["Backspace", "Escape", "history", 461, 10009])
def test_each_kind_of_back_cancels_a_form_and_pauses_the_media_centre(serve, protocol, visit, study, back):
    def press_back():
        if back == "history":
            person.page.evaluate("history.back()")
        elif isinstance(back, int):  # LG's and Samsung's
            person.page.evaluate(f"dispatchEvent(new KeyboardEvent('keydown', {{ keyCode: {back} }}))")
        else:
            person.keys(back)

    person = visit(url := serve("--consent", "--no-face-check", "--protocol", protocol(ACTIVITY))[1], "tv")
    person.button("Save")
    person.button("This is another device")
    person.reads("Which device is this?")
    assert person.page.evaluate("document.activeElement.textContent") == "tv"
    person.button("Add this device")
    person.reads("Describe this device")
    press_back()
    person.reads("Which device is this?")
    press_back()
    person.button("tv")
    person.button("Start recording")
    person.go_on()
    press_back()
    person.until("drawn.texts.Paused || document.getElementById('notice-title').textContent === 'Paused'")
    assert person.page.url == url and study.device_names() == ["tv"]


def test_the_editors_shortcuts_work_and_others_open_nothing(serve, protocol, visit):
    spy = "window.taken = {}; addEventListener('keydown', (e) => setTimeout(() => taken[e.key] = e.defaultPrevented));"
    person = recording(
        visit(serve("--consent", "--no-face-check", "--protocol", protocol(ACTIVITY))[1], "laptop", spy), "laptop"
    )
    person.page.keyboard.type("x yz")
    person.keys("Control+ArrowLeft", "Control+Backspace", "Control+b", "Control+u", "Control+s", "Control+p")
    person.until("drawn.texts.y && !drawn.texts.x")
    assert person.until("window.taken.p && [taken.b, taken.u, taken.s]") == [True] * 3


def test_advice_can_be_followed(invite, serve_links, visit, client):
    path = invite("p01", "--devices", "phone")["p01"]
    laptop = visit(url := serve_links("--no-face-check")[1] + path, "laptop")
    laptop.reads("Open this link on your phone")
    assert laptop.page.get_by_alt_text("QR code of your link").is_visible()
    refusing = "navigator.mediaDevices.getUserMedia = () => Promise.reject(new DOMException('', 'NotAllowedError'));"
    person = visit(url, quirks=refusing)
    person.button("I agree")
    person.page.get_by_label("diagonal").fill("55")
    person.button("Save")
    person.reads("Check the kind and the diagonal")
    person.page.get_by_label("diagonal").fill("6")
    person.button("Save")
    person.button("Start recording")
    person.reads("this site's settings")
    assert not person.page.evaluate("document.fullscreenElement")
    person.button("Try again")
    person.page.route("**/withdraw", lambda route: route.abort(), times=1)
    person.button("Withdraw")
    person.button("Delete everything")
    person.reads("You have not withdrawn yet")
    person.button("Try again")
    person.reads("Your recordings have been deleted.")
    assert client.call(url + "greeting")[0] == 403
