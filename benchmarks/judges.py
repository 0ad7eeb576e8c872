"""Measures of a result's quality, in float64 and with none of the library's arithmetic. Less is better."""

import hashlib
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np

import covariances
import kernel_ridge
import machines
import margins
import mixtures
from kernel_density import density_error
from problem import Problem, factor, is_sparse, load

JUDGED = 300  # rows, where each must be compared with all the others
RECALL_QUERIES = 2000  # which measure a recall of 0.96 with a standard error of about 0.002
CORES = ThreadPoolExecutor(os.cpu_count())


def total(X: Any, part: Callable[[Any, slice], Any], add: Callable[[Any, Any], Any] = np.add) -> Any:
    """Sums part(rows, where they are in X) over blocks of rows, on all cores."""
    block = 16384 if is_sparse(X) else min(4096, max(256, (1 << 20) // X.shape[1]))
    blocks = [slice(start, start + block) for start in range(0, X.shape[0], block)]
    return reduce(add, CORES.map(lambda at: part(X[at].astype(np.float64), at), blocks))


def squared_distances(A: Any, B: Any) -> Any:
    squares = (-2 * A) @ B.T
    squares += np.einsum("ij,ij->i", A, A)[:, None]
    squares += np.einsum("ij,ij->i", B, B)
    return np.maximum(squares, 0, out=squares)


def sum_of_squares(rows: Any) -> Any:
    values = rows.data if is_sparse(rows) else rows
    return np.vdot(values, values)


def spread_out(n: int) -> Any:
    return np.unique(np.linspace(0, n - 1, JUDGED).astype(int))


def mean_squared_distance(X: Any, centres: Any) -> Any:
    """Of all the rows if they are sparse, and otherwise of the last few."""
    if not is_sparse(X):
        X = X[-20_000:]
        return total(X, lambda rows, _: squared_distances(rows, centres).min(1).sum()) / len(X)
    norms, doubled = np.square(centres).sum(1), np.ascontiguousarray(2 * centres.T)
    return total(X, lambda rows, _: sum_of_squares(rows) + (norms - rows @ doubled).min(1).sum()) / X.shape[0]


def product_error(A: Any, found: Any) -> Any:
    expected = A[: len(found)].astype(np.float64) @ factor(A.shape[1], found.shape[1]).astype(np.float64)
    return np.abs(found - expected).max() / np.abs(expected).max()


def missed_neighbours(p: Problem, found: Any) -> Any:
    """1 - recall. Of the rows that are clearly nearer than the farthest one found, those not found were missed."""
    queries, found = p.queries[:JUDGED].astype(np.float64), found[:JUDGED].astype(int)
    squares = np.square(p.X[found] - queries[:, None]).sum(2)
    rounding = 1e-13 * (squares.max(1) + np.square(queries).sum(1))
    radius = (squares.max(1) - rounding)[:, None]
    nearer = total(p.X, lambda rows, _: (squared_distances(queries, rows) < radius).sum(1))
    repeats = (np.diff(np.sort(found), axis=1) == 0).sum(1)
    return np.minimum(nearer - (squares < radius).sum(1) + repeats, found.shape[1]).mean() / found.shape[1]


def kth_squares(X: Any, queries: Any, k: int) -> Any:
    """Each query's squared distance to its k-th neighbour. It is kept beside the scripts, for the other jobs and the peers."""

    def least(squares: Any) -> Any:
        squares.partition(min(k, squares.shape[1]) - 1)
        return squares[:, :k].copy()

    kept = Path(__file__).with_name(f"kth-{k}-{len(X)}-{hashlib.sha256(queries.tobytes() + X[0].tobytes()).hexdigest()}.npy")
    if not kept.exists():
        nearest = total(X, lambda rows, _: least(squared_distances(queries, rows)), lambda a, b: least(np.hstack([a, b])))
        np.save(kept, nearest.max(1))
    return np.load(kept)


def recall(p: Problem, found: Any) -> float:
    """The share of the results that are distinct rows, no farther than the true k-th. So any of several tied rows counts."""
    queries, found = p.queries[:RECALL_QUERIES].astype(np.float64), np.sort(found[:RECALL_QUERIES].astype(int))
    limit = kth_squares(p.X, queries, found.shape[1])
    limit += 1e-12 * (limit + np.square(queries).sum(1))  # for rounding
    near = np.square(p.X[found] - queries[:, None]).sum(2) <= limit[:, None]
    return float(np.mean(near & (np.diff(found, axis=1, prepend=-1) > 0)))


def misjudged_noise(X: Any, labels: Any, eps: float, samples: int) -> Any:
    """The share of rows that are wrongly noise, or wrongly not. A row is noise if no core row is within eps."""

    def within(chosen: Any) -> Any:
        near, A = np.empty((len(chosen), len(X)), bool), X[chosen].astype(np.float64)
        total(X, lambda rows, at: np.less_equal(squared_distances(A, rows), eps * eps, out=near[:, at]).size)
        return near

    judged = spread_out(len(X))
    near = within(judged)
    sparse = near.sum(1) < samples
    others = np.flatnonzero(near[sparse].any(0))
    cores = others[within(others).sum(1) >= samples]
    return np.mean((sparse & ~near[:, cores].any(1)) != (labels[judged] < 0))


def half_squared_error(p: Problem, model: Any) -> Any:
    return total(p.X, lambda rows, at: np.square(rows @ model[:-1] + model[-1] - p.y[at]).sum()) / len(p.X) / 2


def logistic_objective(X: Any, classes: Any, model: Any) -> Any:
    """The mean log loss with scikit-learn's default penalty. With two classes, the first has no coefficients."""
    model = np.vstack([0 * model, model]) if len(model) == 1 else model
    coef, intercept = np.ascontiguousarray(model[:, :-1].T), model[:, -1]

    def cross_entropy(rows: Any, at: slice) -> Any:
        z = rows @ coef
        z += intercept
        z -= z.max(1, keepdims=True)
        own = z[np.arange(len(z)), classes[at]].sum()
        return np.log(np.exp(z, out=z).sum(1)).sum() - own

    return (total(X, cross_entropy) + np.square(coef).sum() / 2) / X.shape[0]


def variance_left(X: Any, components: Any, centred: bool) -> Any:
    # Orthonormalise them first, since components that are slightly too long would seem to explain more variance.
    basis = np.ascontiguousarray(np.linalg.qr(components.T)[0])

    def moments(rows: Any, _: slice) -> Any:
        return np.append(rows.sum(0), sum_of_squares(rows) - np.square(rows @ basis).sum())

    means = total(X, moments) / X.shape[0]
    mean = means[:-1] * centred
    return means[-1] - mean @ mean + np.square(mean @ basis).sum()


def silhouette_error(X: Any, labels: Any, found: Any) -> Any:
    judged, sizes = spread_out(len(X)), np.bincount(labels)
    A, members, own = X[judged].astype(np.float64), np.eye(len(sizes)), (np.arange(len(judged)), labels[judged])
    sums = total(X, lambda rows, at: np.sqrt(squared_distances(A, rows)) @ members[labels[at]])
    a = sums[own] / np.maximum(sizes[own[1]] - 1, 1)
    sums[own] = sums[:, sizes == 0] = np.inf
    b = (sums / np.maximum(sizes, 1)).min(1)
    return np.abs(found[judged] - (sizes[own[1]] > 1) * (b - a) / np.maximum(a, b)).max()


def untrustworthiness(X: Any, layout: Any, k: int) -> Any:
    n = len(X)

    def penalty(rows: Any, at: slice) -> Any:
        near = np.argpartition(squared_distances(layout[at], layout), k)[:, : k + 1]  # with the row itself, whose rank is 0
        squares = squared_distances(rows, X.astype(np.float64))
        ranks = np.array([(squares < limit[:, None]).sum(1) for limit in np.take_along_axis(squares, near, 1).T])
        return np.maximum(ranks - k, 0).sum()

    return 2 * total(X, penalty) / (n * k * (2 * n - 3 * k - 1))


def nearest_rows(X: Any, chosen: Any, k: int) -> Any:
    """The k rows nearest to each chosen one, which is among them."""
    A = X[chosen].astype(np.float64)

    def least(squares: Any, rows: Any) -> Any:
        kept = np.argpartition(squares, min(k, squares.shape[1]) - 1)[:, :k]
        return np.take_along_axis(squares, kept, 1), np.take_along_axis(rows, kept, 1)

    def of_block(rows: Any, at: slice) -> Any:
        return least(squared_distances(A, rows), at.start + np.arange(len(rows))[None])

    return total(X, of_block, lambda a, b: least(*map(np.hstack, zip(a, b, strict=True))))[1]


def normalised_cut(X: Any, labels: Any, k: int) -> Any:
    """The sum, over the clusters, of the share of their rows' edges in the k-NN graph that leave them. It samples each."""
    samples = [np.flatnonzero(labels == label)[:50] for label in np.unique(labels)]
    judged = np.concatenate(samples)
    leaving = (labels[nearest_rows(X, judged, k)] != labels[judged, None]).sum(1) / (k - 1)
    return leaving @ np.concatenate([np.full(len(rows), 1 / len(rows)) for rows in samples])


def adjusted_rand(a: Any, b: Any) -> Any:
    def pairs(labels: Any) -> Any:
        sizes = np.unique(labels, return_counts=True)[1]
        return (sizes * (sizes - 1.0)).sum()

    by_chance = pairs(a) * pairs(b) / (len(a) * (len(a) - 1))
    return (pairs(a * (b.max() + 1) + b) - by_chance) / ((pairs(a) + pairs(b)) / 2 - by_chance)


def roughness(X: Any, layout: Any, k: int) -> Any:
    """The mean squared distance between neighbours in the layout, whose columns are scaled to unit variance."""
    judged, scaled = spread_out(len(X)), layout / layout.std(0)
    return np.square(scaled[nearest_rows(X, judged, k)] - scaled[judged, None]).mean()


def log_loss(classes: Any, probabilities: Any) -> Any:
    return -np.log(np.where(classes == 1, probabilities, 1 - probabilities).clip(1e-15)).mean()


def ranks(values: Any) -> Any:
    """From 0 to 1, with their mean for equal values."""
    _, which, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (counts.cumsum() - counts / 2)[which] / len(values)


def disagreement_on_outliers(X: Any, normality: Any) -> Any:
    """1 - Spearman's correlation with the sum of the logarithms of each column's tail probability, as in Li and others' ECOD."""
    tails = sum(np.log(np.minimum(share, 1 - share)) for share in map(ranks, X.T))
    return 1 - np.corrcoef(ranks(tails), ranks(normality))[0, 1]


def judge(p: Problem, result: Any) -> Any:
    match p.task:
        case ["kmeans", *_]:
            return mean_squared_distance(p.X, result)
        case ["machine", *settings]:
            return machines.judge(p.X, p.y, result, *settings)
        case ["kernel-ridge", components]:
            return kernel_ridge.judge(p.X, p.y, result, components)
        case ["linear-svm", loss, classes]:
            return (total(p.X, margins.summed_loss(p.y, result, loss, classes)) + np.square(result).sum() / 2) / p.X.shape[0]
        case ["mixture", *_]:
            return mixtures.negative_log_likelihood(p.X, result)
        case ["product", _, transposed]:
            return product_error(p.X[:, : len(result)].T.tocsr() if transposed else p.X, result)
        case ["knn", _]:
            return missed_neighbours(p, result)
        case ["index", *_]:
            return 1 - recall(p, result)
        case ["dbscan", eps, samples]:
            return misjudged_noise(p.X, result[:, 0], eps, samples)
        case ["hdbscan", *_]:
            return np.mean(result < 0)
        case ["linkage", _]:
            return np.mean(result)
        case ["umap" | "tsne", _]:
            return untrustworthiness(p.X[:5000], result[:5000], 15)
        case ["spectral", *_]:
            return normalised_cut(p.X, result[:, 0], 10) if p.y is None else 1 - adjusted_rand(p.y, result[:, 0])
        case ["spectral-embedding"]:
            return roughness(p.X, result, 10)
        case ["lasso", alpha]:
            return half_squared_error(p, result[0]) + alpha * np.abs(result[0, :-1]).sum()
        case ["ridge", alpha]:
            return half_squared_error(p, result[0]) + alpha * np.square(result[0, :-1]).sum() / len(p.X) / 2
        case ["least-squares" | "cross-validated" | "leave-one-out"]:
            return half_squared_error(p, result[0])
        case ["logistic", classes]:
            return logistic_objective(p.X, np.unique(p.y % classes, return_inverse=True)[1], result)
        case ["pca" | "svd" as method, _]:
            return variance_left(p.X, result, centred=method == "pca")
        case ["incremental-pca", *_]:
            return variance_left(p.X, result, centred=True)
        case ["precision", _]:
            return covariances.negative_log_likelihood(p.X, result)
        case ["mahalanobis" | "lof"]:
            return np.abs(result).mean()
        case ["scaler"] | ["scaler-batches", _]:
            return total(p.X, lambda rows, _: np.square(rows - result).sum()) / len(p.X)
        case ["silhouette", clusters]:
            return silhouette_error(p.X, p.y % clusters, result[:, 0])
        case ["kde", kernel, bandwidth]:
            return density_error(p.X, p.queries, kernel, bandwidth, result[:, 0])
        case ["trustworthiness", _]:
            return 1 - result[0, 0]
        case ["boosting", *_]:
            return log_loss(p.held_out_y % 2, result[:, 0])
        case ["predict", *_]:
            return log_loss(p.y[-len(result) :] % 2, result[:, 0])
        case ["forest", _]:
            return np.mean((result[:, 0] > 0.5) != p.held_out_y % 2)
        case ["isolation"]:
            return disagreement_on_outliers(p.X[-len(result) :], result[:, 0])
        case ["encode", _]:
            return np.mean(np.square(result))
        case ["tfidf", _, _]:
            return np.mean(result)
        case ["read-csv", _]:
            return np.mean(~np.isclose(result, p.X[-1000:], rtol=1e-12, atol=0, equal_nan=True))
    raise ValueError(f"no judge for {p.task}")


def loss(spec: dict[str, Any], result_file: str) -> float:
    return float(judge(load(spec), np.load(result_file).astype(np.float64)))
