import logging
import struct

import numpy as np
import PIL.Image
import pytest
from PIL import ImageCms, PngImagePlugin

from gazekit.errors import GazekitError
from gazekit.protocols.scene import Box
from gazekit.protocols.stimulus import Stimulus
from gazekit.recording.areas import read_areas
from gazekit.recording.importing.merge import merge_study
from gazekit.recording.stimuli import protocol_for
from gazekit.recording.study import Study
from gazekit.video.images import read_image


@pytest.fixture
def load(tmp_path):
    PIL.Image.new("RGB", (400, 200), "red").save(tmp_path / "cat.png")

    def run(trials="image\ncat.png\n", areas=None, stimuli="trials.csv", encoding="utf-8"):
        (tmp_path / "trials.csv").write_text(trials, encoding)
        if areas:
            (tmp_path / "areas.csv").write_text(areas)
        (tmp_path / "p.toml").write_text(f'[[step]]\nkind = "trials"\nstimuli = "{stimuli}"\nbackground = "#00ff00"\n')
        return protocol_for(Study(tmp_path / "study"), tmp_path / "p.toml").step[0].loaded

    return run


def test_a_table_as_a_spreadsheet_saves_it_gives_the_same_trials(load):
    clean = load('image,text,seconds,condition\ncat.png,,1.5,a\n,"Café, then\nhome",,b\n')
    saved = 'My list;;;\r\nImage;Text;Seconds;Condition\r\n.\\cat.png;;1,5;a\r\n;;;\r\n;"Café, then\nhome";;b\r\n'
    assert load(saved, encoding="utf-8-sig") == load(saved, encoding="utf-16") == clean
    assert [(each.name, each.seconds, each.lines) for each in clean] == [
        ("cat.png", 1.5, ()),
        ("Café, then home", None, ("Café, then", "home")),
    ]


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"stimuli": "elsewhere"}, r"p\.toml.*elsewhere are missing"),
        ({"trials": "image\ncat.png\ndog.png\n"}, r"trials\.csv, line 3.*dog\.png is missing"),
        ({"trials": "image,secnds\ncat.png,2\n"}, r"trials\.csv, line 1.*Did you mean 'seconds'"),
        ({"trials": "picture\ncat.png\n"}, "no column image or text"),
        ({"trials": "image,text\ncat.png,both\n"}, "line 2.*either"),
        ({"trials": "image,seconds\ncat.png,5000\n"}, "line 2.*seconds"),
        ({"trials": "text\n" + "word " * 200}, "line 2.*12 lines"),
        ({"trials": "text,name\none,a\ntwo,a\n"}, "two different stimuli named a"),
        (
            {"areas": "stimulus,area,x,y,width,height\ncat,a,0,0,9,9\ncat,b,390,0,20,9\n"},
            r"areas\.csv, line 3.*400×200",
        ),
        ({"areas": "stimulus,area,x,y,width,height\ncta.png,a,0,0,9,9\n"}, r"line 2.*Did you mean 'cat\.png'"),
        ({"areas": "stimulus,area,x,y,width,height\ncat,a,0.1,0.1,0.5,0.5\n"}, "fractions"),
        ({"areas": "stimulus,area,x,y,width,height\ncat,a,50,50,-9,9\n"}, "no width"),
        ({"areas": "stimulus,area,points\ncat,a,1 2 3\n"}, "line 2.*points such as"),
        (
            {"areas": "stimulus,area,x,y,width,height\ncat,a,0,0,50,100\ncat,b,50,0,50,100\n"},
            "cat.png seem to be in percent",
        ),
        (
            {"areas": "stimulus;area;points\ncat;a;150,25 20,75 300,25 20,75 200,25 150,75\n"},
            "150,25 may be one number or",
        ),
        ({"areas": "stimulus;area;points\ncat;a;1.100 20 300 20 200 150\n"}, "1.100 may be a fraction"),
        ({"trials": 'image,seconds\ncat.png,0.500\ncat.png,"1,200"\n'}, "line 3: 1,200 may be a fraction"),
        ({"trials": "image;seconds\ncat.png;1.200\n"}, "line 2: 1.200 may be a fraction"),
        ({"trials": "text\nŁódź\n", "encoding": "cp1250"}, "line 2: the file is not UTF-8.*Save it as UTF-8"),
        ({"trials": "text\nCafé\n", "encoding": "cp1252"}, "line 2: the file is not UTF-8"),
        ({"areas": "stimulus,area,radius\ncat,a,1\n"}, "Unknown column 'radius'"),
    ],
)
def test_a_fault_is_named_with_its_file_and_row_and_nothing_is_kept(load, tmp_path, files, words):
    with pytest.raises(GazekitError, match=words):
        load(**files)
    assert not (tmp_path / "study").exists()


def test_pictures_are_kept_upright_and_opaque_and_go_with_a_merged_study(load, tmp_path):
    PIL.Image.new("RGBA", (30, 20), (255, 0, 0, 0)).save(tmp_path / "2 clear.png")
    (exif := PIL.Image.Exif())[0x0112] = 6
    PIL.Image.new("RGB", (30, 20)).save(tmp_path / "10 turned.jpg", exif=exif)
    clear, turned, cat = load(stimuli=".", areas="stimulus,area,points\n10 turned,a,(0 0) (20 0) (10 30)\n")
    merge_study(other := Study(tmp_path / "other"), Study(tmp_path / "study"))
    assert np.all(read_image(other.stimuli / clear.file) == (0, 255, 0))
    assert turned.size_px == read_image(other.stimuli / turned.file).shape[1::-1] == (20, 30) and turned.areas
    assert (other.stimuli / cat.file).read_bytes() == (tmp_path / "cat.png").read_bytes()


@pytest.mark.parametrize("name", ["moving.gif", "moving.png", "pages.tif", "film.MP4", "drawing.svg", "word.wav"])
def test_what_no_trial_can_show_is_refused_by_name(load, tmp_path, name):
    frames = [PIL.Image.new("RGB", (9, 9), colour) for colour in ("red", "blue")]
    if name.startswith(("moving", "pages")):
        frames[0].save(tmp_path / name, save_all=True, append_images=frames[1:])
    else:
        (tmp_path / name).touch()
    with pytest.raises(GazekitError, match=f"{name} .*still picture"):
        load(stimuli=".")


def test_a_folder_says_what_it_has_and_its_notes_are_no_trials(load, tmp_path, caplog):
    PIL.Image.new("RGB", (9, 9)).save(tmp_path / "still.gif")
    for name in ("README.txt", "Licence (CC).txt", "question.txt", "draft.psd"):
        (tmp_path / name).write_text("Which?")
    with caplog.at_level(logging.INFO, "gazekit"):
        assert [each.name for each in load(stimuli=".")] == ["cat.png", "question.txt", "still.gif"]
    assert "3 trials: 2 pictures and 1 text (question.txt)" in caplog.text
    assert "Not shown: draft.psd, Licence (CC).txt, README.txt" in caplog.text


def area_names(stimuli):
    return {each.name: [area.name for area in each.areas] for each in stimuli}


def test_areas_name_a_stimulus_by_its_name_or_its_file_and_lists_share_them(load, tmp_path):
    for folder, colour in (("a", "red"), ("b", "blue")):
        (tmp_path / folder).mkdir()
        PIL.Image.new("RGB", (400, 200), colour).save(tmp_path / folder / "1.png")
    (tmp_path / "other.csv").write_text("image,text,name\nb/1.png,,theirs\n,Some words,sentence\n")
    rows = {"cat.png": "by file", "S0": "by name", "a/1.png": "of a", "b\\1.png": "of b", "sentence": "words"}
    areas = "stimulus,area,x,y,width,height\n" + "".join(f"{k},{v},0,0,200,90\n" for k, v in rows.items())
    mine = load("image,name\ncat.png,s0\ncat.png,again\na/1.png,\n", areas)
    assert area_names(mine) == {"s0": ["by file", "by name"], "again": ["by file"], "1.png": ["of a"]}
    trials = (tmp_path / "trials.csv").read_text()
    assert area_names(load(trials, stimuli="other.csv")) == {"theirs": ["of b"], "sentence": ["words"]}


@pytest.mark.parametrize(
    ("delimiter", "points", "first"),
    [
        (";", "150,5 20,5 300,5 20,5 200,5 150,5", (150.5, 20.5)),
        (";", "150,25 20 300 20 200 150,75", (150.25, 20)),
        (";", "(150,5; 20,5) (300,5; 20,5) (200,5; 150,5)", (150.5, 20.5)),
        (";", "150,20 300,20 200,150", (150, 20)),
        (",", "150.5,20.5 300,20 200,150", (150.5, 20.5)),
        (",", "150,20,300,20,200,150", (150, 20)),
        (",", "(150, 20), (300, 20), (200, 150)", (150, 20)),
    ],
)
def test_a_triangle_has_three_corners_however_they_are_written(load, delimiter, points, first):
    ((area,),) = (
        each.areas for each in load(areas='stimulus,area,points\ncat,a,"{}"'.replace(",", delimiter).format(points))
    )
    assert len(area.corners_px) == 3 and area.corners_px[0] == first


def test_one_picture_has_the_areas_of_each_of_its_steps(tmp_path):
    for folder in ("first", "second"):
        (tmp_path / folder).mkdir()
        PIL.Image.new("RGB", (400, 200)).save(tmp_path / folder / "cat.png")
        (tmp_path / folder / "areas.csv").write_text(f"stimulus,area,x,y,width,height\ncat,{folder},0,0,200,200")
    (tmp_path / "p.toml").write_text("".join(f'[[step]]\nkind="trials"\nstimuli="{f}"\n' for f in ("first", "second")))
    steps = protocol_for(Study(tmp_path / "study"), tmp_path / "p.toml").step
    assert [area_names(step.loaded) for step in steps] == [{"cat.png": ["first"]}, {"cat.png": ["second"]}]


def shown_rgb(load, tmp_path, name):
    (stimulus,) = load(f"image\n{name}\n")
    return read_image(tmp_path / "study/stimuli" / stimulus.file)[0, :, ::-1]


@pytest.mark.parametrize("name", ["tagged.png", "tagged.jpg", "tagged.tif"])
def test_a_colour_profile_is_obeyed(load, tmp_path, name):
    """In this profile the first channel is blue, and the third is red."""
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"____").replace(b"bXYZ", b"rXYZ").replace(b"____", b"bXYZ")
    PIL.Image.new("RGB", (16, 16), (200, 90, 30)).save(tmp_path / name, icc_profile=swapped, quality=100)
    assert shown_rgb(load, tmp_path, name)[0] == pytest.approx([30, 90, 200], abs=3)


def test_a_png_with_linear_levels_is_shown_as_a_browser_would(load, tmp_path):
    (chunks := PngImagePlugin.PngInfo()).add(b"gAMA", struct.pack(">I", 100_000))
    PIL.Image.new("L", (4, 4), 56).save(tmp_path / "linear.png", pnginfo=chunks)
    assert shown_rgb(load, tmp_path, "linear.png")[0].tolist() == [128] * 3


@pytest.mark.parametrize(
    ("dtype", "white"), [("<u2", 65535), (">u2", 65535), ("i4", 65535), ("i4", 255), ("f4", 1), ("f4", 255)]
)
def test_a_deep_tiff_keeps_its_greys(load, tmp_path, dtype, white):
    PIL.Image.fromarray((np.array([[0, 0.2, 1]]) * white).astype(dtype)).save(tmp_path / "deep.tif")
    assert shown_rgb(load, tmp_path, "deep.tif")[:, 0].tolist() == [0, 51, 255]


@pytest.mark.parametrize(
    ("dtype", "levels"), [("u2", [0, 4095]), ("f4", [-1, 1]), ("f4", [0, 3.5]), ("i4", [0, 10**6])]
)
def test_a_tiff_whose_white_is_unknown_is_refused(load, tmp_path, dtype, levels):
    PIL.Image.fromarray(np.array([levels], dtype)).save(tmp_path / "deep.tif")
    with pytest.raises(GazekitError, match=r"deep\.tif has levels from .* 8-bit PNG"):
        load("image\ndeep.tif\n")
    assert not (tmp_path / "study").exists()


@pytest.mark.parametrize("text", ["שלום עולם", "مرحبا", "你好", "안녕", "नमस्ते", "สวัสดี"])
def test_a_script_that_a_window_cannot_draw_is_refused_before_anybody_is_asked(load, tmp_path, gazekit, text):
    (stimulus,) = load(f"text\n{text}\n")
    assert stimulus.texts(Box(0, 0, 9, 9), "#000000")[0].right_to_left == (text in "שלום עולם مرحبا")
    options = "--protocol", tmp_path / "p.toml", "--device", "laptop", "--study", tmp_path / "study"
    assert f"can't draw the letter {text[0]}" in gazekit("collect", *options, code=1).stderr


def test_a_thai_vowel_sign_stays_with_its_letter(load):
    (stimulus,) = load("text\nก" + "สวั" * 40)
    assert "".join(stimulus.lines) == "ก" + "สวั" * 40 and not any(line.startswith("ั") for line in stimulus.lines)


@pytest.mark.parametrize("image", ["a/1.png", None], ids=["format 3", "format 2"])
def test_areas_for_recorded_stimuli_tell_two_folders_apart(tmp_path, image):
    (tmp_path / "lists.csv").write_text("image,name\na/1.png,mine\nb/1.png,theirs\n")
    (tmp_path / "areas.csv").write_text("stimulus,area,x,y,width,height\na/1.png,a,0,0,200,9\nb/1.png,b,0,0,200,9")
    recorded = Stimulus(name="mine", file="0" * 24 + ".png", image=image, size_px=(400, 200))
    assert [area.name for area in read_areas(tmp_path / "areas.csv", [recorded])["mine"]] == ["a"]
