import re
import shutil

import pytest
from playwright.sync_api import sync_playwright

from gazekit.reports.figures import figure, picture
from gazekit.reports.page import Gallery, Headlines, Notice, Picture, Section, Table, write_page

MARKUP = '"><script>alert(1)</script> $\\frac{$ {{ 6 * 7 }}'


def test_text_stays_text_everywhere_and_nothing_is_loaded(tmp_path):
    with figure(2, 2) as plot:
        plot.subplots().set_title(MARKUP)
        plotted = picture(plot, MARKUP)
    blocks = [MARKUP, Notice(MARKUP), Headlines({MARKUP: MARKUP}), Table([MARKUP], [[MARKUP]], MARKUP), plotted]
    write_page(
        tmp_path / "a.html", MARKUP, [Section(MARKUP, [*blocks, Gallery([Picture(b"", MARKUP)], MARKUP)])], MARKUP
    )
    page = (tmp_path / "a.html").read_text("utf-8")
    assert "<script" not in page
    assert page.count("&lt;script&gt;") == 18
    assert {link[0] if link[0] == "#" else link[:5] for link in re.findall('(?:src|href)="([^"]*)', page)} == {
        "#",
        "data:",
    }


def test_numbers_are_formatted_and_missing_ones_are_dashes(tmp_path):
    table = Table("abcd", [[12345, 0.256, None, float("nan")]], decimals=1)
    write_page(tmp_path / "a.html", "Title", [Section("Numbers", [table])])
    assert re.findall("<td[^>]*>(.*?)</td>", (tmp_path / "a.html").read_text("utf-8")) == ["12,345", "0.3", "–", "–"]


@pytest.mark.parametrize(
    ("width_px", "table"),
    [
        (
            360,
            Table(
                ["Reason", "Meaning", "Events"], [["no_frame_near_the_event", "Unrecognisable", 217]], text_columns=2
            ),
        ),
        (
            1366,
            Table(
                ["Wilcoxon: p, Holm"] * 11,
                [["multi-device:timm/mobilenetv4_conv_small"] * 4 + [0.5] * 7],
                text_columns=4,
            ),
        ),
    ],
)
def test_no_column_is_out_of_sight(tmp_path, width_px, table):
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is missing")
    write_page(tmp_path / "page.html", "Title", [Section("Table", [table])])
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page(
            viewport={"width": width_px, "height": 700}
        )
        page.goto((tmp_path / "page.html").as_uri())
        assert page.locator(".scrolls").evaluate("(box) => box.scrollWidth - box.clientWidth") == 0
