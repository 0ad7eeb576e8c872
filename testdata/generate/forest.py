"""Writes testdata/cases/forest.json. Run it from the top of the checkout.

With no bootstrap and every column, a forest of one tree is a decision tree, and with at most 255 values in a column the bins
lose nothing. Only ties between columns are left to chance, so each case must give the same answers for several seeds.
"""

import json
from typing import Any

import numpy as np
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

type Fields = dict[str, Any]

ROWS, STEP, MISSING_STEP = 250, 5, 7


def case(name: str, dataset: str, weighted: bool = False, missing: bool = False, **params: Any) -> Fields:
    """The expected answers are for every STEP-th training row. With missing, every MISSING_STEP-th cell is NaN."""
    X, y = (np.load(f"testdata/data/{dataset}_{part}.npy")[:ROWS] for part in "Xy")
    X = X.astype(np.float64)
    if missing:
        X.flat[::MISSING_STEP] = np.nan
    weights = np.random.default_rng(0).integers(1, 64, len(y)) / 8 if weighted else None
    kind = RandomForestRegressor if dataset == "diabetes" else RandomForestClassifier
    answers = []
    for seed in range(8):
        model = kind(1, bootstrap=False, max_features=None, random_state=seed, **params).fit(X, y, sample_weight=weights)
        predict = model.predict if dataset == "diabetes" else model.predict_proba
        answers.append({"answers": predict(X[::STEP]).ravel(), "feature_importances": model.feature_importances_})
    expected = {key: first for key, first in answers[0].items() if all(np.allclose(first, other[key]) for other in answers)}
    assert "answers" in expected, f"{name} depends on the seed"
    whole = {
        "name": name,
        "estimator": kind.__name__,
        "kind": "value",
        "data": {part: {"file": f"{dataset}_{part}.npy", "rows": [0, len(y), 1]} for part in "Xy"},
        "params": params | ({"missing": True} if missing else {}),
        "expected": {key: [float(f"{v:.9g}") for v in values] for key, values in expected.items()},
        "tolerance": {key: {"compare": "close", "rtol": 1e-6, "atol": 1e-7} for key in expected},
    }
    return whole | ({} if weights is None else {"sample_weight": weights.tolist()})


CASES = [
    case("fully_grown", "diabetes"),
    case("depth", "diabetes", max_depth=4),
    case("leaf_rows", "diabetes", min_samples_leaf=9, weighted=True),
    case("leaf_fraction", "diabetes", min_samples_leaf=0.05),
    case("split_rows", "diabetes", min_samples_split=40),
    case("split_fraction", "diabetes", min_samples_split=0.3),
    case("leaf_weight", "diabetes", min_weight_fraction_leaf=0.04, weighted=True),
    case("least_decrease", "diabetes", min_impurity_decrease=60, weighted=True),
    case("best_first", "diabetes", max_leaf_nodes=13),
    case("cost_complexity", "diabetes", ccp_alpha=70),
    case("missing", "diabetes", missing=True, min_samples_leaf=14, weighted=True),
    case("binary", "breast_cancer", min_samples_leaf=15, min_impurity_decrease=0.004, weighted=True),
    case("binary_entropy", "breast_cancer", criterion="entropy", min_samples_leaf=15, weighted=True),
    case("classes", "digits", min_samples_leaf=10, min_impurity_decrease=0.02, weighted=True),
    case("classes_entropy", "digits", criterion="log_loss", min_samples_leaf=10, ccp_alpha=0.08, weighted=True),
    case("classes_best_first", "digits", max_leaf_nodes=9, weighted=True),
    case("classes_missing", "wine", missing=True, min_samples_leaf=12, weighted=True),
    case("class_weights", "wine", min_samples_leaf=20, class_weight={0: 3, 2: 0.25}, weighted=True),
    case("balanced", "wine", min_samples_leaf=20, class_weight="balanced", weighted=True),
]

with open("testdata/cases/forest.json", "w") as file:
    file.write("[\n" + ",\n".join(json.dumps(c, separators=(",", ":")) for c in CASES) + "\n]\n")
