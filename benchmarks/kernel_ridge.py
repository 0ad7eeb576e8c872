"""KernelRidge, and Nystroem before Ridge, with the RBF kernel and a gamma of 1. The target is whether y is odd."""

from typing import Any

import numpy as np

from machines import JUDGED, kernel_sums

PREDICTED = 10_000  # rows


def fit(X: Any, y: Any, components: int) -> Any:
    """With no components it is exact, and gives the dual coefficients. Otherwise it predicts the first rows."""
    from sklearn import kernel_approximation, kernel_ridge, linear_model, pipeline  # which the judges do not need

    target = (y.ravel() % 2).astype(X.dtype)
    if not components:
        return kernel_ridge.KernelRidge(kernel="rbf", gamma=1).fit(X, target).dual_coef_
    features = kernel_approximation.Nystroem(gamma=1, n_components=components, random_state=0)
    return pipeline.make_pipeline(features, linear_model.Ridge()).fit(X, target).predict(X[:PREDICTED])


def judge(X: Any, y: Any, result: Any, components: int) -> Any:
    """The mean squared error of predictions, or the greatest residual of the exact system in some rows."""
    target = y.ravel() % 2
    if components:
        return np.square(result[:, 0] - target[: len(result)]).mean()
    X, rows = X.astype(np.float64), np.linspace(0, len(X) - 1, JUDGED).astype(int)
    return np.abs(kernel_sums(X[rows], X, result[:, 0], 1) + result[rows, 0] - target[rows]).max()
