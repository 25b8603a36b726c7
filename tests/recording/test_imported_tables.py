import csv

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from gazekit.errors import GazekitError
from gazekit.table_file import read_table
from gazekit.text_file import MAX_TABLE_BYTES, read_text

COLUMNS = ("image", "x_px", "y_px")
CLEAN = "image,x_px,y_px\né a.jpg,10.5,20\nb.jpg,1200,-3.25\n"
SEMICOLONS = "image;x_px;y_px\né a.jpg;10,5;20\nb.jpg;1200;-3,25\n"


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode(),
        CLEAN.encode("utf-8-sig"),
        "Größe\n".encode("cp1252") + CLEAN.encode(),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace("\n", "\r").encode(),
        CLEAN.replace(",", " , ").encode(),
        SEMICOLONS.encode(),
        ("sep=;\nSession 1, by day;;\n;;\n" + SEMICOLONS + ";;\n\n").encode(),
        'Y_PX,note,Image,X px\n20,"one,\ntwo",é a.jpg,"10,5"\n\n-3.25,,b.jpg,1.2e3,\n'.encode(),
    ],
)
def test_every_spelling_gives_the_same_values(tmp_path, content):
    (tmp_path / "labels.csv").write_bytes(content)
    table = read_table(tmp_path / "labels.csv", COLUMNS)
    assert table.cells["image"].tolist() == ["é a.jpg", "b.jpg"]
    assert [table.numbers(axis).tolist() for axis in ("x_px", "y_px")] == [[10.5, 1200], [20, -3.25]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no column image, x_px, y_px"),
        ("image,x,y_px\na,1,2", "no column x_px"),
        ("image,x_px,x_px,y_px\na,1,2,3", "two columns named x_px"),
        ("image,x_px,y_px\na,1,2\n\nb,left,2", "line 4: x_px is 'left', which is not a number"),
        ('image,x_px,y_px,note\na,1,2,\nb,1,2,"blinked\nc,1,2,\n', "line 3: a quotation mark is never closed"),
        ("image,x_px,y_px\na,nan,2", "line 2: x_px is 'nan'"),
        ("image,x_px,y_px\na,inf,2", "line 2: x_px is 'inf'"),
        ("image,x_px,y_px\na", "line 2: x_px is ''"),
        ("image,x_px,y_px\na,10,5,20,5", "line 2: 5 values under 3 columns. If numbers have decimal commas"),
        ("image;x_px;y_px\na;87,5;2\nb;1.204;2", "line 3: 1.204 may be a fraction or have a thousands separator"),
    ],
)
def test_a_fault_is_named_with_its_line(tmp_path, content, message):
    (tmp_path / "labels.csv").write_text(content)
    with pytest.raises(GazekitError, match=f"labels.csv.*{message}"):
        table = read_table(tmp_path / "labels.csv", COLUMNS)
        table.refuse_thousands("x_px", "y_px")
        table.numbers("x_px")


def test_three_decimals_are_fractions_where_other_values_show_it(tmp_path):
    (tmp_path / "labels.csv").write_text("image,x_px,y_px\na,1.204,640.125")
    table = read_table(tmp_path / "labels.csv", COLUMNS)
    table.refuse_thousands("x_px", "y_px")
    assert table.numbers("x_px").tolist() == [1.204]


def test_a_table_past_the_limit_is_refused(tmp_path):
    with (tmp_path / "labels.csv").open("wb") as file:
        file.truncate(MAX_TABLE_BYTES + 1)
    with pytest.raises(GazekitError, match="past the limit for a table, 200 MB"):
        read_table(tmp_path / "labels.csv", COLUMNS)


@given(text=st.text("ab1,. é½\N{MINUS SIGN}™≥猫"), encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
@example(text="a,b\n\N{MINUS SIGN}0.13", encoding="utf-8")
def test_utf_8_and_utf_16_are_read_as_they_are(tmp_path_factory, text, encoding):
    (path := tmp_path_factory.getbasetemp() / "text.txt").write_text(f"x{text}", encoding)
    assert read_text(path) == f"x{text}"


@given(
    rows=st.lists(st.tuples(*[st.text('aé1 ,;"\n\t|').map(lambda cell: f"<{cell}>")] * 3), max_size=4),
    delimiter=st.sampled_from(",;\t"),
)
def test_what_a_csv_writer_wrote_is_read_back(tmp_path_factory, rows, delimiter):
    with (path := tmp_path_factory.getbasetemp() / "table.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=delimiter).writerows([COLUMNS, *rows])
    assert list(zip(*read_table(path, COLUMNS).cells.values(), strict=True)) == rows
