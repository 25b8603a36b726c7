"""Means and paired tests. People are the independent units, so each gives one value."""

from collections.abc import Collection
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import stats

from gazekit.experiments.trials import COUNTS
from gazekit.geometry.arrays import Floats
from gazekit.runs.scores import test_sessions

CONDITIONS = ["samples", "source_samples", "source_device", "trained_on", "tested_on"]
SAME_DEG = 1e-4
"""Errors that differ by less differ by rounding."""


def conditions_of(results: pd.DataFrame) -> list[str]:
    return [column for column in CONDITIONS if column in results]


def whole_if_possible(values: pd.Series) -> pd.Series:
    return values.astype(int) if values.dtype == float and not (values % 1).any() else values


def levelled(results: pd.DataFrame) -> pd.DataFrame:
    """Some devices have fewer samples than a limit allows. All rows of a limit get their mean, to count as one."""
    others = [column for column in conditions_of(results) if column not in COUNTS]
    for count, limit in COUNTS.items():
        if limit in results:
            keys = [limit, *others]
            means = results.groupby([*keys, "participant"])[count].mean().groupby(keys).mean().rename("mean")
            results = results.assign(**{count: whole_if_possible(results.join(means, on=keys)["mean"])})
    return results


def by_person(results: pd.DataFrame) -> pd.DataFrame:
    """The mean over a participant's devices."""
    keys = ["method", *conditions_of(results), "participant"]
    return results.groupby(keys, sort=False)["error_deg"].mean().reset_index()


def summary(results: pd.DataFrame) -> pd.DataFrame:
    people = by_person(results).groupby([*conditions_of(results), "method"], sort=False)["error_deg"]
    found = people.agg(error_deg="mean", sd_deg="std", participants="size")
    sessions = results.groupby([*conditions_of(results), "method"], sort=False)["test_session"].agg(test_sessions)
    return found.assign(test_session=sessions).reset_index().sort_values(conditions_of(results), kind="stable")


def paired_tests(results: pd.DataFrame, outside: Collection[str] = ()) -> pd.DataFrame:
    """In each condition, the first method against each other one, and one from `outside` against all.

    The p values are two-sided, as they are and with Holm's correction over the whole table.
    """
    conditions, people, methods, rows = conditions_of(results), by_person(results), results["method"].unique(), []
    pairs = [
        (a, b) if b not in outside else (b, a) for a, b in combinations(methods, 2) if a == methods[0] or b in outside
    ]
    for condition, of_condition in people.groupby(conditions) if conditions else [((), people)]:
        errors = of_condition.pivot(index="participant", columns="method", values="error_deg")
        for pair in (list(pair) for pair in pairs if set(pair) <= set(errors)):
            ours, theirs = errors[pair].dropna().to_numpy().T
            testable = len(ours) > 1 and np.ptp(ours - theirs) > SAME_DEG
            p_values = [test(ours, theirs).pvalue if testable else np.nan for test in (stats.ttest_rel, stats.wilcoxon)]
            gain = 100 * (1 - ours.mean() / theirs.mean()) if theirs.mean() > SAME_DEG else np.nan
            rows.append([*condition, *pair, len(ours), gain, *p_values])
    columns = [*conditions, "method", "against", "participants", "improvement_percent", "paired_t_p", "wilcoxon_p"]
    tests = pd.DataFrame(rows, columns=columns)
    return tests.assign(**{f"{name}_holm": holm(tests[name].to_numpy(float)) for name in ("paired_t_p", "wilcoxon_p")})


def holm(p_values: Floats) -> Floats:
    """Holm's step-down correction. A NaN is no test."""
    order, count = np.argsort(p_values), np.isfinite(p_values).sum()
    corrected = np.empty_like(p_values)
    corrected[order] = np.minimum(np.maximum.accumulate(p_values[order] * (count - np.arange(len(order)))), 1)
    return corrected
