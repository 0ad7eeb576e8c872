"""Times one peer on one job, saves its result, and prints its timings as JSON.

    python3 peers.py PEER X.npy Y.npy|- RESULT.npy TASK [NUMBER ...]

`host_ms` starts from an array in ordinary host memory, and `resident_ms` from one already on the GPU.
The peers are sklearn, umap-learn, hdbscan, flashlib, and flashlib16: FlashLib's inexact mode, which stores
the data in 16 bits. FlashLib is used as found on PYTHONPATH, with its Triton back end.
"""

import importlib.abc
import importlib.machinery
import importlib.util
import json
import statistics
import sys
import time
from collections.abc import Callable, Sequence
from types import ModuleType
from typing import Any
from unittest.mock import MagicMock

import numpy as np

Outcome = tuple[dict[str, float], Any]
GPU_REPEATS = 5
LASSO_ALPHA = 0.01


def median_ms(run: Callable[[], Any], repeats: int, wait: Callable[[], None] = lambda: None) -> tuple[float, Any]:
    times = []
    for _ in range(repeats):
        wait()
        start = time.perf_counter()
        result = run()
        wait()
        times.append((time.perf_counter() - start) * 1e3)
    return statistics.median(times), result


def with_intercept(coef: Any, intercept: Any) -> Any:
    return np.column_stack([np.atleast_2d(coef), np.atleast_1d(intercept)])


def on_cpu(task: list[Any], X: Any, y: Any) -> Any:
    from sklearn import cluster, decomposition, linear_model, neighbors, preprocessing

    match task:
        case ["kmeans", clusters, 0]:
            return cluster.KMeans(clusters, random_state=0).fit(X).cluster_centers_
        case ["kmeans", clusters, iterations]:
            return cluster.KMeans(clusters, init=X[:clusters], n_init=1, max_iter=iterations, tol=0).fit(X).cluster_centers_
        case ["ridge"]:
            model = linear_model.Ridge().fit(X, y)
        case ["lasso"]:
            model = linear_model.Lasso(LASSO_ALPHA, precompute=True).fit(X, y)  # its faster setting for tall data
        case ["logistic"]:
            model = linear_model.LogisticRegression().fit(X, y)
        case ["pca", components]:
            return decomposition.PCA(components).fit(X).components_
        case ["scaler"]:
            return preprocessing.StandardScaler().fit(X).mean_[None]
        case ["knn", k]:
            return neighbors.NearestNeighbors(n_neighbors=k, algorithm="brute").fit(X).kneighbors(X[: len(X) // 10])[1]
        case ["dbscan", eps, samples]:
            return cluster.DBSCAN(eps, min_samples=samples, n_jobs=-1).fit(X).labels_
        case ["hdbscan", size, samples]:
            import hdbscan

            # This package does not count a point among its own samples.
            return hdbscan.HDBSCAN(size, samples - 1, core_dist_n_jobs=-1).fit(X).labels_
        case ["umap", epochs]:
            import umap

            return umap.UMAP(n_epochs=epochs).fit_transform(X)
        case _:
            sys.exit(f"no CPU peer for {task}")
    return with_intercept(model.coef_, model.intercept_)


def time_cpu(task: list[Any], X: Any, y: Any) -> Outcome:
    # Enough rows to start thread pools and worker processes, and to compile umap-learn's code for large inputs.
    warm = {"hdbscan": 20_000, "umap": 5000}.get(task[0], 2000)
    on_cpu(task, X[:warm], None if y is None else y[:warm])
    host_ms, result = median_ms(lambda: on_cpu(task, X, y), 1)
    return {"host_ms": host_ms}, result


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


def on_flashlib(task: list[Any], X: Any, y: Any, half: bool) -> tuple[Any, ...]:
    import flashlib

    tol = 1e-3 if half else None
    match task:
        case ["kmeans", clusters, iterations]:
            X = X.half() if half else X
            first = X[:clusters].clone()
            centres = flashlib.flash_kmeans(X, clusters, max_iters=iterations, init_centroids=first, backend="triton")[1]
            return (centres.reshape(clusters, -1),)
        case ["ridge"]:
            return flashlib.flash_ridge(X, y, alpha=1.0, tol=tol), 0.0  # it fits no intercept
        case ["logistic"]:
            return tuple(flashlib.flash_logistic_regression(X, y, tol=tol))
        case ["pca", components]:
            return (flashlib.flash_pca(X, components, tol=tol)[1].T,)
        case ["knn", k]:
            return (flashlib.flash_knn(X[: len(X) // 10], X, k, tol=tol, backend="triton")[1],)
        case ["dbscan", eps, samples]:
            return (flashlib.flash_dbscan(X, float(eps), samples, tol=tol),)
        case _:
            sys.exit(f"FlashLib is not set up for {task}")


def time_flashlib(task: list[Any], X: Any, y: Any, half: bool) -> Outcome:
    if importlib.util.find_spec("cutlass") is None:
        sys.meta_path.insert(0, WithoutCuteDSL())
    import torch

    def upload(array: Any) -> Any:
        return None if array is None else torch.from_numpy(array).cuda()

    def download(parts: tuple[Any, ...]) -> Any:
        arrays = [part.cpu().numpy() if torch.is_tensor(part) else part for part in parts]
        return with_intercept(*arrays) if len(arrays) == 2 else arrays[0]

    resident, wait = (upload(X), upload(y)), torch.cuda.synchronize
    on_flashlib(task, *resident, half)  # compiles its kernels
    resident_ms, _ = median_ms(lambda: on_flashlib(task, *resident, half), GPU_REPEATS, wait)
    host_ms, result = median_ms(lambda: download(on_flashlib(task, upload(X), upload(y), half)), GPU_REPEATS, wait)
    return {"resident_ms": resident_ms, "host_ms": host_ms}, result


def main() -> None:
    peer, x_file, y_file, out, name, *numbers = sys.argv[1:]
    X = np.load(x_file).astype(np.float32, copy=False)
    y = None if y_file == "-" else np.load(y_file)
    task = [name, *map(int, numbers)]
    if peer.startswith("flashlib"):
        timings, result = time_flashlib(task, X, y, half=peer == "flashlib16")
    else:
        timings, result = time_cpu(task, X, y)
    np.save(out, np.ascontiguousarray(result, np.float64).reshape(len(result), -1))
    print(json.dumps(timings))


if __name__ == "__main__":
    main()
