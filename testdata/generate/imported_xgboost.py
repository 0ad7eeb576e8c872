"""XGBoost's cases for imported.py."""

from __future__ import annotations

import json
import pickle
import tempfile
from pathlib import Path
from typing import Any

import imported as data
import numpy as np
import xgboost as xgb
from imported import BINARY, CLASSES, FRACTION, FRAME, FRAME_VALUE, POSITIVE, ROUNDS, SEVERAL, VALUE, X, plain

VERSION = tuple(int(part) for part in xgb.__version__.split(".")[:2])
COMMON = {"max_depth": 3, "nthread": 1, "tree_method": "hist", "verbosity": 0}
archive = data.Archive("xgboost", xgb.__version__)


def saved(model: Any, extensions: tuple[str, ...] = ("json",), method: str = "save_model") -> dict[str, bytes]:
    with tempfile.TemporaryDirectory() as folder:
        for extension in extensions:
            getattr(model, method)(f"{folder}/model.{extension}")
        return {extension: Path(folder, "model." + extension).read_bytes() for extension in extensions}


def both(model: Any) -> dict[str, bytes]:
    return saved(model, ("json", "ubj") if VERSION >= (1, 6) else ("json",))


def matrix(rows: Any, label: Any = None, codes: bool = False) -> Any:
    options = {"feature_types": ["q", "q", "q", "c"], "enable_categorical": True} if codes else {}
    return xgb.DMatrix(rows, label, **options)


def boundaries(model: Any) -> list[tuple[int, list[float]]]:
    """Returns each threshold, the float32 before it, and the float64 values around their midpoint."""
    booster = json.loads(saved(model)["json"])["learner"]["gradient_booster"]
    found = {}
    for tree in booster.get("gbtree", booster)["model"]["trees"]:
        for node, left in enumerate(tree["left_children"]):
            if left > 0 and not tree.get("split_type", [0] * (node + 1))[node]:
                t = np.float32(tree["split_conditions"][node])
                before = float(np.nextafter(t, np.float32(-np.inf)))
                found[tree["split_indices"][node], t] = [before, float(t), *data.with_neighbours((before + float(t)) / 2)]
    return [(col, values) for (col, _), values in found.items() if np.isfinite(values).all()][: 2 * ROUNDS]


def add(name: str, label: Any, kind: str = "regressor", codes: bool = False, rounds: int = ROUNDS, **params: Any) -> None:
    train = matrix(X, label, codes)
    if name == "aft":
        train.set_float_info("label_lower_bound", label)
        train.set_float_info("label_upper_bound", 2 * label)
    if name == "ranking":
        train.set_group([20] * (data.ROWS // 20))
    stopping = {"evals": [(matrix(X, 1 - label), "test")], "early_stopping_rounds": 2} if name == "stopped" else {}
    model = xgb.train({**COMMON, **params}, train, rounds, verbose_eval=False, **stopping)
    rows = data.probes(boundaries(model), codes and VERSION >= (1, 7))
    case = {"kind": kind, "rows": plain(rows), "margin": plain(model.predict(matrix(rows, None, codes), output_margin=True))}
    if name != "logitraw":  # whose predictions are its margins
        case["labels" if name == "softmax" else "predict"] = plain(model.predict(matrix(rows, None, codes)))
    if "multi_strategy" not in params and rounds > 0:
        gains = model.get_score(importance_type="total_gain")
        case["gains"] = [gains.get(f"f{col}", 0) for col in range(X.shape[1])]
        case["contributions"] = plain(model.predict(matrix(rows[:8], None, codes), pred_contribs=True))
    archive.add(name, both(model) if name in ("binary", "partition", "dart", "vector") else saved(model), **case)


def add_objectives() -> None:
    add("squared", VALUE)
    add("binary", BINARY, "classifier", objective="binary:logistic", base_score=0.3)
    add("logitraw", BINARY, "classifier", objective="binary:logitraw", base_score=0.3)
    add("softprob", CLASSES, "classifier", objective="multi:softprob", num_class=3)
    add("poisson", POSITIVE, objective="count:poisson")
    add("dart", VALUE, rounds=2 * ROUNDS, booster="dart", rate_drop=0.5, one_drop=1)
    add(
        "parallel",
        CLASSES,
        "classifier",
        objective="multi:softprob",
        num_class=3,
        num_parallel_tree=2,
        subsample=0.7,
        max_depth=2,
    )
    add("pruned", VALUE, tree_method="exact", gamma=60, max_depth=5)
    if VERSION >= (1, 6):
        add("partition", VALUE, codes=True, max_cat_to_onehot=1)
        add("onehot", VALUE, codes=True, max_cat_to_onehot=100)
        add("targets", SEVERAL)
    if VERSION >= (2, 0):
        add("vector", SEVERAL, multi_strategy="multi_output_tree")
        add("quantiles", VALUE, objective="reg:quantileerror", quantile_alpha=[0.45, 0.5, 0.55], eta=1)
    if VERSION >= (3, 3):
        add("expectiles", VALUE, objective="reg:expectileerror", expectile_alpha=[0.2, 0.5, 0.9])
    if VERSION != (3, 2) and ROUNDS == 2:  # the rest have not changed, so one version's are enough to keep
        return
    add("stopped", BINARY, "classifier", rounds=20, objective="binary:logistic")
    add("hinge", BINARY, "classifier", objective="binary:hinge")
    add("softmax", CLASSES, "classifier", objective="multi:softmax", num_class=3)
    add("softprob_of_two", BINARY, "classifier", objective="multi:softprob", num_class=2)
    add("near_one", BINARY, "classifier", objective="binary:logistic", base_score=0.9999999, min_child_weight=0, max_delta_step=5)
    add("logistic", FRACTION, objective="reg:logistic")
    add("ranking", CLASSES, objective="rank:ndcg")
    for objective in ("reg:gamma", "reg:tweedie", "reg:squaredlogerror", "survival:cox"):
        add(objective.split(":")[1], POSITIVE, objective=objective)
    if VERSION >= (2, 0):
        add("aft", POSITIVE, objective="survival:aft")
        add("absolute", VALUE, objective="reg:absoluteerror")
        add("huber", VALUE, objective="reg:pseudohubererror")
        add("labels", (SEVERAL > 4).astype(int), objective="binary:logistic")
        add("vector_classes", CLASSES, "classifier", objective="multi:softprob", num_class=3, multi_strategy="multi_output_tree")
        add("no_trees", VALUE, rounds=0, base_score=3)


def add_estimators() -> None:
    rows, options = data.probes([], False), {"max_depth": 3, "n_jobs": 1, "tree_method": "hist"}
    stopping = {"early_stopping_rounds": 2}
    early, late = (stopping, {}) if VERSION >= (1, 6) else ({}, stopping)
    noisy = np.where(np.arange(data.ROWS) % 3 == 0, 2 - CLASSES, CLASSES)
    model = xgb.XGBClassifier(n_estimators=50, learning_rate=0.7, num_parallel_tree=2, **{**options, "max_depth": 2}, **early)
    model.fit(X, CLASSES, eval_set=[(X, noisy)], verbose=False, **late)
    archive.add("estimator_stopped", saved(model), kind="classifier", rows=plain(rows), predict=plain(model.predict_proba(rows)))
    model = xgb.XGBRFRegressor(n_estimators=3, **options).fit(X, VALUE)
    archive.add("estimator_forest", saved(model), kind="regressor", rows=plain(rows), predict=plain(model.predict(rows)))
    model = xgb.XGBRegressor(n_estimators=ROUNDS, objective="binary:logistic", **options).fit(X, FRACTION)
    archive.add("estimator_regressor", saved(model), kind="regressor", rows=plain(rows), predict=plain(model.predict(rows)))
    if VERSION < (1, 6):
        model = xgb.XGBClassifier(n_estimators=ROUNDS, **options).fit(X, np.array(["oak", "ash", "elm"])[CLASSES])
        archive.add("estimator_names", saved(model), kind="classifier", rows=plain(rows), names=model.predict(rows).tolist())
        model = xgb.XGBClassifier(n_estimators=ROUNDS, **options).fit(X, 4 * BINARY - 1)
        archive.add("estimator_labels", saved(model), kind="classifier", rows=plain(rows), labels=plain(model.predict(rows)))
    if VERSION < (2, 0):
        model = xgb.XGBRegressor(n_estimators=1, missing=-999.0, **options).fit(np.nan_to_num(X), VALUE)
        archive.add("estimator_missing", saved(model), error="missing=-999")
    for name, frame in (("frame", FRAME), ("frame_accented", data.ACCENTED)) if VERSION >= (1, 6) else ():
        model = xgb.XGBRegressor(n_estimators=2 * ROUNDS, enable_categorical=True, **{**options, "max_depth": 4}).fit(
            frame, FRAME_VALUE
        )
        asked, records = data.table_of(frame)
        case = {"kind": "regressor", "records": records, "predict": plain(model.predict(asked))}
        garbled = name == "frame_accented" and (3, 1) <= VERSION < (3, 4)
        if garbled or VERSION < (3, 1):
            case["categories"] = {c: [str(v) for v in frame[c].cat.categories] for c in frame.select_dtypes("category")}
        archive.add(name, both(model), error="garbles" if garbled else None, **case)


def add_refusals() -> None:
    model = xgb.train(COMMON, matrix(X, VALUE), 1)
    archive.add("linear", saved(xgb.train({"booster": "gblinear", "nthread": 1}, matrix(X, VALUE), 1)), error="gblinear")
    dumps = {
        "json": ("[\n" + ",\n".join(model.get_dump(dump_format="json")) + "\n]").encode(),
        **saved(model, ("txt",), "dump_model"),
    }
    archive.add("dump", dumps, error="dump_model")
    archive.add("config", {"json": model.save_config().encode()}, error="save_config")
    archive.add("pickle", {"head": pickle.dumps(model)[:100]}, error="pickle")
    if VERSION < (3, 1):
        archive.add("old", saved(model, ("deprecated",)), error="old binary format")


def cases() -> data.Archive:
    add_objectives()
    add_estimators()
    add_refusals()
    return archive
