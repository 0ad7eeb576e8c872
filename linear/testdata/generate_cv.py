"""Writes testdata/cases/linear_cv.json from scikit-learn. Run it from the repository's root."""

import json
from typing import Any

import numpy as np
from sklearn import linear_model
from sklearn.model_selection import KFold

type Array = np.typing.NDArray[np.float64]
type Fields = dict[str, Any]


def load(source: Fields) -> Array:
    values: Array = np.load("testdata/data/" + source["file"]).astype(float)[slice(*source["rows"])]
    return values[:, source["cols"]] if "cols" in source else values


def ridge_cv(p: Fields, X: Array, y: Array, w: Array) -> tuple[Any, Fields]:
    def fit(alpha: float, rows: Any) -> Any:
        ridge = linear_model.Ridge(alpha, fit_intercept=p.get("fit_intercept", True), solver="svd")
        return ridge.fit(X[rows], y[rows], w[rows])

    errors = np.array(
        [
            [
                np.average((fit(alpha, train).predict(X[test]) - y[test]) ** 2, weights=w[test])
                for train, test in KFold(p["cv"]).split(X)
            ]
            for alpha in p["alphas"]
        ]
    )
    model = linear_model.RidgeCV(scoring="neg_mean_squared_error", **p).fit(X, y, w)
    assert model.alpha_ == p["alphas"][errors.mean(1).argmin()]
    return fit(model.alpha_, slice(None)), {"alpha": model.alpha_, "alphas": p["alphas"], "mse_path": errors}


def leave_one_out(p: Fields, X: Array, y: Array, w: Array) -> tuple[Any, Fields]:
    model = linear_model.RidgeCV(p["alphas"], fit_intercept=p.get("fit_intercept", True), store_cv_results=True).fit(X, y, w)
    errors = model.cv_results_.reshape(len(X), -1, len(p["alphas"])).mean(1).sum(0) / w.sum()  # they are already weighted
    return model, {"alpha": model.alpha_, "alphas": p["alphas"], "mse_path": errors}


def descent_cv(estimator: str, p: Fields, X: Array, y: Array, w: Array) -> tuple[Any, Fields]:
    names = {"l1_ratios": "l1_ratio", "n_alphas": "alphas"}
    model = getattr(linear_model, estimator)(tol=1e-13, max_iter=10**6, **{names.get(k, k): v for k, v in p.items()})
    model.fit(X, y, w)
    found = {
        "alpha": model.alpha_,
        "alphas": np.broadcast_to(model.alphas_, model.mse_path_.shape[:-1]),
        "mse_path": model.mse_path_,
    }
    return model, found | {"l1_ratio": getattr(model, "l1_ratio_", 1.0)}


def case(
    name: str,
    estimator: str,
    params: Fields,
    dataset: str,
    rows: int,
    weighted: bool = False,
    cols: list[int] | None = None,
    targets: list[int] | None = None,
) -> Fields:
    data: Fields = {
        "X": {"file": dataset + "_X.npy", "rows": [0, rows, 1]},
        "y": {"file": dataset + "_y.npy", "rows": [0, rows, 1]},
    }
    if cols:
        data["X"]["cols"] = cols
    if targets:
        data["y"] = data["X"] | {"cols": targets}
    X, y = load(data["X"]), load(data["y"])
    w: Any = (np.arange(rows) % 4 * 1.5) if weighted else np.ones(rows)
    ridge = leave_one_out if "leave_one_out" in params else ridge_cv
    model, found = ridge(params, X, y, w) if estimator == "RidgeCV" else descent_cv(estimator, params, X, y, w)
    expected: Fields = {k: np.ravel(v) for k, v in (found | {"coef": model.coef_, "intercept": model.intercept_}).items()}
    tolerance = {k: {"compare": "close", "rtol": 1e-7, "atol": 1e-7 * abs(v).max() * (k == "coef")} for k, v in expected.items()}
    expected = {k: [float(f"{x:.11g}") for x in v] for k, v in expected.items()}
    whole = {
        "name": name,
        "estimator": estimator,
        "kind": "value",
        "data": data,
        "params": params,
        "expected": expected,
        "tolerance": tolerance,
    }
    return whole | ({"sample_weight": w.tolist()} if weighted else {})


ALPHAS = [1e-3, 0.3, 30, 1e3, 1e5]
CASES = [
    case("ridge", "RidgeCV", {"alphas": ALPHAS, "cv": 5}, "diabetes", 152),
    case("ridge_weights", "RidgeCV", {"alphas": ALPHAS, "cv": 3, "fit_intercept": False}, "diabetes", 100, True),
    case("ridge_dependent", "RidgeCV", {"alphas": [1e-6, 1e4], "cv": 3}, "diabetes", 100, True, [0, 2, 2, 4, 9]),
    case("ridge_wide", "RidgeCV", {"alphas": ALPHAS, "cv": 4}, "digits", 43, True),
    case("leave_one_out", "RidgeCV", {"alphas": ALPHAS, "leave_one_out": True}, "diabetes", 152),
    case(
        "leave_one_out_no_intercept",
        "RidgeCV",
        {"alphas": ALPHAS, "leave_one_out": True, "fit_intercept": False},
        "diabetes",
        100,
        True,
    ),
    case("leave_one_out_targets", "RidgeCV", {"alphas": ALPHAS, "leave_one_out": True}, "wine", 60, True, [0, 1, 4, 12], [2, 3]),
    case("leave_one_out_wide", "RidgeCV", {"alphas": ALPHAS, "leave_one_out": True}, "digits", 43, True),
    case("lasso", "LassoCV", {"n_alphas": 10}, "diabetes", 152),
    case("lasso_positive", "LassoCV", {"n_alphas": 6, "positive": True, "cv": 3}, "diabetes", 100, True),
    case("lasso_wide", "LassoCV", {"n_alphas": 5, "eps": 0.02, "cv": 3}, "digits", 43, True),
    case("elastic_net", "ElasticNetCV", {"n_alphas": 5, "l1_ratios": [0.1, 0.6, 1], "cv": 3}, "diabetes", 100, True),
    case(
        "elastic_net_wide",
        "ElasticNetCV",
        {"alphas": [0.05, 2, 0.4], "l1_ratios": [0.05, 0.9], "cv": 3, "fit_intercept": False},
        "digits",
        30,
    ),
]

with open("testdata/cases/linear_cv.json", "w") as file:
    file.write("[\n" + ",\n".join(json.dumps(c) for c in CASES) + "\n]\n")
