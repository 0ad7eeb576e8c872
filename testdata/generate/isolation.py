"""Writes testdata/cases/isolation_forest.json from scikit-learn. Run it from the repository's root.

Random draws differ between the libraries, so each forest has enough trees for its scores to be near their expectations.
"""

import json
from typing import Any

import numpy as np
from sklearn.ensemble import IsolationForest

TREES, STEP = 2000, 6
CASES: dict[str, tuple[str, dict[str, Any]]] = {
    "defaults": ("breast_cancer", {}),
    "every_row": ("wine", {"contamination": 0.1}),
    "fractions": ("wine", {"max_samples": 0.2, "max_features": 0.3, "contamination": 0.5}),
    "bootstrap": ("wine", {"bootstrap": True}),
    "ties_and_constants": ("digits", {"max_samples": 40, "max_features": 9, "contamination": 0.03}),
}


def case(name: str, dataset: str, params: dict[str, Any]) -> dict[str, Any]:
    file, params = f"{dataset}_X.npy", {"n_estimators": TREES, **params}
    x = np.load(f"testdata/data/{file}")
    model = IsolationForest(random_state=0, **params).fit(x)
    expected = {"score_samples": model.score_samples(x[:240:STEP]).round(4).tolist(), "offset": round(model.offset_, 4)}
    rule = {"compare": "close", "atol": 0.02}
    return {
        "name": name,
        "estimator": "IsolationForest",
        "kind": "value",
        "data": {"X": {"file": file}, "X_test": {"file": file, "rows": [0, 240, STEP]}},
        "params": params,
        "expected": expected | {"mean_score": round(model.score_samples(x).mean(), 4), "max_samples": model.max_samples_},
        "tolerance": {
            "score_samples": rule,
            "offset": rule | {"atol": 0.008},
            "mean_score": rule | {"atol": 0.004},
            "max_samples": {"compare": "exact"},
        },
    }


with open("testdata/cases/isolation_forest.json", "w") as out:
    lines = [json.dumps(case(name, *rest), separators=(",", ":")) for name, rest in CASES.items()]
    out.write("[\n" + ",\n".join(lines) + "\n]\n")
