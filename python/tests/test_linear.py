"""Linear models, linear SVMs, and class labels."""

from typing import Any

import numpy as np
import pytest
from scipy import sparse
from sklearn import linear_model as lm
from sklearn.model_selection import GridSearchCV, ShuffleSplit
from sklearn.svm import LinearSVC, LinearSVR

import gpuaccel
from crossing import Go, assert_same, dataset

REGRESSORS = [
    lm.LinearRegression(),
    lm.LinearRegression(fit_intercept=False, positive=True),
    lm.Ridge(alpha=3, solver="svd"),
    lm.RidgeCV(),
    lm.RidgeCV(alphas=[0.5, 50], cv=3),
    lm.Lasso(alpha=0.2, selection="random", random_state=1),
    lm.LassoCV(cv=ShuffleSplit(1, random_state=0)),
    lm.ElasticNet(l1_ratio=0.3, max_iter=2),
    lm.ElasticNetCV(l1_ratio=[0.2, 0.9], cv=3),
    lm.ElasticNetCV(alphas=[0.1, 1.0]),
    LinearSVR(epsilon=1, C=2, random_state=0),
]


@pytest.mark.parametrize("model", REGRESSORS, ids=repr)
def test_regressor_from_python(go: Go, model: Any) -> None:
    go.from_python(model, *dataset("diabetes"))
    assert type(model).__name__ in go.run("gpuaccel", "inspect", go.path)


@pytest.mark.parametrize(
    "model", [lm.SGDRegressor(), lm.HuberRegressor(), lm.QuantileRegressor(alpha=0), lm.BayesianRidge()], ids=repr
)
def test_relative_of_a_regressor(go: Go, model: Any) -> None:
    go.from_python(model, *dataset("diabetes_std"), loads=False)


@pytest.mark.parametrize("name", "LinearRegression Ridge RidgeCV Lasso LassoCV ElasticNet ElasticNetCV LinearSVR".split())
def test_regressor_from_go(go: Go, name: str) -> None:
    model, _ = go.from_go(name, *dataset("diabetes"))
    assert type(model).__name__ == name


def test_several_targets(go: Go) -> None:
    X, y = dataset("diabetes")
    targets = np.column_stack([y, np.log(y)])
    go.from_python(lm.Ridge(), X, targets)
    go.from_python(lm.Lasso(), X, targets)


CLASSIFIERS = [
    lm.LogisticRegression(),
    lm.LogisticRegression(C=np.inf, class_weight="balanced", fit_intercept=False),
    lm.LogisticRegression(solver="saga", penalty="elasticnet", l1_ratio=0.5, class_weight={1: 3}, random_state=0),
    LinearSVC(C=0.1, class_weight={0: 2}),
    LinearSVC(penalty="l1", intercept_scaling=10),
]


@pytest.mark.parametrize("data", ["wine_std", "breast_cancer_std"])
@pytest.mark.parametrize("model", CLASSIFIERS, ids=repr)
def test_classifier_from_python(go: Go, model: Any, data: str) -> None:
    go.from_python(model, *dataset(data))
    assert gpuaccel.load(go.path).class_weight == model.class_weight


@pytest.mark.parametrize("data", ["wine_std", "breast_cancer_std"])
@pytest.mark.parametrize(
    "model", [lm.LogisticRegressionCV(Cs=2, cv=2), lm.RidgeClassifier(), lm.RidgeClassifierCV(), lm.SGDClassifier()], ids=repr
)
def test_relative_of_a_classifier(go: Go, model: Any, data: str) -> None:
    go.from_python(model, *dataset(data), loads=False)


def test_binary_logistic_relatives(go: Go) -> None:
    for model in lm.SGDClassifier(loss="log_loss"), lm.LogisticRegression(solver="liblinear"):
        go.from_python(model, *dataset("breast_cancer_std"), loads=False)


@pytest.mark.parametrize("data", ["wine", "breast_cancer"])
@pytest.mark.parametrize(
    ("name", "params"), [("LogisticRegression", {}), ("LogisticRegression", {"l1_ratio": 0.5}), ("LinearSVC", {})]
)
def test_classifier_from_go(go: Go, name: str, params: dict[str, Any], data: str) -> None:
    X, y = dataset(data)
    model, _ = go.from_go(name, X, np.array(["ash", "élm", "oak"])[y], class_weight={"élm": 2}, **params)
    assert model.class_weight == {"élm": 2} and set(model.classes_) >= {"ash", "élm"}


LABELS = [
    np.array(["b", "a a", " ç"]),
    np.array(["10", "2", "1"], object),
    np.array([-5, 2**40, 7]),
    np.array([9, 200, 3], np.uint8),
    np.array([True, False, True]),
    np.array([2.0, -1.0, 0.0], np.float32),
]


@pytest.mark.parametrize("labels", LABELS, ids=str)
def test_labels_survive(go: Go, labels: Any) -> None:
    X, y = dataset("iris")
    _, answers = go.from_python(lm.LogisticRegression(), X, labels[y])
    assert labels.dtype.kind in "OUb" or answers["Classes"] == sorted(labels.tolist())


def test_float32_sparse_and_sparsified(go: Go) -> None:
    X, y = dataset("wine_std")
    go.from_python(lm.LogisticRegression(), X.astype(np.float32), y, tolerance=1e-5)
    model, _ = go.from_python(lm.LogisticRegression(), sparse.csr_matrix(X.clip(0)), y)
    gpuaccel.save(model.sparsify(), go.path)
    go.compare(model, X)


def test_a_search_saves_its_best(go: Go) -> None:
    X, y = dataset("wine_std")
    search, _ = go.from_python(GridSearchCV(lm.LogisticRegression(), {"C": [1e-3, 5]}, cv=2), X, y, loads=False)
    assert gpuaccel.load(go.path).C == 5
    assert_same(gpuaccel.load(go.path).predict_proba(X), search.predict_proba(X))
