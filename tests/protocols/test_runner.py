import math
import random
from collections import Counter

import pytest

from gazekit.protocols.cards import Advice, card_buttons, pause_button, recording_signs
from gazekit.protocols.protocol import BUILT_IN, FIVE_DOTS, Protocol
from gazekit.protocols.runner import READY, Runner
from gazekit.protocols.scene import Press, Preview, Scene, Stage, Text, Verdict
from gazekit.protocols.step import Position
from gazekit.protocols.steps.activity import Activity
from gazekit.protocols.steps.circles import Circles
from gazekit.protocols.steps.holds import Holds
from gazekit.protocols.steps.trials import Trials
from gazekit.protocols.steps.validation import Validation
from gazekit.protocols.stimulus import Stimulus
from gazekit.protocols.targets import HEAD_PROMPTS, spread

MS = 1_000_000
STAGE = Stage("laptop", 1600, 1000)


class Driver:
    """A front end that shows each scene at once."""

    def __init__(self, *steps, stage=STAGE, **options):
        self.runner, self.now_ns = Runner(Protocol(name="test", step=steps), stage, 1, **options), 0
        self.press()

    def wait(self, ms):
        self.runner.shown(self.runner.scene_id, self.now_ns)
        self.now_ns += ms * MS
        self.runner.tick(self.now_ns)

    def press(self, after_ms=0, **what):
        self.wait(after_ms)
        self.runner.press(Press("click" if "point_px" in what else "key", self.now_ns, **what))

    def type(self, text, gap_ms=150):
        for letter in text:
            self.press(gap_ms, key="enter" if letter == "\n" else "other")
            self.runner.press(Press("text", self.now_ns, text=letter.strip("\n")))

    def next_target(self):
        while not self.runner.scene.target and not self.runner.completed:
            self.wait(100)
        return self.runner.scene.target and self.runner.scene.target.point_px

    def texts(self):
        return " ".join(shape.text for shape in self.runner.scene.shapes if isinstance(shape, Text))


@pytest.mark.parametrize(("after_ms", "counts"), [(0, False), (1249, False), (1250, True), (2000, True), (2001, False)])
def test_a_press_counts_from_a_quarter_second_before_the_dot_to_half_a_second_after(after_ms, counts):
    driver = Driver(Circles(targets=2))
    driver.press(after_ms)
    assert driver.runner.position.done == counts


def test_a_missed_target_is_shown_again_and_the_head_is_prompted():
    driver, shown, texts = Driver(Circles(targets=6, head_prompt_every=3)), [], []
    while point := driver.next_target():
        shown.append(point)
        driver.press(2100 if len(shown) == 1 else 1500)
        driver.wait(300)
        texts.append(driver.texts())
    assert len(shown) == 7 and len(set(shown)) == 6 and shown[4] == shown[0]
    assert sum(HEAD_PROMPTS[0] in text for text in texts) == 1
    driver.wait(1100)
    assert driver.runner.finished


@pytest.mark.parametrize("seed", range(5))
def test_any_run_of_targets_covers_the_screen_evenly(seed):
    points = spread(STAGE, 120, random.Random(seed))
    for run in (points[:45], points[75:]):
        cells = Counter((int(3 * x / 1600), int(3 * y / 1000)) for x, y in run)
        assert len(cells) == 9 and min(cells.values()) >= 3 and max(cells.values()) <= 8
    assert spread(STAGE, 1, random.Random(seed)) == [(800, 500)]


def test_a_pause_hides_the_target_records_nothing_and_starts_that_circle_again():
    driver = Driver(Circles())
    target = driver.next_target()
    assert not any(isinstance(shape, Preview) for shape in driver.runner.scene.shapes)
    driver.press(1000, key="escape")
    driver.wait(600_000)
    assert (driver.runner.scene.target, driver.runner.scene.source) == (None, None) and "Paused" in driver.texts()
    driver.press()
    assert driver.next_target() == target
    driver.press(1500)
    assert driver.runner.position == Position(0, 1)


def test_a_lost_face_pauses_until_it_is_back_but_a_persons_own_pause_stays():
    driver, lost = Driver(Holds()), Advice("No face", blocks=True)
    driver.runner.advise(lost)
    driver.press()
    assert "No face" in driver.texts() and not driver.runner.scene.source
    driver.runner.advise(READY)
    assert driver.runner.scene.target
    driver.press(key="escape")
    driver.runner.advise(lost)
    driver.runner.advise(READY)
    assert "Paused" in driver.texts()


def test_a_finger_can_pause_and_finish():
    driver = Driver(Activity())
    driver.press(point_px=pause_button(STAGE, driver.runner.scene).centre)
    driver.press(700, point_px=card_buttons(STAGE)[1].centre)
    assert "Finish now?" in driver.texts()
    driver.press(700, point_px=card_buttons(STAGE)[0].centre)
    assert driver.runner.finished and not driver.runner.completed


@pytest.mark.parametrize("gap_ms", [60, 150, 400])
def test_typing_on_as_the_editor_ends_skips_no_instructions(gap_ms):
    driver = Driver(Activity(minutes=0.05), Circles())
    driver.type("one line\nand another\n" * 12, gap_ms)
    assert "Follow the circle" in driver.texts()
    driver.press(900, key="enter")
    assert driver.runner.scene.target


def test_a_letter_of_some_text_is_no_press_for_a_circle():
    driver = Driver(Circles(targets=3))
    driver.wait(1100)
    driver.type("words", 100)
    assert driver.runner.position.done == 0


@pytest.mark.parametrize("gap_ms", [120, 450, 800, 1500])
@pytest.mark.parametrize("cause", ["the game ends", "the face is lost"])
def test_tapping_on_where_finish_appears_never_finishes(gap_ms, cause):
    phone = Stage("phone", 720, 1480)
    driver = Driver(Activity(minutes=0.05 if cause == "the game ends" else 10), Circles(), stage=phone)
    for tap in range(60):
        driver.press(gap_ms, point_px=card_buttons(phone)[1].centre)
        if tap == 10 and cause == "the face is lost":
            driver.runner.advise(Advice("No face", blocks=True))
    assert not driver.runner.finished and not driver.runner.scene.source


@pytest.mark.parametrize("gap_ms", [80, 300, 900])
def test_a_double_tap_on_pause_stays_paused(gap_ms):
    driver = Driver(Activity())
    point_px = pause_button(STAGE, driver.runner.scene).centre
    driver.press(point_px=point_px)
    driver.press(gap_ms, point_px=point_px)
    assert "Paused" in driver.texts() and not driver.runner.scene.source


@pytest.mark.parametrize("back", ["back", "backspace"])
def test_a_remote_can_pause_go_on_and_finish_and_an_arrow_starts_nothing(back):
    driver = Driver(Circles(), stage=Stage("tv", 1920, 1080))
    driver.press(500, key=back)
    for key in ("left", "up", "down", "right"):
        driver.press(700, key=key)
        assert "Paused" in driver.texts()
    driver.press(300, key="enter")
    assert driver.runner.scene.target
    for key in (back, "left", "enter", "enter"):
        driver.press(700, key=key)
    assert "Paused" in driver.texts()  # the question's own answer is "Not yet"
    for key in ("left", "enter", "right", "enter"):
        driver.press(700, key=key)
    assert driver.runner.finished


@pytest.mark.parametrize("activity", ["media-centre", "game", "editor"])
def test_a_remote_whose_back_is_backspace_pauses_every_activity(activity):
    driver = Driver(Activity(activity=activity), stage=Stage("tv", 1920, 1080))
    driver.press(500, key="enter")
    driver.press(500, key="backspace")
    assert "Paused" in driver.texts()


def test_backspace_erases_for_somebody_who_writes_at_a_tv():
    driver = Driver(Activity(activity="editor"), stage=Stage("tv", 1920, 1080))
    driver.type("xyz")
    driver.press(200, key="backspace")
    assert "xy" in driver.texts().split()


def test_dots_that_wait_for_the_camera_do_not_claim_a_pause():
    runner = Runner(FIVE_DOTS, STAGE, 1)
    runner.advise(Advice("Waiting for the camera", blocks=True))
    assert "Get ready" in [shape.text for shape in runner.scene.shapes if isinstance(shape, Text)]
    runner.advise(READY)
    assert runner.scene.target


def test_leaving_at_the_preview_asks_nothing():
    runner = Runner(BUILT_IN["explicit"], STAGE, 1)
    runner.shown(runner.scene_id, 0)
    runner.press(Press("click", 1, card_buttons(STAGE)[1].centre))
    assert runner.finished


def test_a_slow_link_shortens_only_the_wait_between_targets():
    driver = Driver(Circles(targets=2))
    driver.runner.lag_ns = 100 * MS
    driver.wait(0)
    assert driver.runner.expires_ns == driver.now_ns + 2000 * MS
    driver.press(1500)
    driver.wait(0)
    assert driver.runner.expires_ns == driver.now_ns + driver.runner.scene.duration_ns - 100 * MS


def test_the_pause_button_gives_way_to_a_target():
    driver, hidden = Driver(Circles(targets=200, head_prompt_every=0)), 0
    while point := driver.next_target():
        hidden += pause_button(STAGE, driver.runner.scene) is None
        driver.press(1500, point_px=point)
        assert "Paused" not in driver.texts()
    assert 0 < hidden < 10


def test_an_activity_lasts_its_minutes_without_its_pauses():
    driver, seconds = Driver(Activity(minutes=0.5), Holds()), 0
    while driver.runner.position.step == 0:
        driver.press(1000, text="a")
        seconds += 1
        if seconds == 10:
            driver.press(key="escape")
            driver.press(300_000)
    assert seconds == 30


def test_a_protocol_goes_on_from_a_position():
    whole = Driver(Circles(targets=3))
    whole.press(1500)
    assert Driver(Circles(targets=3), start=Position(0, 1)).next_target() == whole.next_target()
    assert Driver(Circles(targets=3), start=Position(0, 3)).runner.completed


def test_the_papers_protocol():
    first, activity, last = BUILT_IN["paper"].step
    assert (first.targets, activity.minutes, last.targets) == (200, 10, 100)
    assert math.isclose(BUILT_IN["validation"].step[0].hold_s, 1)


def trials(count=3, **keys):
    loaded = tuple(Stimulus(name=f"{n}", lines=(f"text {n}",), size_px=(1200, 100)) for n in range(count))
    return Trials(stimuli="any", loaded=loaded, **keys)


@pytest.mark.parametrize(
    ("keys", "ends_by_press", "ends_by_time"),
    [({}, True, False), ({"seconds": 2}, False, True), ({"seconds": 2, "until_press": True}, True, True)],
)
def test_a_trial_follows_its_cross_and_ends_by_a_press_or_its_time(keys, ends_by_press, ends_by_time):
    for act, ends in ((lambda d: d.press(500), ends_by_press), (lambda d: d.wait(2001), ends_by_time)):
        driver = Driver(trials(**keys))
        driver.press(500)
        assert not driver.runner.scene.trial
        driver.wait(501)
        assert "text 0" in driver.texts()
        act(driver)
        assert driver.runner.position.done == ends


def test_a_double_tap_ends_one_trial():
    driver = Driver(trials(cross_s=0))
    driver.press(150)  # the second half of the tap on Start
    driver.press(1000)
    driver.press(200)
    assert "text 1" in driver.texts()
    driver.press(400)
    assert "text 2" in driver.texts()


def test_shuffled_trials_go_on_in_the_same_order():
    def order(**options):
        driver, numbers = Driver(trials(8, shuffle=True, cross_s=0), **options), []
        while driver.runner.scene.trial:
            numbers.append(driver.runner.scene.trial.number)
            driver.press(600)
        return numbers

    assert sorted(order()) == list(range(8)) != order() and order(start=Position(0, 3)) == order()[3:]


@pytest.mark.parametrize(("errors_deg", "circles"), [([1], 0), ([9, 1], 2), ([None, 9], 2)])
def test_a_check_shows_its_result_and_calibrates_again_past_its_threshold(errors_deg, circles):
    driver, kinds, texts = Driver(Validation(dots=3, circles=2)), Counter(), ""
    while not driver.runner.completed:
        scene, texts = driver.runner.scene, texts + driver.texts()
        kinds[scene.target and scene.target.kind] += 1
        if scene.question:
            driver.runner.answer(Verdict(errors_deg[kinds["check"] // 3 - 1], 1))
        elif scene.target and scene.target.kind == "circle":
            driver.press(1500)
        else:
            driver.wait(scene.duration_ns // MS + 1)
    assert (kinds["check"], kinds["circle"]) == (3 * len(errors_deg), circles)
    assert f"Tracking error: 1.0 cm or {errors_deg[-1]}.0°" in " ".join(texts.split())
    assert ("Nothing is broken" in texts) == (errors_deg[-1] > 4)


@pytest.mark.parametrize(("source", "has_progress"), [("viewing", False), ("explicit", True)])
def test_no_line_of_progress_draws_the_eyes_while_viewing(source, has_progress):
    signs = recording_signs(STAGE, Scene((), source=source), 0.5)
    assert any(sign.y > STAGE.height / 2 for sign in signs) == has_progress
