"""What the generators of cases on tables share. internal/testing/reference/tables.go reads what they write."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

type Fields = dict[str, Any]


def mixed(seed: int, rows: int, gaps: float = 0.2) -> pd.DataFrame:
    """Returns a table of numbers and categories. A share of each column's cells, gaps, is missing."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "height": random.normal(170, 10, rows).round(1),
            "income": random.lognormal(10, 1, rows).round(),
            "children": random.integers(0, 4, rows).astype(float),
            "city": random.choice(["Oslo", "Lima", "Accra", "Ürümqi"], rows, p=[0.4, 0.3, 0.2, 0.1]),
            "plan": random.choice(["paid", "free"], rows),
        }
    )
    return frame.mask(random.random(frame.shape) < gaps)


def cells(value: Any) -> Any:
    """Returns a value as JSON holds it: null where it is missing, and a time as seconds since 1970."""
    if isinstance(value, list | tuple | np.ndarray | pd.Series):
        return [cells(element) for element in value]
    if pd.isna(value):
        return None
    if isinstance(value, str):
        return value
    number = value.timestamp() if isinstance(value, pd.Timestamp) else float(value)
    return int(number) if number.is_integer() else number


def columns(frame: pd.DataFrame) -> list[Fields]:
    def kind(column: pd.Series) -> str:
        if any(isinstance(cell, str) for cell in column):
            return "category"
        return {"b": "boolean", "M": "time"}.get(column.dtype.kind, "number")

    return [{"name": name, "kind": kind(column), "values": cells(column)} for name, column in frame.items()]


def case(
    name: str,
    transformer: Any,
    params: Fields,
    train: pd.DataFrame,
    test: pd.DataFrame,
    y: Any = None,
    weights: Any = None,
    attributes: Sequence[str] = (),
    error: bool = False,
) -> Fields:
    """Runs a transformer. params is what the Go test is told of its settings, and a y of integers is labels."""
    found: Fields = {"name": name, "estimator": type(transformer).__name__, "params": params}
    found |= {"X": columns(train), "X_test": columns(test)}
    options = {}
    if y is not None:
        found["labels" if np.asarray(y).dtype.kind == "i" else "targets"] = cells(y)
    if weights is not None:
        options["sample_weight"], found["sample_weight"] = weights, cells(weights)
    try:
        results = {"fit_transform": transformer.fit_transform(train, y, **options), "transform": transformer.transform(test)}
    except ValueError:
        if error:
            return found | {"error": True}
        raise
    assert not error, f"scikit-learn accepts {name}"
    for key, result in results.items():
        dense = result.toarray() if hasattr(result, "toarray") else np.asarray(result)
        found[key] = columns(pd.DataFrame(dense, columns=transformer.get_feature_names_out()))
    return found | {"attributes": {key: cells(getattr(transformer, key + "_")) for key in attributes}}


def write(file: str, cases: Sequence[Fields]) -> None:
    lines = ",\n".join(json.dumps(c, ensure_ascii=False, allow_nan=False, separators=(",", ":")) for c in cases)
    (Path(__file__).parent.parent / "cases" / file).write_text(f"[\n{lines}\n]\n", encoding="utf-8")
