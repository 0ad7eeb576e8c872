"""The GPU peers. Each returns a tensor, or a linear model's coefficients and intercept.

flashlib16 is FlashLib's inexact mode, which stores the data in 16 bits. FlashLib is used as found on PYTHONPATH, with its
Triton back end. torch is what a user of PyTorch would write.
"""

import importlib.abc
import importlib.machinery
import importlib.util
import sys
from collections.abc import Sequence
from types import ModuleType
from typing import Any
from unittest.mock import MagicMock

import torch

from kernel_density import density_on_torch
from problem import Problem

BLOCK = 5000  # rows whose distances to all the others are held at once


class WithoutCuteDSL(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    """Lets FlashLib import where its optional CuteDSL back end is not installed."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        if name.startswith("flashlib.") and ".cutedsl" in name:
            return importlib.machinery.ModuleSpec(name, self, is_package=True)
        return None

    def create_module(self, spec: importlib.machinery.ModuleSpec) -> ModuleType:
        module = MagicMock(__path__=[], __spec__=spec)
        module.cutedsl_available.return_value = module.blackwell_available.return_value = False
        return module

    def exec_module(self, module: ModuleType) -> None:
        pass


if importlib.util.find_spec("cutlass") is None:
    sys.meta_path.insert(0, WithoutCuteDSL())


def on_flashlib(p: Problem, half: bool) -> Any:
    import flashlib

    X, tol = p.X, 1e-3 if half else None
    match p.task:
        case ["kmeans", clusters, iterations]:
            X = X.half() if half else X
            first = X[:clusters].clone()
            centres = flashlib.flash_kmeans(X, clusters, max_iters=iterations, init_centroids=first, backend="triton")[1]
            return centres.reshape(clusters, -1)
        case ["ridge", alpha]:
            return flashlib.flash_ridge(X, p.y.float(), alpha=float(alpha), tol=tol), 0.0  # it fits no intercept
        case ["logistic", 2]:
            return tuple(flashlib.flash_logistic_regression(X, p.y, tol=tol))
        case ["pca", components]:
            return flashlib.flash_pca(X, components, tol=tol)[1].T
        case ["knn", k]:
            return flashlib.flash_knn(p.queries, X, k, tol=tol, backend="triton")[1]
        case ["dbscan", eps, samples]:
            return flashlib.flash_dbscan(X, float(eps), samples, tol=tol)
        case ["spectral", clusters, 0]:
            # It does not count a row among its own neighbours.
            return flashlib.flash_spectral_clustering(X, clusters, n_neighbors=9, tol=tol)
    raise ValueError(f"FlashLib is not set up for {p.task}")


def softmax_regression(X: Any, y: Any, classes: int) -> tuple[Any, Any]:
    """scikit-learn's default problem and stopping rule, by L-BFGS on TF32 tensor cores."""
    layer = torch.nn.Linear(X.shape[1], classes, device=X.device)
    torch.nn.init.zeros_(layer.weight)
    torch.nn.init.zeros_(layer.bias)
    solver = torch.optim.LBFGS(
        layer.parameters(), max_iter=100, tolerance_grad=1e-4, history_size=10, line_search_fn="strong_wolfe"
    )

    def objective() -> Any:
        solver.zero_grad()
        value = torch.nn.functional.cross_entropy(layer(X), y) + layer.weight.square().sum() / 2 / len(X)
        value.backward()
        return value

    torch.backends.cuda.matmul.allow_tf32 = True
    try:
        solver.step(objective)
    finally:
        torch.backends.cuda.matmul.allow_tf32 = False
    return layer.weight.detach(), layer.bias.detach()


def ridge(X: Any, y: Any, alpha: float) -> tuple[Any, Any]:
    mean = X.mean(0)
    X = X - mean
    gram = X.T @ X
    gram.diagonal().add_(alpha)
    coef = torch.cholesky_solve((X.T @ (y - y.mean()))[:, None], torch.linalg.cholesky(gram))[:, 0]
    return coef, y.mean() - mean @ coef


def silhouettes(X: Any, labels: Any) -> Any:
    members = torch.nn.functional.one_hot(labels).float()
    sizes, own = members.sum(0), labels[:, None]
    sums = torch.cat([torch.cdist(part, X) @ members for part in X.split(BLOCK)])
    a = sums.gather(1, own)[:, 0] / (sizes[labels] - 1)
    b = (sums / sizes).nan_to_num(torch.inf).scatter(1, own, torch.inf).amin(1)
    return torch.where(sizes[labels] > 1, (b - a) / torch.maximum(a, b), 0)


def trustworthiness(X: Any, layout: Any, k: int) -> Any:
    n, penalty = len(X), torch.zeros(1, dtype=torch.float64, device=X.device)
    for rows, placed in zip(X.split(BLOCK), layout.double().split(BLOCK), strict=True):
        near = torch.cdist(placed, layout.double()).topk(k + 1, largest=False).indices  # with the row itself, whose rank is 0
        distances = torch.cdist(rows, X)
        for limit in distances.gather(1, near).T:
            penalty += ((distances < limit[:, None]).sum(1, dtype=torch.int32) - k).clamp(min=0).sum()
    return 1 - 2 * penalty / (n * k * (2 * n - 3 * k - 1))


def on_torch(p: Problem) -> Any:
    match p.task:
        case ["logistic", classes]:
            present, y = (p.y % classes).unique(return_inverse=True)
            return softmax_regression(p.X, y, len(present))
        case ["ridge", alpha]:
            return ridge(p.X, p.y.float(), alpha)
        case ["pca" | "svd" as method, components]:
            # scikit-learn's settings for the randomised solver: ten more directions, and seven power iterations.
            return torch.pca_lowrank(p.X, components + 10, center=method == "pca", niter=7)[2][:, :components].T
        case ["silhouette", clusters]:
            return silhouettes(p.X, p.y % clusters)
        case ["kde", kernel, bandwidth]:
            return density_on_torch(p.X, p.queries, kernel, bandwidth)
        case ["trustworthiness", k]:
            return trustworthiness(p.X, p.X[:, :2], k)
    raise ValueError(f"PyTorch is not set up for {p.task}")


def solve(peer: str, p: Problem) -> Any:
    return on_torch(p) if peer == "torch" else on_flashlib(p, half=peer == "flashlib16")
