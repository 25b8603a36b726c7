import numpy as np

from gazekit.reports.csv_file import write_csv


def test_text_is_no_formula_and_numbers_stay_numbers(tmp_path):
    rows = [["=1+1", -1.5], ["@é,", np.float32("nan")], ["-x", None], ["a", np.int64(-2)]]
    write_csv(tmp_path / "a.csv", ["name", "value"], rows)
    assert (tmp_path / "a.csv").read_text("utf-8") == "name,value\n'=1+1,-1.5\n\"'@é,\",\n'-x,\na,-2\n"
