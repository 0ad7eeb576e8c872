"""Writes testdata/cases/svm.json from scikit-learn. Run it from the repository's root."""

import json
import warnings
from typing import Any

import numpy as np
from sklearn import svm

WEIGHTS = np.random.default_rng(0).integers(1, 9, 600) / 3


def source(name: str, rows: list[int]) -> tuple[dict[str, Any], Any]:
    return {"file": f"{name}.npy", "rows": rows}, np.load(f"testdata/data/{name}.npy")[slice(*rows)].astype(float)


def case(name: str, x: str, stop: int, step: int, weighted: bool = False, **params: Any) -> dict[str, Any]:
    """Fits every step-th row, and tests on some of the others."""
    estimator, inputs = name.split()[0], {}
    inputs["X"], X = source(f"{x}_X", [0, stop, step])
    inputs["y"], y = source(f"{x.removesuffix('_std').removesuffix('_pca')}_y", [0, stop, step])
    inputs["X_test"], test = source(f"{x}_X", [1, stop, step * (len(X) // 8)])
    params["tol"] = 1e-8
    found = {"name": name, "estimator": estimator, "kind": "value", "data": inputs, "params": params}
    weights = WEIGHTS[: len(X)] if weighted else None
    if weights is not None:
        found["sample_weight"] = weights.tolist()
    model = getattr(svm, estimator)(**params).fit(X, y.ravel().astype(int) if estimator == "SVC" else y.ravel(), weights)
    exact = {"support": model.support_, "n_support": model.n_support_}
    close = {"intercept": model.intercept_, "gamma": [model._gamma]}
    if model.dual_coef_.size < 200:
        close["dual_coef"] = model.dual_coef_
    if model.kernel == "linear":
        close["coef"] = model.coef_
    if estimator == "SVC":
        exact |= {"classes": model.classes_, "predict": model.predict(test)}
        close |= {"decision_function": model.decision_function(test), "class_weight": model.class_weight_}
    else:
        close["predict"] = model.predict(test)
    # LIBSVM rounds kernel values to float32.
    rules = {key: {"compare": "close", "rtol": 0, "atol": 2e-4 * np.abs(v).max(initial=0)} for key, v in close.items()}
    rules |= {key: {"compare": "exact"} for key in exact}
    if params.get("probability"):
        # The folds are random, so the test gives its model these sigmoids. LIBSVM couples the classes only to 0.005 / classes.
        inputs |= {"probA": {"values": model._probA.tolist()}, "probB": {"values": model._probB.tolist()}}
        close["predict_proba"] = close["own_proba"] = model.predict_proba(test)
        rules["predict_proba"] = {"compare": "close", "rtol": 0, "atol": 5e-3}
        rules["own_proba"] = {"compare": "close", "rtol": 0, "atol": 0.1}
    rules = {key: rule for key, rule in rules.items() if np.size((exact | close)[key])}
    expected = {key: np.asarray(v).tolist() for key, v in (exact | close).items()}
    return found | {"expected": expected, "tolerance": rules, "tolerance_float32": rules}


warnings.simplefilter("ignore", FutureWarning)  # about probability
CASES = [
    case("SVC two classes", "breast_cancer_std", 569, 9),
    case("SVC three classes", "wine_std", 178, 4, C=3, gamma="auto"),
    case("SVC linear", "breast_cancer_std", 569, 9, kernel="linear", C=0.1),
    case("SVC linear pairs", "wine_std", 178, 4, kernel="linear", decision_function_shape="ovo"),
    case("SVC polynomial", "iris", 150, 3, kernel="poly", degree=2, coef0=1, gamma=0.1, shrinking=False),
    case("SVC sigmoid", "breast_cancer_std", 569, 9, kernel="sigmoid", gamma=0.01, coef0=-0.5),
    case("SVC weights", "wine_std", 178, 4, weighted=True, class_weight={0: 0.2, 2: 3}, C=0.3),
    case("SVC balanced", "breast_cancer_std", 569, 9, class_weight="balanced", C=0.5),
    case("SVC no free vectors", "breast_cancer_std", 569, 19, C=0.001),
    case("SVC ten classes", "digits", 140, 2, C=10, break_ties=True),
    case("SVC probabilities", "breast_cancer_std", 569, 4, probability=True, random_state=0),
    case("SVC coupled probabilities", "wine_std", 178, 2, probability=True, random_state=0),
    case("SVR", "diabetes_std", 442, 7, C=100, epsilon=10),
    case("SVR linear", "diabetes_std", 442, 7, kernel="linear", C=3),
    case("SVR polynomial", "diabetes_std", 442, 7, kernel="poly", coef0=1, C=10, epsilon=0),
    case("SVR sigmoid", "diabetes_std", 442, 7, kernel="sigmoid", gamma=0.01, C=30),
    case("SVR weights", "diabetes_std", 442, 7, weighted=True, C=20, gamma=0.05),
    case("SVR no support vectors", "diabetes_std", 442, 7, epsilon=500),
]

with open("testdata/cases/svm.json", "w") as out:
    out.write("[\n" + ",\n".join(json.dumps(c, separators=(",", ":")) for c in CASES) + "\n]\n")
