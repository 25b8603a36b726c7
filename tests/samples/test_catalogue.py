import pandas as pd
import pytest

from gazekit.errors import GazekitError
from gazekit.evaluation.splits import holdout
from gazekit.runs.settings import TrainSettings
from gazekit.samples.catalogue import as_seen, named, within_limits, without


def rows(*sessions):
    """Each session is (name, samples), and its name may say that it is implicit or a validation."""
    return pd.DataFrame(
        {
            "participant": "p01",
            "device": "tv",
            "session_id": name,
            "sample": sample,
            "source": "implicit" if "implicit" in name else "explicit",
            "validation": "validation" in name,
        }
        for name, count in sessions
        for sample in range(count)
    )


@pytest.mark.parametrize(
    ("sessions", "held"),
    [
        ([("a", 60)], {"a": range(40, 60)}),
        ([("a", 19)], {}),
        ([("a", 60), ("implicit", 99), ("b", 20)], {"b": range(20)}),
        ([("a", 60), ("b", 30), ("c", 1)], {"b": range(30)}),
        ([("a", 1), ("b", 30)], {"b": range(20, 30)}),
        ([("validation", 25), ("a", 60), ("b", 60)], {"validation": range(25)}),
        ([("a", 30), ("validation", 5)], {"validation": range(5)}),
        ([("a", 16), ("b", 16), ("c", 16)], {"c": range(16)}),
        ([("a", 9), ("b", 9), ("c", 5), ("d", 5)], {"c": range(5), "d": range(5)}),
        ([("implicit", 99)], {}),
    ],
)
def test_what_is_held_out(sessions, held):
    assert as_seen(holdout(rows(*sessions))) == {name: list(numbers) for name, numbers in held.items()}


def test_a_limit_takes_the_earliest_of_the_source():
    table = rows(("a", 3), ("implicit", 9))
    assert as_seen(within_limits(table, TrainSettings(limit={"tv": 4}))) == {"a": [0, 1, 2], "implicit": [0]}
    assert as_seen(within_limits(table, TrainSettings(limit={"tv": 2}, source="implicit"))) == {"implicit": [0, 1]}
    assert within_limits(table, TrainSettings(limit={"tv": 0})).empty
    assert as_seen(without(table, {"implicit": list(range(8)), "a": [1]})) == {"a": [0, 2], "implicit": [8]}


def test_names_match_in_any_case_and_an_unknown_one_lists_the_known():
    assert len(named(rows(("a", 3)), ["P01"], ["TV"])) == 3
    with pytest.raises(GazekitError, match=r"Unknown device 'phone'\. Known: tv\."):
        named(rows(("a", 3)), devices=["phone"])
