"""A job as the peers and the judges see it."""

from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass
class Problem:
    """The task is a name and then numbers. The arrays are NumPy's, or PyTorch's on the GPU."""

    task: list[Any]
    X: Any
    y: Any
    queries: Any


def load(spec: dict[str, Any]) -> Problem:
    """Maps the files that `problem` in inputs.go names. Rows that are not read cost nothing."""

    def rows(key: str, count: int) -> Any:
        return np.asarray(np.load(spec[key], mmap_mode="r")[:count]) if spec[key] else None

    X = rows("x", spec["rows"]).astype(np.float32, copy=False)
    return Problem(spec["task"], X, rows("y", spec["rows"]), rows("queries", spec["query_rows"]))
