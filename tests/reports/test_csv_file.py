import numpy as np
import pandas as pd

from gazekit.reports.csv_file import write_csv


def test_text_is_no_formula_and_numbers_stay_numbers(tmp_path):
    rows = [["=1+1", -1.5], ["@é,", np.float32("nan")], ["-x", None], ["a", np.int64(-2)]]
    write_csv(tmp_path / "a.csv", ["name", "value"], rows)
    assert (tmp_path / "a.csv").read_text("utf-8") == "name,value\n'=1+1,-1.5\n\"'@é,\",\n'-x,\na,-2\n"


def test_any_text_stays_in_its_cell(tmp_path):
    write_csv(tmp_path / "a.csv", ["name", "value"], [["a\rb", 1], ["c\r\nd\0", 2], [" \t=1+1", 3]])
    assert pd.read_csv(tmp_path / "a.csv").to_numpy().tolist() == [["a\rb", 1], ["c\r\nd\ufffd", 2], ["' \t=1+1", 3]]
