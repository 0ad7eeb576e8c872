"""Writes the cases for model selection and for curves in testdata/cases, from scikit-learn. Run it from the repository's root."""

import json
from typing import Any

import numpy as np
import sklearn
from sklearn import metrics, model_selection
from sklearn.calibration import CalibratedClassifierCV
from sklearn.inspection import permutation_importance
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsClassifier

type Array = np.typing.NDArray[Any]
type Fields = dict[str, Any]

AVERAGED = [name + average for name in ("precision", "recall", "f1") for average in ("_macro", "_micro", "_weighted")]
CLASSES = ["accuracy", "balanced_accuracy", *AVERAGED, "neg_log_loss", "neg_brier_score", "average_precision"]
SCORING = {
    "breast_cancer": [*CLASSES, "precision", "recall", "f1", "roc_auc"],
    "wine": [*CLASSES, "roc_auc_ovr", "roc_auc_ovr_weighted"],
    "diabetes": ["r2", "neg_mean_squared_error", "neg_root_mean_squared_error", "neg_mean_absolute_error"],
}
MODELS = {
    "logistic": LogisticRegression(solver="newton-cholesky", tol=1e-13),
    "neighbors": KNeighborsClassifier(),
    "ridge": Ridge(),
}


def case(name: str, estimator: str, data: Fields, params: Fields, expected: Fields, atol: float, weights: Any = None) -> Fields:
    whole = {"name": name, "estimator": estimator, "kind": "value", "data": data, "params": params}
    whole["expected"] = {key: [float(f"{x:.11g}") for x in np.ravel(values)] for key, values in expected.items()}
    whole["tolerance"] = {key: {"compare": "close", "rtol": atol, "atol": atol} for key in expected}
    return whole | ({} if weights is None else {"sample_weight": weights.tolist()})


def inline(**inputs: Array) -> Fields:
    return {name: {"values": values.tolist()} for name, values in inputs.items()}


def sample(dataset: str, weighted: bool) -> tuple[Fields, Array, Array, Array, Any]:
    """Takes two columns of some rows, so that the classes overlap."""
    step = {"wine": 3}.get(dataset, 9)
    data: Fields = {
        "X": {"file": dataset + "_std_X.npy", "rows": [0, 999, step], "cols": [1, 2]},
        "X_test": {"file": dataset + "_std_X.npy", "rows": [1, 999, 7 * step], "cols": [1, 2]},
        "y": {"file": dataset + "_y.npy", "rows": [0, 999, step]},
    }
    X, X_test, y = (np.load("testdata/data/" + source["file"])[slice(*source["rows"])] for source in data.values())
    return data, X[:, 1:3], X_test[:, 1:3], y, (np.arange(len(y)) % 4 * 0.75 if weighted else None)


def cross_validate(dataset: str, model: str, weighted: bool = False) -> Fields:
    data, X, _, y, w = sample(dataset, weighted)
    with sklearn.config_context(enable_metadata_routing=True):
        estimator, params = sklearn.clone(MODELS[model]), {} if w is None else {"sample_weight": w}
        scoring = {name: metrics.get_scorer(name) for name in SCORING[dataset]}
        if dataset == "wine":  # with several classes we rank by probability, as roc_auc_ovr does, and not by raw logits
            scoring["average_precision"] = metrics.make_scorer(metrics.average_precision_score, response_method="predict_proba")
        if w is not None:
            estimator.set_fit_request(sample_weight=True)
            scoring = {name: scorer.set_score_request(sample_weight=True) for name, scorer in scoring.items()}
        scores = model_selection.cross_validate(estimator, X, y, cv=3, scoring=scoring, params=params, error_score="raise")
        expected = {name: scores["test_" + name] for name in scoring}
        expected["predict"] = model_selection.cross_val_predict(estimator, X, y, cv=3, params=params)
        if model != "ridge" and dataset == "wine":
            expected["predict_proba"] = model_selection.cross_val_predict(
                estimator, X, y, cv=3, params=params, method="predict_proba"
            )
    return case(f"{dataset}_{model}", "cross_validate", data, {"model": model, "scoring": list(scoring)}, expected, 1e-7, w)


def calibrated(dataset: str, model: str, method: str, ensemble: bool, weighted: bool = False) -> Fields:
    data, X, X_test, y, w = sample(dataset, weighted)
    fitted = CalibratedClassifierCV(MODELS[model], method=method, ensemble=ensemble, cv=3).fit(X, y, w)
    name = f"{dataset}_{model}_{method}" + "_ensemble" * ensemble
    expected = {"predict_proba": fitted.predict_proba(X_test), "predict": fitted.predict(X_test)}
    params = {"model": model, "method": method, "ensemble": ensemble}
    return case(name, "CalibratedClassifierCV", data, params, expected, 1e-6, w)


def importance() -> Fields:
    """The seeds differ, so only means over many repeats can agree. Their standard error is about 0.004."""
    data, X, _, y, _ = sample("diabetes", False)
    found = permutation_importance(Ridge().fit(X, y), X, y, n_repeats=5000, random_state=0)
    expected = {"mean": found.importances_mean, "std": found.importances_std}
    return case("diabetes_ridge", "permutation_importance", data, {"model": "ridge", "n_repeats": 2000}, expected, 0.012)


def split(splitter: str, params: Fields, rows: int, groups: int = 1, classes: int = 1) -> Fields:
    random = np.random.default_rng(rows)
    group, y = random.integers(groups, size=rows) * 3 - 4, np.minimum(random.geometric(0.5, size=rows), classes)
    sides = np.zeros((params["n_splits"], rows))  # 1 for a training row, and 2 for a test row
    for i, (train, test) in enumerate(getattr(model_selection, splitter)(**params).split(y, y, group if groups > 1 else None)):
        sides[i, train], sides[i, test] = 1, 2
    return case(f"{splitter}_{rows}", splitter, inline(groups=group, y=y), params, {"sides": sides}, 0)


def curves(name: str, rows: int, decimals: int, weighted: bool) -> Fields:
    random = np.random.default_rng(rows)
    y = random.integers(2, size=rows)
    score = (y + random.normal(size=rows)).round(decimals)
    w = random.integers(4, size=rows) * 0.5 if weighted else None
    fpr, tpr, roc_thresholds = metrics.roc_curve(y, score, sample_weight=w)
    precision, recall, thresholds = metrics.precision_recall_curve(y, score, sample_weight=w)
    expected = {
        "fpr": fpr,
        "tpr": tpr,
        "roc_thresholds": roc_thresholds[1:],  # the first is infinite
        "auc": metrics.roc_auc_score(y, score, sample_weight=w),
        "precision": precision,
        "recall": recall,
        "thresholds": thresholds,
        "average_precision": metrics.average_precision_score(y, score, sample_weight=w),
    }
    return case(name, "curves", inline(y_true=y, y_score=score), {}, expected, 1e-10, w)


FILES = {
    "cross_validate": [
        cross_validate("breast_cancer", "logistic", weighted=True),
        cross_validate("breast_cancer", "neighbors"),
        cross_validate("wine", "logistic", weighted=True),
        cross_validate("wine", "neighbors"),
        cross_validate("diabetes", "ridge", weighted=True),
    ],
    "calibration": [
        calibrated("breast_cancer", "logistic", "sigmoid", True, weighted=True),
        calibrated("breast_cancer", "logistic", "isotonic", False),
        calibrated("breast_cancer", "neighbors", "isotonic", True),
        calibrated("wine", "logistic", "isotonic", True, weighted=True),
        calibrated("wine", "logistic", "sigmoid", False, weighted=True),
        calibrated("wine", "neighbors", "sigmoid", True),
    ],
    "permutation_importance": [importance()],
    "splits": [
        split("GroupKFold", {"n_splits": 3}, 30, groups=9),
        split("GroupKFold", {"n_splits": 4}, 41, groups=25),
        split("StratifiedGroupKFold", {"n_splits": 3}, 40, groups=9, classes=2),
        split("StratifiedGroupKFold", {"n_splits": 4}, 61, groups=30, classes=3),
        split("StratifiedGroupKFold", {"n_splits": 2}, 50, groups=12, classes=4),
        split("TimeSeriesSplit", {"n_splits": 5}, 20),
        split("TimeSeriesSplit", {"n_splits": 3, "test_size": 2, "gap": 3, "max_train_size": 6}, 15),
    ],
    "curves": [curves("distinct", 20, 4, False), curves("ties", 40, 0, False), curves("weighted_ties", 30, 1, True)],
}

for stem, cases in FILES.items():
    with open(f"testdata/cases/{stem}.json", "w") as file:
        file.write("[\n" + ",\n".join(json.dumps(c, separators=(",", ":")) for c in cases) + "\n]\n")
