"""The peer and the judges of support vector machines with the default RBF kernel. With no classes, a machine is an SVR.

A result has a row for each training row, with its column of dual_coef_ or zeros, and then a row of the first intercept.
"""

from concurrent.futures import ThreadPoolExecutor
from itertools import combinations
from typing import Any

import numpy as np

EPSILON = 0.1
JUDGED = 300  # rows, of the optimality conditions


def fit(X: Any, y: Any, classes: int, C: float, _: str) -> Any:
    from sklearn.svm import SVC, SVR  # which the judges do not need

    model = SVC(C=C).fit(X, y % classes) if classes else SVR(C=C).fit(X, y)
    result = np.zeros((len(X) + 1, len(model.dual_coef_)))
    result[model.support_], result[-1] = model.dual_coef_.T, model.intercept_[0]
    return result


def kernel_sums(queries: Any, references: Any, weights: Any, gamma: float) -> Any:
    norms = np.square(queries).sum(axis=1)[:, None]

    def part(start: int) -> Any:
        rows = references[start : start + 256]
        return np.exp(gamma * (queries @ (2 * rows).T - norms - np.square(rows).sum(axis=1))) @ weights[start : start + 256]

    with ThreadPoolExecutor() as cores:
        return sum(cores.map(part, range(0, len(references), 256)))


def judge(X: Any, y: Any, result: Any, classes: int, C: float, measure: str) -> Any:
    X, coef = X.astype(np.float64), result[:-1]
    gamma = 1 / (X.shape[1] * X.var())
    if measure == "violation":  # of two classes
        rows = np.linspace(0, len(X) - 1, JUDGED).astype(int)
        margins = (2 * (y[rows] % 2) - 1) * (kernel_sums(X[rows], X, coef[:, 0], gamma) + result[-1, 0]) - 1
        alphas = np.abs(coef[rows, 0])
        return max(np.max(-margins[alphas < C], initial=0), np.max(margins[alphas > 0], initial=0))

    def quadratic(weights: Any) -> Any:
        support = np.flatnonzero(weights)
        return np.sum(weights[support] * kernel_sums(X[support], X[support], weights[support], gamma)) / 2

    if not classes:
        return (quadratic(coef[:, 0]) - y @ coef[:, 0] + EPSILON * np.abs(coef).sum()) / (C * len(X))
    present, codes = np.unique(y % classes, return_inverse=True)
    pairs = combinations(range(len(present)), 2)
    return (sum(quadratic(coef[:, b - 1] * (codes == a) + coef[:, a] * (codes == b)) for a, b in pairs) - np.abs(coef).sum()) / (
        C * len(X)
    )
