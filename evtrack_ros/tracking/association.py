"""Decides which measurement belongs to which track."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
from scipy.optimize import linear_sum_assignment


def assign(costs: Mapping[tuple[int, int], float]) -> dict[int, int]:
    """Match rows to columns by the Hungarian method, given the cost of each pair inside its gate.

    The result has as many pairs as the gates allow, at the least total cost. Gating first means
    that a hopeless pair cannot displace a good one.
    """
    rows = list({row: None for row, _ in costs})
    columns = list({column: None for _, column in costs})
    if len(rows) == len(columns) == len(costs):  # no pair has a rival
        return dict(costs.keys())
    row_at = {row: at for at, row in enumerate(rows)}
    column_at = {column: at for at, column in enumerate(columns)}
    matrix = np.full((len(rows), len(columns)), 1 + 2 * sum(map(abs, costs.values())))
    for (row, column), cost in costs.items():
        matrix[row_at[row], column_at[column]] = cost
    solved = zip(*(side.tolist() for side in linear_sum_assignment(matrix)), strict=True)
    return {rows[i]: columns[j] for i, j in solved if (rows[i], columns[j]) in costs}
