"""Writes testdata/imported/LIBRARY-VERSION.tgz: small models as the installed XGBoost or LightGBM saves them, with its answers.

Usage: python3 testdata/generate/imported.py xgboost|lightgbm [ROUNDS]

It runs with XGBoost from 1.0 and LightGBM from 2.3, on Python from 3.7. The rows are synthetic.
"""

from __future__ import annotations

import gzip
import importlib
import io
import json
import sys
import tarfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

ROWS = 400
ROUNDS = int(sys.argv[2]) if len(sys.argv) > 2 else 2
CODES = 3  # the column of X that holds codes
rng = np.random.RandomState(0)

X = np.column_stack(
    [
        rng.normal(size=ROWS).round(2),
        np.where(rng.uniform(size=ROWS) < 0.2, np.nan, rng.normal(size=ROWS).round(2)),
        rng.randint(-1, 2, ROWS) * rng.uniform(0.5, 1, ROWS).round(1),
        rng.choice([0, 1, 2, 3, 4, 33, 70], ROWS),
    ]
)
VALUE = X[:, 0] + np.where(np.isnan(X[:, 1]), 1.5, X[:, 1]) + 1.5 * np.sign(X[:, 2]) + 3 * np.isin(X[:, CODES], [0, 3, 70])
POSITIVE = np.exp(VALUE / 3)
FRACTION = 1 / (1 + np.exp(1 - VALUE))
BINARY = (VALUE > 2.5).astype(int)
CLASSES = np.digitize(VALUE, [0.5, 3])
SEVERAL = np.column_stack([VALUE, 5 - X[:, 0]])

FRAME = pd.DataFrame(
    {
        "body mass": X[:, 0],
        "home town": pd.Categorical(rng.choice([" Oslo", "Lima", "NA", "La Paz", "=Rome"], ROWS)),
        "member": rng.uniform(size=ROWS) < 0.5,
        "floor": pd.Categorical(rng.choice([10, 2, 300], ROWS)),
        "size": pd.Categorical(rng.choice(["S", "M", "L", "XL"], ROWS), categories=["S", "M", "L", "XL"], ordered=True),
    }
)
FRAME.loc[::9, "home town"] = np.nan
FRAME_VALUE = (
    FRAME["body mass"]
    + 3 * FRAME["home town"].isin([" Oslo", "NA"])
    - 3 * FRAME["home town"].isna()
    + 2 * FRAME["member"]
    + 2 * (FRAME["floor"] == 10)
    + FRAME["size"].cat.codes
).to_numpy()
ACCENTED = FRAME.assign(**{"home town": FRAME["home town"].cat.rename_categories({"Lima": "Zürich", "La Paz": "東京"})})


def probes(boundaries: Iterable[tuple[int, list[float]]], odd_codes: bool) -> Any:
    """Returns ordinary rows, and copies of them with a column at each of some values where a split's answer changes."""
    cells = [(col, v) for col in range(X.shape[1]) for v in (np.nan, 0.0)]
    cells += [(col, v) for col, values in boundaries for v in values]
    if odd_codes:
        cells += 2 * [(CODES, v) for v in (-1, -0.5, -1e-60, 0.5, 2.999999999, 3.5, 5, 32, 69.999999999, 71, 96, 2**24, 1e10)]
    rows = X[rng.randint(0, 8 * ROUNDS, 6 + len(cells))]
    for row, (col, v) in zip(rows[6:], cells):  # noqa: B905, since Python 3.7 has no strict
        row[col] = v
    return rows


def with_neighbours(v: float) -> list[float]:
    return [np.nextafter(v, -np.inf), v, np.nextafter(v, np.inf)]


def plain(values: Any) -> Any:
    """Returns an array as lists, with null for NaN, and float32 in its shortest digits."""
    values = np.asarray(values)
    if values.ndim > 1:
        return [plain(row) for row in values]
    return [None if np.isnan(v) else float(str(v)) for v in values]


def table_of(frame: pd.DataFrame) -> tuple[pd.DataFrame, list[dict[str, Any]]]:
    """Returns some rows as the library is given them, and as records in which one has categories that it never saw."""
    frame = frame.iloc[:40].copy()
    records = json.loads(frame.to_json(orient="records"))
    for row in range(1, 9):
        name, unseen = [("home town", "Kyiv"), ("floor", 7), ("size", "XXL")][row % 3]
        if frame[name].dtype == "category":
            frame.loc[row, name], records[row][name] = np.nan, unseen
    return frame, records


class Archive:
    """Holds NAME.case, in JSON, and beside it the files NAME.* that should each give what it says."""

    def __init__(self, library: str, version: str) -> None:
        self.path = Path(__file__).parent.parent / "imported" / f"{library}-{version}.tgz"
        self.files: dict[str, bytes] = {}

    def add(self, name: str, files: dict[str, bytes], **case: Any) -> None:
        for extension, content in {**files, "case": json.dumps(case).encode()}.items():
            self.files[f"{name}.{extension}"] = content

    def save(self) -> None:
        with gzip.GzipFile(self.path, "wb", mtime=0) as packed, tarfile.open(fileobj=packed, mode="w") as tar:
            for name in sorted(self.files, key=lambda name: name.split(".")[::-1]):  # like files together compress best
                entry = tarfile.TarInfo(name)
                entry.size = len(self.files[name])
                tar.addfile(entry, io.BytesIO(self.files[name]))


if __name__ == "__main__":
    importlib.import_module("imported_" + sys.argv[1]).cases().save()
