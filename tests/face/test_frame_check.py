import contextlib
from collections import Counter

import av
import cv2
import numpy as np
import pytest

from gazekit.face.landmarkers import open_landmarker
from gazekit.face.visibility.eyes import iris_offset
from gazekit.face.visibility.frame_check import FrameChecker
from gazekit.video.decoder import Video

FRAME_NS = 40_000_000


@pytest.fixture(scope="module")
def clips(shared):
    """Each is 3 s of 360×288."""
    paths = (shared / "real/faces").glob("grid_*")
    return {path.stem[5:]: [frame for _, frame in Video(path)] for path in sorted(paths)}


def verdicts(frames, timed=True):
    judge = FrameChecker(open_landmarker())
    return [judge(frame, number * FRAME_NS if timed else None) for number, frame in enumerate(frames)]


def statuses(frames, timed=True):
    return [checked.status for checked in verdicts(frames, timed)]


def held(frame, count):
    rng = np.random.default_rng(0)
    return [(frame + 2 * rng.standard_normal(frame.shape, np.float32)).clip(0, 255).astype("u1") for _ in range(count)]


def test_real_clips_lose_only_their_blinks(clips):
    found = [checked for frames in clips.values() for checked in verdicts(frames)]
    counts = Counter(checked.status for checked in found)
    assert set(counts) == {"ok", "blink"} and 12 <= counts["blink"] <= 24
    assert sum(all(checked.seen) for checked in found) >= counts["ok"] - 2


@pytest.mark.parametrize(("name", "shut"), [("brbk7n", 21), ("bbaf2n", 52), ("lbax4n", 28), ("pwij3p", 49)])
def test_shut_eyes_stay_shut_however_long_and_from_the_first_frame(clips, name, shut):
    opened, closed = clips[name][:10], held(clips[name][shut], 125)
    assert statuses(opened + closed + opened)[10:] == ["blink"] * 125 + ["ok"] * 10
    assert statuses(closed[:10] + opened) == ["blink"] * 10 + ["ok"] * 10
    assert statuses([cv2.resize(closed[0], None, fx=3, fy=3)], timed=False) == ["blink"]


def test_lowered_lids_lower_the_confidence(clips):
    *_, wide, lowered = verdicts([*clips["lrwp9a"][:20], clips["lrwp9a"][38]])
    assert wide.confidence > 0.95 and 0.1 < lowered.confidence < 0.8


def covered(frame, kind, eyes=(0, 1)):
    centres_px = open_landmarker().find(frame).eye_centres_px
    apart_px, (y, x) = np.ptp(centres_px[:, 0]), np.indices(frame.shape[:2])[..., None]
    skin = frame[round(centres_px[0, 1] + 0.55 * apart_px), round(centres_px[0, 0])]
    paint, half_width, half_height = {
        "black": (0, 0.36, 0.24),
        "white": (255, 0.36, 0.24),
        "small and dark": (25, 0.26, 0.13),
        "skin": (skin, 0.36, 0.24),
        "texture": (np.random.default_rng(0).uniform(0, 255, frame.shape), 0.36, 0.24),
        "sunglasses": (0.15 * frame + 5, 0.44, 0.33),
        "fingers": (skin * (0.65 + 0.4 * np.abs(np.sin((y + 0.3 * x) * 11 / apart_px)) ** 0.5), 0.5, 0.4),
        "bar": (10, 1.5, 0.2),
    }[kind]
    for x_px, y_px in centres_px[list(eyes)]:
        inside = np.hypot((x - x_px) / half_width, (y - y_px) / half_height) < apart_px
        frame = np.where(inside, paint, frame).clip(0, 255).astype(np.uint8)
    return frame


COVERS = ["black", "white", "small and dark", "skin", "texture", "sunglasses", "fingers"]


@pytest.mark.parametrize("kind", [*COVERS, "bar"])
def test_covered_eyes_are_never_ok(clips, kind):
    found = []
    for number, frames in enumerate(clips.values()):
        frame = cv2.resize(frames[5], None, fx=1 + number % 3, fy=1 + number % 3)
        hidden = held(covered(frame, kind), 3)
        found += statuses([*hidden, frame, *hidden])
    assert [status == "ok" for status in found] == [0, 0, 0, 1, 0, 0, 0] * len(clips)
    assert Counter(found).most_common(1)[0][0] == "eyes_covered"


@pytest.mark.parametrize("kind", COVERS)
@pytest.mark.parametrize("eye", [0, 1])
def test_with_one_eye_covered_the_other_is_used(clips, kind, eye):
    for frame in (clips["bbaf2n"][5], clips["lrwp9a"][5]):
        both, *_, one = verdicts([frame, *held(covered(frame, kind, [eye]), 3)])
        assert (one.status, one.seen) == ("ok", (eye == 1, eye == 0))
        assert one.confidence <= 0.5 < both.confidence
        assert np.abs(one.face.rigid_px - both.face.rigid_px).max() < 0.05 * both.face.size_px
        assert iris_offset(one.face, one.seen) == pytest.approx(iris_offset(both.face, one.seen), abs=0.05)


@pytest.mark.parametrize("eye", [0, 1])
def test_a_wink_leaves_the_open_eye(clips, eye):
    opened, shut = clips["bbaf2n"][59], clips["bbaf2n"][52]
    middle_px = round(open_landmarker().find(opened).eye_centres_px[:, 0].mean())
    halves = (shut, opened) if eye == 0 else (opened, shut)
    wink = np.hstack([halves[0][:, :middle_px], halves[1][:, middle_px:]])
    assert {(checked.status, checked.seen) for checked in verdicts(held(wink, 8))} == {("ok", (eye == 1, eye == 0))}


def compressed(frames, path, codec, **options):
    with contextlib.closing(av.open(str(path), "w")) as container:
        stream = container.add_stream(codec, 25, options=options)
        stream.codec_context.height, stream.codec_context.width = frames[0].shape[:2]
        for frame in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "bgr24")))
        container.mux(stream.encode())
    return [frame for _, frame in Video(path)]


@pytest.mark.parametrize(
    ("codec", "options"), [(None, {}), ("libx264", {"crf": "28", "g": "15"}), ("mpeg4", {"b": "400000", "g": "10"})]
)
def test_a_frozen_picture_stays_frozen_across_keyframes_until_it_moves(clips, tmp_path, codec, options):
    live = clips["swiz3n"]
    frames = live[:20] + [live[20]] * 140 + live[40:60]
    found = statuses(compressed(frames, tmp_path / "clip.mkv", codec, **options) if codec else frames)
    assert found[:25] + found[160:] == ["ok"] * 45
    assert set(found[55 if codec else 30 : 160]) == {"frozen"}


def test_a_slow_camera_whose_frames_are_repeated_is_not_frozen(clips):
    assert set(statuses([frame for frame in held(clips["swiz3n"][0], 15) for _ in range(4)])) == {"ok"}


def test_without_times_a_picture_may_be_given_again_but_not_for_ever(clips):
    assert statuses([clips["swiz3n"][0]] * 32, timed=False) == ["ok"] * 30 + ["frozen"] * 2


def room(*people, scale=1):
    """Of 1280×720 times `scale`, with a (frame, x_px, y_px, size) for each person."""
    picture = np.full((round(720 * scale), round(1280 * scale), 3), 110, np.uint8)
    for frame, x_px, y_px, size in people:
        placing = scale * np.array([[size, 0, x_px], [0, size, y_px]], float)
        cv2.warpAffine(frame[:, 70:290], placing, picture.shape[1::-1], picture, borderMode=cv2.BORDER_TRANSPARENT)
    return picture


def followed(scenes, timed=True, scale=1):
    """For each scene of a participant's place and a stranger: the x of the face that is `ok`, or the status."""
    judge, reused = FrameChecker(open_landmarker()), room(scale=scale)
    for number, people in enumerate(scenes):
        reused[:] = room(*((frames[number % 18], *place) for frames, *place in people), scale=scale)
        checked = judge(reused, number * FRAME_NS if timed else None)
        if checked.status != "ok":
            yield checked.status
        else:
            x_px = checked.face.centre_px[0] / scale
            yield next(left_px for _, left_px, _, size in people if left_px < x_px < left_px + 220 * size)


@pytest.mark.parametrize(("size", "scale", "timed"), [(0.7, 1, True), (1.3, 0.5, False), (1.9, 1.5, True)])
@pytest.mark.parametrize("stranger", ["lrwp9a", "swiz3n"], ids=["another", "a twin"])
@pytest.mark.parametrize("back_px", [500, 950])
def test_the_participant_leaves_and_comes_back_while_a_later_face_stays(clips, size, scale, timed, stranger, back_px):
    own, other, back = (clips["swiz3n"], 500, 200, 1.3), (clips[stranger], 10, 20, size), back_px
    scenes = [[own]] * 3 + [[own, other]] * 2 + [[other]] * 5 + [[other, (own[0], back, 200, 1.3)]] * 3
    assert list(followed(scenes, timed, scale)) == [500] * 5 + ["several_faces"] * 5 + [back] * 3


def test_of_two_equal_faces_neither_is_taken_and_of_unequal_ones_the_larger(clips):
    own, equal, small = (clips["swiz3n"], 500, 200, 1.3), (clips["lrwp9a"], 10, 20, 1.3), (clips["lrwp9a"], 10, 20, 0.7)
    assert list(followed([[own, equal]] * 3 + [[own]])) == ["several_faces"] * 3 + [500]
    assert list(followed([[own, small], [small], [], [small], [own, small]])) == [
        *(500, "several_faces", "no_face", "several_faces", 500)
    ]


@pytest.mark.parametrize("timed", [True, False])
def test_somebody_who_is_alone_is_followed_wherever_they_sit_and_however_they_look(clips, timed):
    near, far = (clips["swiz3n"], 500, 100, 2), ([frame[:, ::-1] // 2 for frame in clips["lrwp9a"]], 950, 0, 0.9)
    assert list(followed([[near], [far], [far], [], [near]], timed)) == [500, 950, 950, "no_face", 500]


def test_once_another_was_seen_a_stranger_is_not_taken_but_the_participant_is_anywhere(clips):
    own, elsewhere, other = (clips["swiz3n"], 500, 200, 1.3), (clips["swiz3n"], 950, 0, 1), (clips["lrwp9a"], 0, 0, 0.9)
    scenes = [[own, other], [], [other], [], [elsewhere]]
    assert list(followed(scenes)) == [500, "no_face", "several_faces", "no_face", 950]


@pytest.mark.parametrize("places_px", [[500], range(60, 501, 40)], ids=["at once", "step by step"])
def test_a_known_stranger_who_takes_the_seat_is_not_taken(clips, places_px):
    own, other = (clips["swiz3n"], 500, 200, 1.3), (clips["lrwp9a"], 20, 200, 1.3)
    scenes = [[own], *[[own, other]] * 16, *([(other[0], x_px, 200, 1.3)] for x_px in places_px), [own]]
    assert list(followed(scenes)) == [500] * 17 + ["several_faces"] * len(places_px) + [500]
