"""Times one peer on one KMeans job, saves its centres, and prints its timings as JSON.

    python3 peers.py PEER DATA.npy CLUSTERS ITERATIONS CENTRES.npy      peers: sklearn, flashlib, flashlib16

`host_ms` starts from an array in ordinary host memory, and `resident_ms` from one already on the GPU.
With ITERATIONS of 0, scikit-learn runs its default fit. FlashLib is used as found on PYTHONPATH,
with its Triton back end; flashlib16 is its inexact mode, which stores the data in 16 bits.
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
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Outcome = tuple[dict[str, float], Floats]
GPU_REPEATS = 5


def median_ms(run: Callable[[], Any], repeats: int, wait: Callable[[], None] = lambda: None) -> tuple[float, Any]:
    times = []
    for _ in range(repeats):
        wait()
        start = time.perf_counter()
        result = run()
        wait()
        times.append((time.perf_counter() - start) * 1e3)
    return statistics.median(times), result


def time_sklearn(X: Floats, clusters: int, iterations: int) -> Outcome:
    from sklearn.cluster import KMeans

    KMeans(2).fit(X[:1000])  # starts its thread pools
    settings = {"init": X[:clusters], "n_init": 1, "max_iter": iterations, "tol": 0} if iterations else {"random_state": 0}
    host_ms, model = median_ms(lambda: KMeans(clusters, **settings).fit(X), 1)
    return {"host_ms": host_ms}, model.cluster_centers_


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


def time_flashlib(X: Floats, clusters: int, iterations: int, half: bool) -> Outcome:
    if importlib.util.find_spec("cutlass") is None:
        sys.meta_path.insert(0, WithoutCuteDSL())
    import flashlib
    import torch

    def fit(rows: torch.Tensor) -> torch.Tensor:
        rows = rows.half() if half else rows
        first = rows[:clusters].clone()
        return flashlib.flash_kmeans(rows, clusters, max_iters=iterations, init_centroids=first, backend="triton")[1]

    resident, wait = torch.from_numpy(X).cuda(), torch.cuda.synchronize
    fit(resident)  # compiles its kernels
    resident_ms, _ = median_ms(lambda: fit(resident), GPU_REPEATS, wait)
    host_ms, centres = median_ms(lambda: fit(torch.from_numpy(X).cuda()).float().cpu().numpy(), GPU_REPEATS, wait)
    return {"resident_ms": resident_ms, "host_ms": host_ms}, centres


def main() -> None:
    peer, data, clusters, iterations, out = sys.argv[1:]
    X = np.load(data).astype(np.float32, copy=False)
    if peer == "sklearn":
        timings, centres = time_sklearn(X, int(clusters), int(iterations))
    elif peer in ("flashlib", "flashlib16"):
        timings, centres = time_flashlib(X, int(clusters), int(iterations), half=peer == "flashlib16")
    else:
        sys.exit(f"unknown peer {peer}; use sklearn, flashlib or flashlib16")
    np.save(out, centres.reshape(int(clusters), -1))
    print(json.dumps(timings))


if __name__ == "__main__":
    main()
