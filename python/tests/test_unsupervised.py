"""Decompositions, clusters, mixtures and covariances."""

from typing import Any

import numpy as np
import pytest
from scipy import sparse
from sklearn.cluster import KMeans, MiniBatchKMeans
from sklearn.covariance import EmpiricalCovariance, LedoitWolf
from sklearn.decomposition import PCA, IncrementalPCA, TruncatedSVD
from sklearn.mixture import GaussianMixture

import gpuaccel
from crossing import Go, assert_same, dataset

MODELS = [
    (PCA, {}),
    (PCA, {"n_components": 3, "whiten": True}),
    (PCA, {"n_components": 0.9}),
    (IncrementalPCA, {"n_components": 4, "whiten": True, "batch_size": 30}),
    (TruncatedSVD, {"n_components": 3}),
    (KMeans, {"n_clusters": 3, "init": "random", "random_state": 5}),
    (MiniBatchKMeans, {"n_clusters": 4, "batch_size": 32, "max_no_improvement": None}),
    *((GaussianMixture, {"n_components": 3, "covariance_type": kind}) for kind in ("full", "tied", "diag", "spherical")),
]


@pytest.mark.parametrize(("cls", "params"), MODELS)
def test_both_ways(go: Go, cls: Any, params: dict[str, Any]) -> None:
    X, _ = dataset("wine_std")
    for model, answers in go.from_python(cls(**params), X + 3), go.from_go(cls.__name__, X + 3, **params):
        assert model.get_params().items() >= params.items()
        if hasattr(model, "inverse_transform"):
            assert_same(answers["InverseTransform"], model.inverse_transform(model.transform(X + 3)))


@pytest.mark.parametrize("model", [PCA(2, whiten=True), KMeans(3, random_state=0), GaussianMixture(2, random_state=0)], ids=repr)
def test_float32(go: Go, model: Any) -> None:
    go.from_python(model, dataset("wine_std")[0].astype(np.float32), tolerance=1e-4)


@pytest.mark.parametrize("model", [TruncatedSVD(5), KMeans(5, random_state=0)], ids=repr)
def test_sparse_rows(go: Go, model: Any) -> None:
    go.from_python(model, sparse.csr_matrix(dataset("digits")[0][:200]))


@pytest.mark.parametrize("model", [MiniBatchKMeans(3, random_state=0), IncrementalPCA(3)], ids=repr)
def test_batches_go_on_after_loading(go: Go, model: Any) -> None:
    X, _ = dataset("wine_std")
    gpuaccel.save(model.partial_fit(X[:100]), go.path)
    go.compare(model, X)
    assert_same(gpuaccel.load(go.path).partial_fit(X[100:]).transform(X), model.partial_fit(X[100:]).transform(X))


@pytest.mark.parametrize("cls", [EmpiricalCovariance, LedoitWolf])
def test_covariance(go: Go, cls: Any) -> None:
    go.from_python(cls(), dataset("iris")[0])
    go.from_go(cls.__name__, dataset("iris")[0])
