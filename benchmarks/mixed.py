"""The workload "mixed" as a table. jobs_tables.go has the same list of columns, and says what their numbers stand for."""

from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

NUMBERS = ["price", "income", "score", "weight", "balance"]
LEVELS = {"plan": 3, "region": 12, "job": 30, "product": 2000}
TIMES = ["joined", "ordered"]
COLUMNS = [*NUMBERS, *LEVELS, "member", *TIMES]
START, MINUTE = np.datetime64("2020-01-01T00:00:00"), np.timedelta64(60, "s")


def mixed_rows(r: Generator, _: slice, n: int) -> NDArray[np.float32]:
    """Skewed and normal numbers, categories of unequal shares, a boolean, a date and a time. Five columns have gaps."""
    numbers = [
        r.lognormal(8, 1, n),
        100 * r.integers(10_000, 150_000, n),
        r.normal(0, 100, n),
        r.normal(7000, 900, n),
        r.normal(0, 1e5, n),
    ]
    codes = [levels * r.random(n) ** 2 for levels in LEVELS.values()]
    X = np.floor(
        np.column_stack([*numbers, *codes, r.random(n) < 0.3, 1440 * r.integers(2000, size=n), r.integers(3_000_000, size=n)])
    )
    for name, share in {"income": 0.1, "weight": 0.02, "region": 0.01, "job": 0.05, "joined": 0.02}.items():
        X[r.random(n) < share, COLUMNS.index(name)] = np.nan
    return X.astype(np.float32)


def mixed_frame(X: Any) -> Any:
    import pandas as pd

    column = dict(zip(COLUMNS, X.astype(np.float64).T, strict=True))
    frame = {name: column[name] / 100 for name in NUMBERS}
    for name, levels in LEVELS.items():
        codes = np.nan_to_num(column[name], nan=-1).astype(int)
        frame[name] = pd.Categorical.from_codes(codes, [f"{name}-{level:04}" for level in range(levels)])
    times = {name: START + pd.to_timedelta(column[name], unit="min") for name in TIMES}
    return pd.DataFrame(frame | {"member": column["member"] == 1} | times)


def read_csv(path: str, rows: int) -> Any:
    """Reads the table with its kinds, and returns the rows that are judged as the workload has them."""
    import pandas as pd

    last = pd.read_csv(path, nrows=rows, dtype=dict.fromkeys(LEVELS, "category"), parse_dates=TIMES, date_format="ISO8601").tail(
        1000
    )
    codes = [last[name].astype(object).str[-4:].astype(float) for name in LEVELS]
    return np.column_stack([100 * last[NUMBERS], *codes, last["member"], (last[TIMES] - START) / MINUTE])
