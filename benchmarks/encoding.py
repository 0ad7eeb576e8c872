"""The ColumnTransformer that makes the features of the mixed table that a TableVectorizer does."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.impute import MissingIndicator, SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler, TargetEncoder

from mixed import NUMBERS, START, mixed_frame

CYCLES = {"month": range(1, 13), "weekday": range(7), "hour": range(24)}


def table_and_target(X: Any, cols: int) -> tuple[Any, Any]:
    frame = mixed_frame(X)
    y = frame["score"].to_numpy() + np.sin(frame["product"].cat.codes.to_numpy(float))
    return frame.iloc[:, :cols], (y - y.mean()) / y.std()


def scaled() -> Any:
    return make_pipeline(StandardScaler(), SimpleImputer())


def date_step(name: str, lines: list[str], cycles: list[str]) -> tuple[str, Any, str]:
    def parts(times: Any) -> Any:
        elapsed = (times - START) / pd.Timedelta(seconds=1)
        return np.column_stack([*(getattr(times.dt, part) for part in lines + cycles), elapsed])

    one_hot = OneHotEncoder(categories=[list(CYCLES[part]) for part in cycles], handle_unknown="ignore", sparse_output=False)
    features = ColumnTransformer(
        [
            ("lines", scaled(), [*range(len(lines)), -1]),
            ("cycles", one_hot, slice(len(lines), -1)),
            ("gaps", MissingIndicator(), [-1]),
        ]
    )
    return name, make_pipeline(FunctionTransformer(parts), features), name


def encode(frame: Any, y: Any) -> Any:
    """Encodes every row, and returns Transform of those that are judged."""
    steps: list[tuple[str, Any, Any]] = [
        ("numbers", scaled(), NUMBERS),
        ("gaps", MissingIndicator(), ["income", "weight"]),
        ("few", OneHotEncoder(handle_unknown="ignore", sparse_output=False), ["plan", "region", "job"]),
        ("many", TargetEncoder(), ["product"]),
        ("booleans", "passthrough", ["member"]),
    ]
    if "joined" in frame:
        steps.append(date_step("joined", ["year", "day"], ["month", "weekday"]))
        steps.append(date_step("ordered", ["year", "day", "minute"], ["month", "weekday", "hour"]))
    transformer = ColumnTransformer(steps)
    transformer.fit_transform(frame, y)
    return transformer.transform(frame[:1000])
