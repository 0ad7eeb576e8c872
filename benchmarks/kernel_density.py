"""The peers and the judge of kernel density estimates, with the Gaussian or Epanechnikov kernel."""

import math
from typing import Any

import numpy as np

LEAST = -1e300  # stands for a density of zero


def log_volume(kernel: str, bandwidth: float, rows: int, cols: int) -> float:
    if kernel == "gaussian":
        unit = cols / 2 * math.log(2 * math.pi)
    else:
        unit = cols / 2 * math.log(math.pi) - math.lgamma(cols / 2 + 2)
    return unit + cols * math.log(bandwidth) + math.log(rows)


def density_on_sklearn(X: Any, queries: Any, kernel: str, bandwidth: float) -> Any:
    from sklearn.neighbors import KernelDensity

    return np.maximum(KernelDensity(kernel=kernel, bandwidth=bandwidth).fit(X).score_samples(queries), LEAST)


def density_on_torch(X: Any, queries: Any, kernel: str, bandwidth: float) -> Any:
    import torch

    def log_sums(part: Any) -> Any:
        squares = torch.cdist(part, X).square_().div_(bandwidth**2)
        return squares.mul_(-0.5).logsumexp(1) if kernel == "gaussian" else (1 - squares).clamp_(min=0).sum(1).log()

    return (torch.cat([log_sums(part) for part in queries.split(4096)]).double() - log_volume(kernel, bandwidth, *X.shape)).clamp(
        min=LEAST
    )


def density_error(X: Any, queries: Any, kernel: str, bandwidth: float, found: Any) -> Any:
    """Over a hundred of the queries. One that is wrongly zero, or wrongly not, counts as 1000."""
    X, errors = X.astype(np.float64), []
    for row in np.linspace(0, len(queries) - 1, 100).astype(int):
        differences = X - queries[row]
        squares = np.einsum("ij,ij->i", differences, differences) / bandwidth**2
        with np.errstate(divide="ignore"):
            log_sum = np.logaddexp.reduce(-squares / 2) if kernel == "gaussian" else np.log(np.maximum(1 - squares, 0).sum())
        errors.append(abs(max(log_sum - log_volume(kernel, bandwidth, *X.shape), LEAST) - found[row]))
    return np.minimum(errors, 1000).max()
