"""One EM step from sums against the paper's dense equations, with 128 features.

python benchmarks/em_step.py
"""

import timeit

import numpy as np
from threadpoolctl import threadpool_limits

from gazekit.training.regression.mixed_effects import MixedModel, Sums, em_step

FEATURES, PEOPLE, NOISE = 128, 2, 0.5
BETWEEN = 0.01 * np.eye(FEATURES)


def from_sums(people: list[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
    """The sums are part of the time, since a round of SGD changes the features."""
    cells = {(f"participant/{number}",): Sums.of(z, y) for number, (z, y) in enumerate(people)}
    return em_step(cells, MixedModel(np.zeros(FEATURES), NOISE, {"participant": BETWEEN}, {})).covariances[
        "participant"
    ]


def dense(people: list[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
    parts = [(z, y, z.T @ np.linalg.inv(z @ BETWEEN @ z.T + NOISE * np.eye(len(z)))) for z, y in people]
    fixed = np.linalg.solve(sum(zv @ z for z, _, zv in parts), sum(zv @ y for _, y, zv in parts))
    effects = [BETWEEN @ zv @ (y - z @ fixed) for z, y, zv in parts]
    spreads = [BETWEEN - BETWEEN @ zv @ z @ BETWEEN for z, _, zv in parts]
    return np.mean([np.outer(u, u) + spread for u, spread in zip(effects, spreads, strict=True)], axis=0)


def seconds(function, people: list, repeat: int) -> float:
    return min(timeit.repeat(lambda: function(people), number=1, repeat=repeat))


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    with threadpool_limits(1):
        for rows in (3_000, 30_000, 300_000):
            people = [(rng.normal(size=(rows, FEATURES)), rng.normal(size=rows)) for _ in range(PEOPLE)]
            ours_s = seconds(from_sums, people, 5)
            print(f"{rows:,} samples a person: {1000 * ours_s:.1f} ms, {1e6 * ours_s / rows / PEOPLE:.2f} µs a sample")
            if rows == 3_000:
                dense_s, apart = seconds(dense, people, 1), np.abs(dense(people) - from_sums(people)).max()
                print(f"  dense: {dense_s:.2f} s, {dense_s / ours_s:.0f} times as long; Σu differs by {apart:.0e}")
