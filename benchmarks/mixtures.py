"""The peer and the judge of Gaussian mixtures. A result has a row for each component: its weight, its mean and its covariance."""

import warnings
from typing import Any

import numpy as np

JUDGED = 20_000  # rows

warnings.filterwarnings("ignore", "Best performing initialization did not converge")  # the jobs fix the iterations


def fit(X: Any, form: str, components: int, iterations: int, reg_covar: float) -> Any:
    from sklearn.mixture import GaussianMixture  # which the judge does not need

    model = GaussianMixture(components, covariance_type=form, max_iter=iterations, tol=0, reg_covar=reg_covar, random_state=0)
    blocks = model.fit(X).covariances_.reshape(1 if form == "tied" else components, -1)
    covariances = np.broadcast_to(blocks, (components, blocks.shape[1]))
    return np.column_stack([model.weights_, model.means_, covariances])


def negative_log_likelihood(X: Any, result: Any) -> Any:
    rows, cols = X[:JUDGED].astype(np.float64), X.shape[1]
    scores = []
    for weight, mean, covariance in zip(result[:, 0], result[:, 1 : 1 + cols], result[:, 1 + cols :], strict=True):
        lower = np.linalg.cholesky(covariance.reshape(cols, cols) if len(covariance) > cols else np.eye(cols) * covariance)
        squares = np.square((rows - mean) @ np.linalg.inv(lower).T).sum(axis=1)
        scores.append(np.log(weight) - np.log(np.diag(lower)).sum() - (squares + cols * np.log(2 * np.pi)) / 2)
    return -np.logaddexp.reduce(scores).mean()
