"""Writes testdata/cases/kernel_ridge.json from scikit-learn. Run it from the repository's root."""

import json
import warnings
from typing import Any

import numpy as np
from sklearn.kernel_approximation import Nystroem
from sklearn.kernel_ridge import KernelRidge

warnings.filterwarnings("ignore", "Singular matrix")
X, Y = np.load("testdata/data/diabetes_std_X.npy").astype(float), np.load("testdata/data/diabetes_y.npy").astype(float)
TEST = {"file": "diabetes_std_X.npy", "rows": [300, 310]}


def case(name: str, estimator: str, rows: int, params: dict[str, Any], expected: dict[str, Any]) -> dict[str, Any]:
    def rules(share: float) -> dict[str, Any]:
        return {key: {"compare": "close", "rtol": 0, "atol": float(f"{share * abs(v).max():.1e}")} for key, v in expected.items()}

    return {
        "name": name,
        "estimator": estimator,
        "kind": "value",
        "data": {
            "X": {"file": "diabetes_std_X.npy", "rows": [0, rows]},
            "y": {"file": "diabetes_y.npy", "rows": [0, rows]},
            "X_test": TEST,
        },
        "params": params,
        "expected": {key: [float(f"{x:.12g}") for x in v.ravel()] for key, v in expected.items()},
        "tolerance": rules(1e-9),
        "tolerance_float32": rules(1e-4),
    }


def ridge(name: str, rows: int = 70, weighted: bool = False, **params: Any) -> dict[str, Any]:
    weights = np.arange(rows) % 4 * 1.5 if weighted else None
    model = KernelRidge(**params).fit(X[:rows], Y[:rows], weights)
    found = case(name, "KernelRidge", rows, params, {"dual_coef": model.dual_coef_, "predict": model.predict(X[300:310])})
    return found if weights is None else found | {"sample_weight": weights.tolist()}


def nystroem(name: str, **params: Any) -> dict[str, Any]:
    """Every row is a component, and the features are put in the rows' order, so the seed does not matter."""
    model = Nystroem(**params, n_components=9, random_state=0).fit(X[:9])
    return case(name, "Nystroem", 9, params, {"transform": model.transform(X[300:310])[:, np.argsort(model.component_indices_)]})


CASES = [
    ridge("linear"),
    ridge("rbf", kernel="rbf"),
    ridge("rbf weighted", weighted=True, kernel="rbf", gamma=0.03, alpha=0.1),
    ridge("rbf interpolating", kernel="rbf", gamma=0.5, alpha=0),
    ridge("poly", kernel="poly"),
    ridge("poly of settings", weighted=True, kernel="poly", degree=2, gamma=0.4, coef0=0, alpha=5),
    ridge("sigmoid", kernel="sigmoid", gamma=0.01),
    ridge("sigmoid indefinite", weighted=True, kernel="sigmoid", gamma=0.5, alpha=0.3),
    nystroem("nystroem rbf"),
    nystroem("nystroem poly", kernel="poly", degree=2),
    nystroem("nystroem linear", kernel="linear"),
    nystroem("nystroem sigmoid indefinite", kernel="sigmoid", gamma=0.5),
]

with open("testdata/cases/kernel_ridge.json", "w") as out:
    out.write("[\n" + ",\n".join(json.dumps(c, separators=(",", ":")) for c in CASES) + "\n]\n")
