"""The peers and the judge of covariances, and the peers of learning in batches."""

from typing import Any

import numpy as np

JUDGED = 20_000  # rows


def fit(X: Any, name: str) -> Any:
    from sklearn import covariance  # which the judge does not need

    return getattr(covariance, name)().fit(X)


def location_and_precision(X: Any, name: str) -> Any:
    model = fit(X, name)
    return np.vstack([model.location_, model.precision_])


def in_batches(model: Any, X: Any, rows: int) -> Any:
    for first in range(0, len(X), rows):
        model.partial_fit(X[first : first + rows])
    return model


def negative_log_likelihood(X: Any, result: Any) -> Any:
    rows, precision = X[:JUDGED] - result[0], result[1:]
    squares = np.einsum("ij,ij->", rows @ precision, rows) / len(rows)
    return (squares - np.linalg.slogdet(precision)[1] + len(precision) * np.log(2 * np.pi)) / 2
