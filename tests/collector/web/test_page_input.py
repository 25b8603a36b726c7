"""What people really press, and how they really hold things."""

import pytest

ACTIVITY, CIRCLES = 'kind = "activity"', 'kind = "circles"\ntargets = 3\nshrink_s = 0.9'
UP, DOWN, LEFT, RIGHT, OK = "ArrowUp", "ArrowDown", "ArrowLeft", "ArrowRight", "Enter"
LETTERS = "Object.keys(drawn.texts).filter((text) => text.length === 1)"


def focused(person):
    return person.page.evaluate("document.activeElement.name || document.activeElement.textContent")


def test_a_whole_session_on_a_tv_with_arrows_ok_and_back(serve, protocol, visit, study):
    study.root.mkdir()
    (study.root / "consent.txt").write_text("A long consent.\n" * 40 + "Its end.")
    person = visit(serve("--protocol", protocol(CIRCLES, ACTIVITY))[1], "tv")

    def back():
        person.page.evaluate("history.back()")

    def choose(key, wanted):
        while focused(person) != wanted:
            person.keys(key)

    person.reads("Its end.")
    person.keys(OK)
    choose(DOWN, "I agree")
    person.keys(OK)
    person.reads("Describe this device")
    choose(UP, "diagonal")
    person.keys(RIGHT, LEFT, LEFT, OK)
    person.reads("A TV of 53.0 inches, with its camera above")
    person.keys(OK)
    person.until("drawn.texts['Follow the circle']")
    person.keys(LEFT, UP, RIGHT, gap_ms=300)
    person.wait(300)
    assert not study.recordings.exists()
    person.go_on()
    while person.hit_circle(lambda: person.page.keyboard.press(OK)):
        pass
    person.go_on()
    person.keys(RIGHT, DOWN, gap_ms=300)
    back()
    person.until("drawn.texts.Paused")
    person.keys(LEFT, OK, gap_ms=800)
    person.until("drawn.texts['Finish now?']")
    person.keys(RIGHT, OK, gap_ms=800)
    person.reads("The camera is off")
    person.keys(OK, gap_ms=1000)
    person.reads("Continue (50% done)")
    sources = [event.source for event in study.sessions()[0].events() if not event.rejected]
    assert sources == ["explicit"] * 3 + ["implicit"] * 2 and not person.errors


def test_a_tv_of_unknown_size_is_marked_as_guessed(serve, visit, study):
    person = visit(serve("--consent", "--no-face-check")[1], "tv")
    person.reads("Describe this device")
    person.keys(OK)
    person.reads("inches (a guess)")
    assert study.device("tv").screen_size_mm[0] > 800


def test_turning_while_measuring_keeps_the_cameras_edge_and_hello_can_correct_it(serve, visit, study):
    person = visit(serve("--consent", "--no-face-check")[1])
    person.page.get_by_label("Name").fill("a/b")
    person.button("Save")
    person.reads("a/b")  # refused before anybody fetches a card
    person.page.get_by_label("Name").fill("phone")
    person.button("Save")
    person.reads("Size the screen")
    person.turn()
    person.keys(*[RIGHT] * 4, OK)
    person.reads("with its camera above the screen when it is held upright")
    assert study.device("phone").screen_size_mm[0] == pytest.approx(360 * 53.98 / 324, abs=0.1)
    person.button("Correct the description")
    assert person.page.get_by_label("Camera").input_value() == "left"
    person.page.get_by_label("Camera").select_option("right")
    person.page.get_by_label("diagonal").fill("6")
    person.button("Save")
    person.reads("A phone of 6.0 inches, with its camera below the screen")
    assert study.device("phone").camera.y_mm > study.device("phone").screen_size_mm[1]


def test_a_circle_that_a_turn_voids_is_shown_again(serve, protocol, visit, study):
    person = visit(serve("--consent", "--no-face-check", "--protocol", protocol(CIRCLES))[1])
    person.describe("phone")
    person.button("Start recording")
    person.go_on()
    person.hit_circle()
    person.turn()
    person.reads("The screen has turned")
    person.button("Finish")
    person.reads("Finish now?")
    person.button("Finish")
    person.reads("Your recording is saved")
    person.button("Back")
    person.reads("Continue (0% done)")


def test_back_at_the_preview_says_nothing_is_done(serve, visit, study):
    person = visit(serve("--consent", "--no-face-check")[1])
    person.describe("phone")
    person.button("Start recording")
    person.until("drawn.texts.Start")
    person.wait(200)
    person.page.evaluate("history.back()")
    person.reads("Hello, p01")
    assert not study.recordings.exists()


def test_an_input_method_composes_and_typing_on_presses_no_button(serve, protocol, visit, study):
    _, url = serve("--consent", "--no-face-check", "--protocol", protocol(f"{ACTIVITY}\nminutes = 0.08"))
    person = visit(url, "laptop")
    person.describe("laptop")
    person.button("Start recording")
    person.go_on()
    browser = person.context.new_cdp_session(person.page)
    person.page.keyboard.type("caf")
    for composing, text in (("\u00b4", "é"), ("ka", "か")):
        browser.send("Input.imeSetComposition", {"text": composing, "selectionStart": 1, "selectionEnd": 1})
        browser.send("Input.insertText", {"text": text})
    person.wait(600)
    assert set(person.page.evaluate(LETTERS)) - {"A"} == set("caféか")
    person.keys("Control+z")
    person.until("!drawn.texts.c")
    while not person.page.get_by_text("The camera is off").is_visible():
        person.keys("a", "Space", OK, gap_ms=100)
    person.keys(*["a", "Space", OK] * 8, gap_ms=100)
    assert person.page.get_by_text("The camera is off").is_visible() and len(study.sessions()) == 1


def test_an_ipad_never_goes_full_screen(serve, protocol, visit, study):
    bars = "Object.defineProperty(Screen.prototype, 'height', { get: () => 1250 });"
    person = visit(serve("--consent", "--no-face-check", "--protocol", protocol(ACTIVITY))[1], "ipad", bars)
    person.describe("tablet")
    person.button("Start recording")
    person.go_on()
    person.press(200, 900)
    assert not person.page.evaluate("document.fullscreenElement")
    person.finish()
    assert study.device("tablet").screen_px == (1640, 2500) and study.sessions()[0].events()[0].target_px == (200, 1040)
