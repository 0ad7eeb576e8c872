"""Naive Bayes, kernel methods and neighbours."""

from typing import Any

import numpy as np
import pytest
from scipy import sparse
from sklearn import naive_bayes as nb
from sklearn.kernel_approximation import Nystroem
from sklearn.kernel_ridge import KernelRidge
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor, NearestNeighbors
from sklearn.svm import SVC, SVR

import gpuaccel
from crossing import Go, assert_same, dataset

BAYES = [
    (nb.MultinomialNB, {"alpha": 0.3, "fit_prior": False}),
    (nb.MultinomialNB, {"alpha": np.linspace(0.1, 2, 64).tolist(), "class_prior": [0.2] * 10}),
    (nb.ComplementNB, {"norm": True}),
    (nb.BernoulliNB, {"binarize": 7.0}),
    (nb.GaussianNB, {"var_smoothing": 1e-2, "priors": [0.1] * 10}),
]


@pytest.mark.parametrize(("cls", "params"), BAYES)
def test_naive_bayes(go: Go, cls: Any, params: dict[str, Any]) -> None:
    X, y = dataset("digits")
    go.from_python(cls(**params), X[:300], y[:300])
    go.from_go(cls.__name__, X[:300], y[:300], **params)


KERNELS = [
    {},
    {"kernel": "linear"},
    {"kernel": "poly", "degree": 2, "coef0": 0.5, "gamma": 0.1},
    {"kernel": "sigmoid", "gamma": 0.01},
]


@pytest.mark.parametrize("params", KERNELS, ids=str)
@pytest.mark.parametrize(
    ("cls", "data"), [(SVC, "wine_std"), (SVC, "breast_cancer_std"), (SVR, "diabetes_std"), (KernelRidge, "diabetes_std")]
)
def test_kernel(go: Go, cls: Any, data: str, params: dict[str, Any]) -> None:
    go.from_python(cls(**params), *dataset(data))
    go.from_go(cls.__name__, *dataset(data), **params)


@pytest.mark.parametrize(
    ("cls", "data"), [(SVC, "wine_std"), (SVC, "breast_cancer_std"), (SVR, "diabetes_std"), (KernelRidge, "diabetes_std")]
)
def test_kernel_of_sparse_rows(go: Go, cls: Any, data: str) -> None:
    X, y = dataset(data)
    go.from_python(cls(), sparse.csr_matrix(X.clip(0)), y)
    go.from_go(cls.__name__, sparse.csr_matrix(X.clip(0)), y)


@pytest.mark.parametrize(
    "params", [{"decision_function_shape": "ovo", "gamma": "auto"}, {"break_ties": True, "class_weight": "balanced"}]
)
def test_svc_of_ten_classes(go: Go, params: dict[str, Any]) -> None:
    X, y = dataset("digits")
    go.from_python(SVC(**params), X[:300] / 16, y[:300])
    go.from_go("SVC", X[:300] / 16, y[:300], **params)


@pytest.mark.parametrize("data", ["wine_std", "breast_cancer_std"])
def test_svc_probabilities(go: Go, data: str) -> None:
    X, y = dataset(data)
    go.from_python(SVC(probability=True, random_state=0), X, y)
    go.from_python(SVC(probability=True, random_state=0), sparse.csr_matrix(X), y)
    with pytest.warns(UserWarning, match="predict_proba may differ"):
        model = go.fit("SVC", X, y, probability=True)
    assert_same(go.compare(model, X, skip="predict_proba")["PredictProba"], model.predict_proba(X), 0.01)


def test_svr_without_support_vectors(go: Go) -> None:
    go.from_python(SVR(epsilon=1000), *dataset("diabetes_std"))


@pytest.mark.parametrize("params", [{}, {"kernel": "poly", "degree": 2, "gamma": 0.2}], ids=str)
def test_nystroem(go: Go, params: dict[str, Any]) -> None:
    go.from_python(Nystroem(n_components=20, **params), dataset("wine_std")[0])
    go.from_go("Nystroem", dataset("wine_std")[0], n_components=20, **params)


@pytest.mark.parametrize(
    "params", [{}, {"metric": "manhattan", "weights": "distance"}, {"metric": "cosine", "n_neighbors": 3}], ids=str
)
def test_neighbors(go: Go, params: dict[str, Any]) -> None:
    X, y = dataset("breast_cancer_std")
    for cls, target in (KNeighborsClassifier, np.array(["bad", "good"])[y]), (KNeighborsRegressor, X[:, 0]):
        go.from_python(cls(**params), X[:, 1:], target)
        go.from_go(cls.__name__, X[:, 1:], target, **params)


def test_nearest_neighbors(go: Go) -> None:
    X, _ = dataset("wine_std")
    model = NearestNeighbors(n_neighbors=3, p=1).fit(X)
    gpuaccel.save(model, go.path)
    np.save(go.folder / "queries.npy", X + 0.1)
    go.run("gpuaccel", "kneighbors", go.path, "queries.npy", "--out", "found.csv")
    distances, indices = model.kneighbors(X + 0.1)
    assert_same(
        np.loadtxt(go.folder / "found.csv", delimiter=",", skiprows=1)[:, 1:],
        np.column_stack([indices.ravel(), distances.ravel()]),
    )
    assert_same(go.fit("NearestNeighbors", X, n_neighbors=3, metric="manhattan").kneighbors(X + 0.1)[1], indices)
