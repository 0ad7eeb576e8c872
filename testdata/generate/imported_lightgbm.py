"""LightGBM's cases for imported.py."""

from __future__ import annotations

import json
from typing import Any

import imported as data
import lightgbm as lgb
import numpy as np
from imported import BINARY, CLASSES, CODES, FRACTION, FRAME, FRAME_VALUE, POSITIVE, ROUNDS, VALUE, X, plain

MAJOR = int(lgb.__version__.split(".")[0])
COMMON = {"num_leaves": 8, "learning_rate": 0.5, "verbose": -1, "min_data_per_group": 5, "cat_smooth": 1, "n_jobs": 1}
NEAR_ZERO = float(np.float32(1e-35))
archive = data.Archive("lightgbm", lgb.__version__)


def saved(model: Any) -> dict[str, bytes]:
    return {"txt": model.model_to_string().encode()}


def boundaries(model: Any) -> list[tuple[int, list[float]]]:
    found, nodes = {}, [tree["tree_structure"] for tree in model.dump_model()["tree_info"]]
    for node in nodes:
        if "split_feature" in node:
            nodes += [node["left_child"], node["right_child"]]
            if node["decision_type"] == "<=" and abs(node["threshold"]) < 1e30:
                found[node["split_feature"], node["threshold"]] = data.with_neighbours(node["threshold"])
    tiny = (2, data.with_neighbours(-NEAR_ZERO) + data.with_neighbours(NEAR_ZERO))
    return [(col, values) for (col, _), values in found.items()][: 2 * ROUNDS] + [tiny]


def add(name: str, label: Any, kind: str = "regressor", codes: bool = False, **params: Any) -> None:
    group = [20] * (data.ROWS // 20) if name == "ranking" else None
    train = lgb.Dataset(X, label, group=group, categorical_feature=[CODES] if codes else "auto")
    model = lgb.train({**COMMON, **params}, train, ROUNDS, **({"categorical_feature": [CODES]} if codes and MAJOR < 4 else {}))
    rows = data.probes(boundaries(model), codes)
    rounds = model.current_iteration() if name == "forest" else 1  # whose raw scores are sums, not means
    archive.add(
        name,
        saved(model),
        kind=kind,
        rows=plain(rows),
        predict=plain(model.predict(rows)),
        margin=plain(model.predict(rows, raw_score=True) / rounds),
        contributions=plain(model.predict(rows[:8], pred_contrib=True) / rounds),
        gains=plain(model.feature_importance("gain")),
    )


def add_objectives() -> None:
    add("squared", VALUE)
    add("binary", BINARY, "classifier", objective="binary", sigmoid=0.7)
    add("multiclass", CLASSES, "classifier", objective="multiclass", num_class=3)
    add("categories", VALUE, codes=True)
    add("zero_is_missing", VALUE, zero_as_missing=True)
    add("lone_leaf", VALUE, min_gain_to_split=1e9)
    if MAJOR < 4 and ROUNDS == 2:  # the rest have not changed, so one version's are enough to keep
        return
    add("onehot", VALUE, codes=True, max_cat_to_onehot=100, zero_as_missing=True)
    add("none_is_missing", VALUE, use_missing=False)
    add("one_vs_all", CLASSES, "classifier", objective="multiclassova", num_class=3, sigmoid=2)
    add("forest", BINARY, "classifier", objective="binary", boosting="rf", bagging_freq=1, bagging_fraction=0.7)
    add("dart", VALUE, boosting="dart", drop_rate=0.9, skip_drop=0)
    add("ranking", CLASSES, objective="lambdarank")
    for objective in ("regression", "quantile", "huber"):
        add(objective + "_sqrt", VALUE, objective=objective, reg_sqrt=True)
    for objective in ("poisson", "gamma", "tweedie", "regression_l1", "fair", "mape"):
        add(objective, POSITIVE, objective=objective)
    for objective in ("cross_entropy", "cross_entropy_lambda"):
        add(objective, FRACTION, objective=objective)
    if MAJOR >= 4:
        add("custom", VALUE, objective=lambda scores, _: (scores - VALUE, np.ones(data.ROWS)))


def add_frames() -> None:
    counted = FRAME.assign(floor=FRAME["floor"].astype(int), rooms=np.arange(data.ROWS) % 9)
    for name, frame, options in (
        ("frame", FRAME, {}),
        ("frame_accented", data.ACCENTED.rename(columns={"body mass": "größe in m"} if MAJOR > 2 else {}), {}),
        ("frame_with_integers", counted, {"categorical_feature": ["home town", "floor"]}),
    ):
        model = lgb.LGBMRegressor(n_estimators=2 * ROUNDS, **{**COMMON, "num_leaves": 16}).fit(frame, FRAME_VALUE, **options)
        asked, records = data.table_of(frame)
        archive.add(name, saved(model.booster_), kind="regressor", records=records, predict=plain(model.predict(asked)))
    # An ordered column is numbers to LightGBM, so the file cannot show which of these two has the names.
    twins = FRAME[["size"]].assign(rooms=np.arange(data.ROWS) % 4)
    archive.add("frame_ambiguous", saved(lgb.train(COMMON, lgb.Dataset(twins, FRAME_VALUE), 1)), error="which columns")


def cases() -> data.Archive:
    add_objectives()
    add_frames()
    rows, test = data.probes([], False), [(X, np.where(np.arange(data.ROWS) % 4 == 0, 1 - BINARY, BINARY))]
    stopping = {"callbacks": [lgb.early_stopping(2, verbose=False)]}
    model = lgb.LGBMClassifier(n_estimators=50, **COMMON).fit(X, BINARY, eval_set=test, **stopping)
    archive.add(
        "estimator_stopped",
        saved(model.booster_),
        kind="classifier",
        rows=plain(rows),
        predict=plain(model.predict_proba(rows)[:, 1]),
    )
    archive.add(
        "dump", {"json": json.dumps(lgb.train(COMMON, lgb.Dataset(X, VALUE), 1).dump_model()).encode()}, error="dump_model"
    )
    if MAJOR >= 3:
        linear = lgb.train({**COMMON, "linear_tree": True}, lgb.Dataset(X, VALUE), 2)
        archive.add("linear", saved(linear), error="linear trees")
    return archive
