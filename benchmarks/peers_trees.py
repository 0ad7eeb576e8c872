"""The peers for trees. Each model has scikit-learn's fit and predict_proba, and 100 trees."""

import importlib
import json
import os
from collections.abc import Callable
from typing import Any

import numpy as np

from problem import JUDGED_LAST, Problem

TREES = 100


class XGBoost:
    """On the GPU, with scikit-learn's defaults where it has them."""

    def __init__(self, depth: int, leaves: int) -> None:
        self.settings = {
            "device": "cuda",
            "objective": "binary:logistic",
            "eta": 0.1,
            "max_bin": 255,
            "min_child_weight": 1e-3,
            "reg_lambda": 0,
            "max_depth": depth,
            "max_leaves": leaves,
            "grow_policy": "lossguide" if leaves else "depthwise",
        }

    def fit(self, X: Any, y: Any) -> None:
        import xgboost

        self.booster = xgboost.train(self.settings, xgboost.QuantileDMatrix(X, y, max_bin=255), TREES)
        device = json.loads(self.booster.save_config())["learner"]["generic_param"]["device"]
        if not device.startswith("cuda"):  # it only warns
            raise RuntimeError(f"XGBoost fell back to the {device}")

    def predict_proba(self, X: Any) -> Any:
        import cupy

        # Given rows on the host, it would copy them to a DMatrix first, which is slower than an upload.
        return self.booster.inplace_predict(cupy.asarray(X)).get()[:, None]


class LightGBM:
    def __init__(self, depth: int, leaves: int) -> None:
        cores = len(os.sched_getaffinity(0))
        self.settings = {
            "objective": "binary",
            "max_depth": depth,
            "num_leaves": leaves or 1 << depth,
            "num_threads": int(os.environ.get("OMP_NUM_THREADS", cores)),
            "verbose": -1,
        }

    def fit(self, X: Any, y: Any) -> None:
        import lightgbm

        self.booster = lightgbm.train(self.settings, lightgbm.Dataset(X, y), TREES)

    def predict_proba(self, X: Any) -> Any:
        return np.asarray(self.booster.predict(X, num_threads=self.settings["num_threads"]))[:, None]


class FlashLibForest:
    """It gives labels, which serve as probabilities."""

    def __init__(self, depth: int) -> None:
        importlib.import_module("peers_gpu")  # which lets FlashLib import
        import flashlib

        self.forest = flashlib.flash_random_forest(TREES, max_depth=depth, n_bins=64)

    def fit(self, X: Any, y: Any) -> None:
        import torch

        self.forest.fit(torch.as_tensor(X, device="cuda"), torch.as_tensor(y, device="cuda"))
        torch.cuda.synchronize()

    def predict_proba(self, X: Any) -> Any:
        import torch

        return torch.as_tensor(self.forest.predict(torch.as_tensor(X, device="cuda"))).cpu().numpy()[:, None]


def classifier(peer: str, task: list[Any]) -> Any:
    match peer, task:
        case "xgboost", ["boosting" | "predict", depth, leaves, *_]:
            return XGBoost(depth, leaves)
        case "lightgbm", ["boosting" | "predict", depth, leaves, *_]:
            return LightGBM(depth, leaves)
        case "flashlib", ["forest", depth]:
            return FlashLibForest(depth)
    from sklearn import ensemble

    match peer, task:
        case "sklearn", ["boosting" | "predict", depth, leaves, *_]:
            return ensemble.HistGradientBoostingClassifier(
                max_depth=depth or None, max_leaf_nodes=leaves or None, early_stopping=False
            )
        case "sklearn", ["forest", depth]:
            return ensemble.RandomForestClassifier(TREES, max_depth=depth, n_jobs=-1, random_state=0)
    raise ValueError(f"{peer} is not set up for {task}")


def steps(peer: str, p: Problem) -> tuple[Callable[[Any], Any], Callable[[Any], Any]]:
    """Returns what is timed, given the rows, and what turns its value into the job's result."""
    if p.task[0] == "isolation":
        from sklearn.ensemble import IsolationForest

        return lambda X: IsolationForest(n_jobs=-1, random_state=0).fit(X).score_samples(X), lambda scores: scores[-JUDGED_LAST:]
    model, classes = classifier(peer, p.task), (p.y % 2).astype(np.int64)
    if p.task[0] == "predict":
        fitted = p.task[3]
        model.fit(p.X[:fitted], classes[:fitted])
        return model.predict_proba, lambda probabilities: probabilities[-JUDGED_LAST:, -1]
    return lambda X: model.fit(X, classes[: len(X)]), lambda _: model.predict_proba(np.array(p.queries))[:, -1]


def upload(peer: str, X: Any) -> Any:
    if peer == "xgboost":
        import cupy

        return cupy.asarray(X)
    import torch

    return torch.from_numpy(X).cuda()
