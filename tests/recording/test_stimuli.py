import numpy as np
import PIL.Image
import pytest

from gazekit.errors import GazekitError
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
    assert load(saved, encoding="cp1252") == clean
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
