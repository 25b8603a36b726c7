import random
import typing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gazekit.protocols.activities import ACTIVITIES
from gazekit.protocols.activities.document import Document
from gazekit.protocols.scene import Key, Press, Stage, Text

STAGES = [Stage("phone", 720, 1480), Stage("phone", 1480, 720), Stage("phone", 240, 240), Stage("tv", 3840, 2160)]
LAPTOP = Stage("laptop", 1600, 1000)


def texts(activity):
    return [shape for shape in activity.scene().shapes if isinstance(shape, Text)]


def click(activity, label):
    *_, text = (text for text in texts(activity) if text.text == label)
    activity.react(Press("click", 0, (text.x, text.y)))


def start(name):
    return ACTIVITIES[name](LAPTOP, random.Random(0))


@pytest.mark.parametrize("name", ACTIVITIES)
@pytest.mark.parametrize("stage", STAGES, ids=str)
def test_whatever_is_pressed_the_focus_stays_on_the_stage(name, stage):
    rng = random.Random(1)
    activity = ACTIVITIES[name](stage, rng)
    for _ in range(400):
        point = rng.uniform(0, stage.width), rng.uniform(0, stage.height)
        key, text = rng.choice(typing.get_args(Key)), rng.choice(["word ", "é", "\x00", "x" * 8])
        activity.react(
            rng.choice([Press("click", 0, point), Press("key", 0, key=key), Press("text", 0, text=text), None])
        )
        x, y = activity.scene().focus_px or (1, 1)
        assert 0 < x < stage.width and 0 < y < stage.height


@pytest.mark.parametrize("stage", STAGES, ids=str)
def test_the_game_can_be_played_for_a_thousand_taps(stage):
    game, rules = ACTIVITIES["game"](stage, random.Random(0)), set()
    for _ in range(1000):
        _, rule, *bubbles = texts(game)
        labels = [bubble.text for bubble in bubbles]
        rules.add(rule.text)
        click(game, min(labels, key=int if "order" in rule.text else labels.count))
    assert len(rules) == 3 and int(texts(game)[0].text[2:]) == sum(1 + streak // 5 for streak in range(1, 1001))


def test_the_caret_is_at_the_end_of_the_text_as_it_is_drawn():
    editor = start("editor")
    editor.react(Press("text", 0, text="plain " * 30))
    click(editor, "Bold")
    editor.react(Press("text", 0, text="heavy"))
    last = texts(editor)[-1]
    assert (last.text, last.bold) == ("heavy", True)
    assert editor.scene().focus_px == pytest.approx((last.x + 5 * last.cell_width, last.y))
    editor.react(Press("click", 0, (last.x + 2.2 * last.cell_width, last.y)))
    assert editor.scene().focus_px == pytest.approx((last.x + 2 * last.cell_width, last.y))


def test_a_document_wraps_at_spaces_and_continues_a_list():
    document = Document(10)
    document.type("one two three")
    document.toggle_list()
    document.press("enter")
    assert [document.text[row.start : row.stop] for row in document.rows()] == ["• one two ", "three\n", "• "]
    assert document.caret_cell() == (2, 2)


def test_enter_on_an_empty_item_leaves_the_list():
    document = Document(20)
    document.toggle_list()
    document.type("one")
    document.press("enter")
    document.press("enter")
    document.type("after")
    assert document.text == "• one\nafter"


def test_a_selection_is_replaced_and_that_is_undone_and_redone():
    document = Document(20)
    document.type("one ")
    document.type("two")
    for _ in range(2):
        document.press("left", shift=True)
    document.type("en")
    assert document.text == "one ten"
    versions = []
    for key in ("undo", "undo", "undo", "redo", "redo"):
        document.press(key)
        versions.append(document.text)
    assert versions == ["one two", "one ", "", "one ", "one two"]


def test_a_drag_and_a_double_click_select_what_a_tool_then_changes():
    editor = start("editor")
    editor.react(Press("text", 0, text="one two three"))
    line = texts(editor)[-1]
    editor.react(Press("click", 0, (line.x, line.y)))
    editor.react(Press("text", 1, (line.x + 3 * line.cell_width, line.y)))
    click(editor, "Bold")
    for time_ns in (10**9, 10**9 + 10**8):
        editor.react(Press("click", time_ns, (line.x + 9 * line.cell_width, line.y)))
    editor.react(Press("key", 0, key="backspace"))
    assert [(text.text, text.bold) for text in texts(editor)[-2:]] == [("one", True), (" two ", False)]


@pytest.mark.parametrize("pieces", [["caf", "é"], ["cafe", "\u0301"], ["cafe\u0301"]])
def test_a_composed_letter_takes_one_cell(pieces):
    editor = start("editor")
    for piece in pieces:
        editor.react(Press("text", 0, text=piece))
    assert texts(editor)[-1].text == "café"


@given(st.lists(st.one_of(st.sampled_from(typing.get_args(Key)), st.sampled_from(["a ", "b", "é"])), max_size=40))
def test_undo_leads_back_to_an_empty_page(presses):
    document = Document(7)
    for number, press in enumerate(presses):
        document.press(press, number % 3 == 0) if press in typing.get_args(Key) else document.type(press)
        assert len(document.styles) == len(document.text) >= document.selection.stop
    for _ in presses:
        document.press("undo")
    assert not document.text


@given(st.text("ab \n", max_size=60))
def test_rows_hold_every_place_of_the_caret_once(text):
    document = Document(7)
    document.type(text)
    assert [index for row in document.rows() for index in row] == list(range(len(text) + 1))
    assert max(map(len, document.rows())) <= 7


def test_a_film_is_found_skimmed_and_bookmarked():
    centre = start("media-centre")
    title = texts(centre)[1].text.split("“")[1][:-1]
    click(centre, "► Play")
    assert "Search" in texts(centre)[1].text
    for letter in title:
        click(centre, letter.strip() or "Space")
    click(centre, "► Play")
    for _ in range(3):
        click(centre, texts(centre)[1].text.split("Skim to ")[1])
    click(centre, "★ Bookmark")
    assert texts(centre)[0].text == "★ 1" and title not in texts(centre)[1].text


def test_arrows_move_the_focus_that_labels_a_press():
    centre = start("media-centre")
    for key in ("up", "right", "right", "down", "enter"):
        centre.react(Press("key", 0, key=key))
    assert {text.text: (text.x, text.y) for text in texts(centre)}["J"] == centre.scene().focus_px
    assert "J_" in [text.text for text in texts(centre)]


def styled(document, name):
    return "".join(letter for letter, style in zip(document.text, document.styles, strict=True) if getattr(style, name))


def test_bold_works_on_one_word_after_another_and_takes_itself_back():
    editor = start("editor")
    editor.react(Press("text", 0, text="one two three"))
    for _ in range(2):
        editor.react(Press("key", 0, key="word_left"))
        editor.react(Press("key", 0, key="word_right", shift=True))
        click(editor, "Bold")
        editor.react(Press("key", 0, key="left"))
    assert [text.text for text in texts(editor) if text.cell_width and text.bold] == ["two three"]


def test_shortcuts_style_move_and_erase_by_words():
    document = Document(40)
    document.type("one two\nthree four")
    for key, shift in [("word_left", True), ("italic", False), ("text_start", False), ("word_right", True)]:
        document.press(key, shift)
    document.press("underline")
    assert (styled(document, "italic"), styled(document, "underline")) == ("four", "one ")
    for key in ("underline", "paragraph_down", "erase_word", "delete_word"):
        document.press(key)
    assert (document.text, styled(document, "underline")) == ("one four", "")
