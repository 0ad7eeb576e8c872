"""Writes testdata/cases/boosting.json, from scikit-learn. Run it from the repository's root."""

import json
from typing import Any

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

type Array = np.typing.NDArray[Any]
type Fields = dict[str, Any]

TEST_ROWS = [0, 10_000, 23]
# The second column of diabetes is sex, as 1 or 2. Its first, age, has 58 whole values.
AGE, SEX = 0, 1


def inputs(name: str, missing: bool) -> tuple[Array, Array]:
    x, y = np.load(f"testdata/data/{name}_X.npy").astype(float), np.load(f"testdata/data/{name}_y.npy")
    if missing:  # the test blanks the same cells
        x.ravel()[::7] = np.nan
    return x, y


def case(name: str, dataset: str, *, weighted: bool = False, missing: bool = False, **params: Any) -> Fields:
    x, y = inputs(dataset, missing)
    weights = 0.5 + np.arange(len(y)) * 37 % 101 / 32 if weighted else None
    params = {"max_iter": 8} | params
    kind = HistGradientBoostingRegressor if dataset == "diabetes" else HistGradientBoostingClassifier
    model = kind(**params).fit(x, y, sample_weight=weights)
    test = x[slice(*TEST_ROWS)]
    expected = {"predict": model.predict(test)} if dataset == "diabetes" else {"decision_function": model.decision_function(test)}
    expected["n_iter"] = model.n_iter_
    if model.do_early_stopping_:
        expected["train_score"] = model.train_score_
    whole = {
        "name": name,
        "estimator": kind.__name__,
        "kind": "value",
        "data": {"X": {"file": f"{dataset}_X.npy"}, "y": {"file": f"{dataset}_y.npy"}},
        "params": params | ({"missing": True} if missing else {}),
        "expected": {key: [float(f"{v:.9g}") for v in np.ravel(values)] for key, values in expected.items()},
        "tolerance": {key: {"compare": "close", "rtol": 2e-6, "atol": 2e-6} for key in expected},
    }
    return whole | ({} if weights is None else {"sample_weight": weights.tolist()})


SCORED: Fields = {"early_stopping": True, "validation_fraction": None}
CASES = [
    case("squared", "diabetes", max_iter=30, **SCORED),
    case("stops_early", "diabetes", max_iter=100, n_iter_no_change=3, tol=60, **SCORED),
    case("best_first", "diabetes", max_leaf_nodes=12, min_samples_leaf=6),
    case("no_leaf_limit", "diabetes", max_leaf_nodes=None, min_samples_leaf=5),
    case("depth_and_penalty", "diabetes", max_depth=3, l2_regularization=25, learning_rate=0.4),
    case("few_bins", "diabetes", max_bins=9),
    case("weights", "diabetes", weighted=True, l2_regularization=10, **SCORED),
    case("missing", "diabetes", missing=True),
    case("categories", "diabetes", categorical_features=[AGE, SEX], max_iter=20),
    case("categories_missing", "diabetes", categorical_features=[AGE, SEX], missing=True, max_iter=20),
    case("monotonic", "diabetes", monotonic_cst=[1, 0, 1, -1, 0, 0, -1, 0, 1, 1], min_samples_leaf=8),
    case("interactions", "diabetes", interaction_cst=[[0, 2, 3], [3, 8]]),
    case("pairwise", "diabetes", interaction_cst="pairwise"),
    case("absolute", "diabetes", loss="absolute_error", max_leaf_nodes=4, min_samples_leaf=40, **SCORED),
    case("absolute_weights", "diabetes", loss="absolute_error", weighted=True, max_leaf_nodes=4, min_samples_leaf=40),
    case("quantile", "diabetes", loss="quantile", quantile=0.83, max_leaf_nodes=3, min_samples_leaf=40, **SCORED),
    case("quantile_weights", "diabetes", loss="quantile", quantile=0.2, weighted=True, max_leaf_nodes=3, min_samples_leaf=40),
    case("poisson", "diabetes", loss="poisson", l2_regularization=900, **SCORED),
    case("gamma", "diabetes", loss="gamma", l2_regularization=5, weighted=True, **SCORED),
    case("binary", "breast_cancer", max_leaf_nodes=4, min_samples_leaf=40, l2_regularization=1, **SCORED),
    case("balanced", "breast_cancer", max_leaf_nodes=4, min_samples_leaf=40, l2_regularization=1, class_weight="balanced"),
    case("multiclass", "wine", max_leaf_nodes=3, l2_regularization=1, weighted=True, **SCORED),
    case("class_weights", "wine", max_leaf_nodes=3, l2_regularization=1, weighted=True, class_weight={0: 3, 2: 0.25}),
    case("balanced_weights", "wine", max_leaf_nodes=3, l2_regularization=1, weighted=True, class_weight="balanced"),
]

with open("testdata/cases/boosting.json", "w") as file:
    file.write("[\n" + ",\n".join(json.dumps(c, separators=(",", ":")) for c in CASES) + "\n]\n")
