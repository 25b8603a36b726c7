"""Means and paired tests. People are the independent units, so each gives one value."""

import numpy as np
import pandas as pd
from scipy import stats

from gazekit.runs.scores import ERRORS, test_sessions

CONDITIONS = ["samples", "source_samples", "source_device", "trained_on", "tested_on"]


def conditions_of(results: pd.DataFrame) -> list[str]:
    return [column for column in CONDITIONS if column in results]


def pooled_folds(results: pd.DataFrame) -> pd.DataFrame:
    """One row for each method, condition, participant and device, where several folds tested parts of it."""
    keys = ["method", *conditions_of(results), "participant", "device"]
    sums = results.assign(**{name: results[name] * results["test_samples"] for name in ERRORS})
    folds = sums.groupby(keys, sort=False)
    sums = (
        folds[["test_samples", *ERRORS]].sum(min_count=1).assign(test_session=folds["test_session"].agg(test_sessions))
    )
    return sums.assign(**{name: sums[name] / sums["test_samples"] for name in ERRORS}).reset_index()


def by_person(results: pd.DataFrame) -> pd.DataFrame:
    """The mean over a participant's devices."""
    keys = ["method", *conditions_of(results), "participant"]
    return results.groupby(keys, sort=False)["error_deg"].mean().reset_index()


def summary(results: pd.DataFrame) -> pd.DataFrame:
    people = by_person(results).groupby([*conditions_of(results), "method"], sort=False)["error_deg"]
    found = people.agg(error_deg="mean", sd_deg="std", participants="size")
    sessions = results.groupby([*conditions_of(results), "method"], sort=False)["test_session"].agg(test_sessions)
    return found.assign(test_session=sessions).reset_index().sort_values(conditions_of(results), kind="stable")


def paired_tests(results: pd.DataFrame) -> pd.DataFrame:
    """In each condition, the first method against each other one. The p values are two-sided and uncorrected."""
    conditions, people, rows = conditions_of(results), by_person(results), []
    first, *others = results["method"].unique()
    for condition, of_condition in people.groupby(conditions) if conditions else [((), people)]:
        errors = of_condition.pivot(index="participant", columns="method", values="error_deg")
        for other in (method for method in others if {first, method} <= set(errors)):
            ours, theirs = errors[[first, other]].dropna().to_numpy().T
            testable = len(ours) > 1 and np.ptp(ours - theirs) > 0
            p_values = [test(ours, theirs).pvalue if testable else np.nan for test in (stats.ttest_rel, stats.wilcoxon)]
            rows.append([*condition, first, other, len(ours), 100 * (1 - ours.mean() / theirs.mean()), *p_values])
    columns = [*conditions, "method", "against", "participants", "improvement_percent", "paired_t_p", "wilcoxon_p"]
    return pd.DataFrame(rows, columns=columns)
