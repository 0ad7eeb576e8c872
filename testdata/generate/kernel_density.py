"""Writes testdata/cases/kernel_density.json from scikit-learn. Run it from the repository's root.

scikit-learn's tree loses the tails to cancellation, so each case has one leaf, which sums every row. Its cosine kernel does not
integrate to 1 in an even number of columns, so those cases have an odd number.
"""

import json
from typing import Any

import numpy as np
from sklearn.neighbors import KernelDensity

KERNELS = ["gaussian", "exponential", "tophat", "epanechnikov", "linear", "cosine"]
CASES: dict[str, tuple[str, int, bool, dict[str, Any]]] = {
    "defaults": ("iris", 4, False, {}),
    "scott": ("wine_std", 13, False, {"bandwidth": "scott"}),
    "silverman": ("wine_std", 13, True, {"bandwidth": "silverman"}),
    "mixed_units": ("breast_cancer", 30, False, {"bandwidth": 3.0}),
    "many_columns": ("digits", 64, False, {"bandwidth": 8.0}),
    "exact_edges": ("digits", 63, False, {"bandwidth": 45.0, "kernel": "tophat"}),
    "one_column": ("breast_cancer", 1, True, {"bandwidth": 0.05}),
    **{k: ("wine_std", 5, i % 2 == 0, {"bandwidth": 2.9, "kernel": k}) for i, k in enumerate(KERNELS)},
    **{
        f"{k}_manhattan": ("wine_std", 3, i % 2 == 1, {"bandwidth": 2.9, "kernel": k, "metric": "manhattan"})
        for i, k in enumerate(KERNELS)
    },
}


def case(name: str, dataset: str, cols: int, weighted: bool, params: dict[str, Any]) -> dict[str, Any]:
    file = f"{dataset}_X.npy"
    x = np.load(f"testdata/data/{file}")[:, :cols].astype(np.float64)
    train, test = [0, len(x), 2], [1, len(x), 2 * (len(x) // 24)]
    weights = np.arange(len(x[::2])) % 4 + 0.5 if weighted else None
    model = KernelDensity(leaf_size=len(x), breadth_first=False, **params).fit(x[::2], sample_weight=weights)
    scores = model.score_samples(x[slice(*test)])
    assert np.isfinite(scores).all(), name
    expected = {"score_samples": scores.tolist(), "score": scores.sum(), "bandwidth": model.bandwidth_}
    return {
        "name": name,
        "estimator": "KernelDensity",
        "kind": "value",
        "data": {key: {"file": file, "rows": rows, "cols": list(range(cols))} for key, rows in [("X", train), ("X_test", test)]},
        "params": params,
        "sample_weight": None if weights is None else weights.tolist(),
        "expected": expected,
        "tolerance": {key: {"compare": "close", "rtol": 1e-10, "atol": 1e-10} for key in expected},
        "tolerance_float32": {key: {"compare": "close", "rtol": 1e-4, "atol": 1e-4} for key in expected},
    }


with open("testdata/cases/kernel_density.json", "w") as out:
    lines = [json.dumps(case(name, *rest), separators=(",", ":")) for name, rest in CASES.items()]
    out.write("[\n" + ",\n".join(lines) + "\n]\n")
