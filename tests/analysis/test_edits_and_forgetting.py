"""What a researcher has added to an export stays, and a participant who is forgotten does not."""

import json
import os
import shutil

import pandas as pd
import pytest

import gazekit as gk
from gazekit.workflows.forget import forget


@pytest.fixture(scope="module")
def exported(viewing, tmp_path_factory):
    """A study with an export of each format inside it, and one elsewhere."""
    folder = tmp_path_factory.mktemp("exported")
    study = gk.Study(shutil.copytree(viewing.study.root, folder / "study"))
    gk.export(study, study.root / "results/tables", jobs=1)
    gk.export(study, study.root / "bids", format="bids", jobs=1)
    return study


@pytest.fixture
def study(exported, tmp_path):
    return gk.Study(shutil.copytree(exported.root, tmp_path / "study"))


def add_column(path, **column):
    pd.read_csv(path, sep="\t").assign(**column).to_csv(path, sep="\t", index=False)


def as_format_2(folder):
    (folder / ".gazekit-export").write_text(
        json.dumps(list(json.loads((folder / ".gazekit-export").read_text())["files"]))
    )
    os.utime(folder / ".gazekit-export", ns=(max(path.stat().st_mtime_ns for path in folder.rglob("*")),) * 2)


@pytest.mark.parametrize("is_of_format_2", [False, True])
def test_exporting_again_keeps_what_authors_write_into_bids(study, is_of_format_2):
    out = study.root / "bids"
    if is_of_format_2:
        as_format_2(out)
    add_column(out / "participants.tsv", age=[31, 45])
    mine = {"README": "Our study", "dataset_description.json": '{"Name": "Ours"}', "participants.json": "{}"}
    for name, text in mine.items():
        (out / name).write_text(text)
    shutil.copytree(study.recordings / "p01", study.recordings / "Zoe 2")  # it would get Zoë's label
    for _ in range(2):
        gk.export(study, out, format="bids", participants=["Zoe 2"], jobs=1)
    assert {name: (out / name).read_text() for name in mine} == mine
    assert sorted((out / "participants.tsv").read_text("utf-8").splitlines()[1:]) == [
        "sub-Zoe2\tZoë 2\t45",
        "sub-Zoe2n2\tZoe 2\tn/a",
        "sub-p01\tp01\t31",
    ]


def test_an_edited_table_is_not_replaced(study):
    (path := study.root / "results/tables/areas.csv").write_text(edited := path.read_text() + "mine\n")
    with pytest.raises(gk.GazekitError, match=r"areas\.csv has been edited"):
        gk.export(study, path.parent, jobs=1)
    assert path.read_text() == edited


@pytest.mark.parametrize("is_of_format_2", [False, True])
def test_forgetting_removes_their_rows_from_exports_in_the_study_and_names_the_others(
    study, gazekit, tmp_path, is_of_format_2
):
    tables, bids, beside = study.root / "results/tables", study.root / "bids", tmp_path / "export"
    for folder in (tables, bids) if is_of_format_2 else ():
        as_format_2(folder)
    shutil.copytree(tables, beside)
    shutil.copytree(tables, study.root / "killed/.gazekit-export-unfinished")
    add_column(bids / "participants.tsv", age=[31, 45])
    before = pd.read_csv(tables / "areas.csv").assign(mine=1)
    before.to_csv(tables / "areas.csv", sep=";", index=False)
    result = gazekit("forget", "p01", "--yes", "--study", study.root)
    for path in study.root.rglob("*"):
        assert "p01" not in path.name and not (
            path.is_file() and path.suffix != ".mp4" and b"p01" in path.read_bytes()
        ), path
    after = pd.read_csv(tables / "areas.csv", sep=";")
    assert after.equals(before.query("participant != 'p01'").reset_index(drop=True)) and len(after)
    assert (bids / "participants.tsv").read_text("utf-8").splitlines()[1:] == ["sub-Zoe2\tZoë 2\t45"]
    assert str(tables) in result.stdout and f"{beside} is outside the study" in result.stderr
    gk.export(study, bids, format="bids", jobs=1)


def test_an_export_elsewhere_is_named_until_it_is_made_again(study, gazekit, tmp_path, caplog):
    out = gk.export(study, tmp_path / "far/away", format="bids", participants=["p01"], jobs=1).folder
    add_column(out / "participants.tsv", age=[31])
    forget(study, "p01")
    assert f"{out} is outside the study" in caplog.text and str(out) in gazekit("status", "--study", study.root).stdout
    gk.export(study, out, format="bids", jobs=1)
    assert "p01" not in (out / "participants.tsv").read_text("utf-8") and not (out / "sub-p01").exists()
    assert str(out) not in gazekit("status", "--study", study.root).stdout
