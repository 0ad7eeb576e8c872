"""Writes testdata/cases/linear_svm.json from scikit-learn, run to a tight tolerance. Run it from the repository's root."""

import json
import warnings
from typing import Any

import numpy as np
from sklearn.svm import LinearSVC, LinearSVR

warnings.simplefilter("error")  # every fit must converge


def case(name: str, data: str, rows: int, weighted: bool = False, **params: Any) -> dict[str, Any]:
    target, regression = data.removesuffix("_std"), data.startswith("diabetes")
    x, y = np.load(f"testdata/data/{data}_X.npy")[:rows].astype(float), np.load(f"testdata/data/{target}_y.npy")[:rows]
    weights = np.arange(rows) % 4 / 2 if weighted else None
    model = (LinearSVR if regression else LinearSVC)(**params, tol=1e-10, max_iter=10_000_000, random_state=0).fit(x, y, weights)
    scores = model.predict(x[::17]) if regression else model.decision_function(x[::17])
    expected = {"coef": model.coef_, "intercept": model.intercept_ + np.zeros(len(np.atleast_2d(model.coef_))), "scores": scores}
    rules: dict[str, Any] = {key: {"compare": "close", "rtol": 1e-5, "atol": 1e-5} for key in expected}
    if not regression:
        expected["predict"], rules["predict"] = model.predict(x[::17]), {"compare": "exact"}
    found = {
        "name": name,
        "estimator": type(model).__name__,
        "kind": "value",
        "data": {
            "X": {"file": f"{data}_X.npy", "rows": [0, rows]},
            "y": {"file": f"{target}_y.npy", "rows": [0, rows]},
            "X_test": {"file": f"{data}_X.npy", "rows": [0, rows, 17]},
        },
        "params": params,
        "expected": {key: np.ravel(v).round(9).tolist() for key, v in expected.items()},
        "tolerance": rules,
        "tolerance_float32": {key: rule | ({"atol": 1e-4} if "atol" in rule else {}) for key, rule in rules.items()},
    }
    return found if weights is None else found | {"sample_weight": weights.tolist()}


CASES = [
    case("binary", "breast_cancer_std", 200),
    case("binary hinge", "breast_cancer_std", 200, loss="hinge"),
    case("binary l1", "breast_cancer_std", 200, penalty="l1", C=0.1),
    case("binary class weights", "breast_cancer_std", 200, weighted=True, class_weight={0: 3, 1: 0.5}, intercept_scaling=10),
    case("wide", "breast_cancer_std", 24, C=0.3),
    case("wide hinge", "breast_cancer_std", 24, loss="hinge", C=0.3),
    case("wide l1", "breast_cancer_std", 24, penalty="l1"),
    case("classes", "iris", 150),
    case("classes hinge", "iris", 150, weighted=True, loss="hinge", class_weight={1: 2}),
    case("classes balanced", "wine_std", 178, weighted=True, class_weight="balanced", C=0.05),
    case("classes l1", "wine_std", 178, penalty="l1", intercept_scaling=3, C=0.2),
    case("classes no intercept", "wine_std", 178, fit_intercept=False, loss="hinge", C=0.1),
    case("absolute errors", "diabetes_std", 200),
    case("tube", "diabetes_std", 200, weighted=True, epsilon=20, C=10, intercept_scaling=5),
    case("squared tube", "diabetes_std", 200, loss="squared_epsilon_insensitive", epsilon=30),
    case("squared no intercept", "diabetes_std", 200, True, loss="squared_epsilon_insensitive", fit_intercept=False, C=0.01),
]

with open("testdata/cases/linear_svm.json", "w") as out:
    out.write("[\n" + ",\n".join(json.dumps(c, separators=(",", ":")) for c in CASES) + "\n]\n")
