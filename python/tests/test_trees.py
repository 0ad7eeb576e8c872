"""Trees, forests and boosting, which go only into Go."""

from typing import Any

import numpy as np
import pandas as pd
import pytest
from sklearn import ensemble as en
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, OrdinalEncoder, RobustScaler, StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import gpuaccel
from crossing import Go, assert_same, dataset, patients

CLASSIFIERS = [
    DecisionTreeClassifier(max_leaf_nodes=9, ccp_alpha=0.001),
    en.RandomForestClassifier(8, class_weight="balanced", min_samples_leaf=2),
    en.ExtraTreesClassifier(8),
    en.GradientBoostingClassifier(n_estimators=8, subsample=0.7),
    en.GradientBoostingClassifier(n_estimators=3, init="zero"),
    en.HistGradientBoostingClassifier(max_iter=8),
]
REGRESSORS = [
    DecisionTreeRegressor(),
    en.RandomForestRegressor(8, criterion="poisson"),
    en.ExtraTreesRegressor(8),
    *(en.GradientBoostingRegressor(n_estimators=8, loss=loss) for loss in ("squared_error", "huber", "quantile")),
    *(
        en.HistGradientBoostingRegressor(max_iter=8, loss=loss)
        for loss in ("squared_error", "absolute_error", "poisson", "gamma")
    ),
]


@pytest.mark.parametrize("data", ["wine", "breast_cancer"])
@pytest.mark.parametrize("model", CLASSIFIERS, ids=repr)
def test_classifier(go: Go, model: Any, data: str) -> None:
    X, y = dataset(data)
    labels = np.array(["a", "b", "c"])[y]
    model, answers = go.from_python(model, X, labels, loads=False)
    scores = model.decision_function(X) if hasattr(model, "decision_function") else model.predict_proba(X)[:, data != "wine" :]
    assert_same(np.reshape(answers["Contributions"], (len(X), -1, X.shape[1] + 1)).sum(axis=2), scores)
    np.save(go.folder / "X.npy", X)
    pd.DataFrame({"y": labels}).to_csv(go.folder / "y.csv", index=False)
    assert "accuracy" in go.run("gpuaccel", "score", go.path, "X.npy", "--target", "./y.csv")


@pytest.mark.parametrize("model", REGRESSORS, ids=repr)
def test_regressor(go: Go, model: Any) -> None:
    go.from_python(model, *dataset("diabetes"), loads=False)


def test_exponential_loss(go: Go) -> None:
    go.from_python(en.GradientBoostingClassifier(n_estimators=5, loss="exponential"), *dataset("breast_cancer"), loads=False)


def test_covers_give_the_expected_value(go: Go) -> None:
    X, y = dataset("diabetes")
    weights = np.arange(len(y)) % 3 + 1
    gpuaccel.save(DecisionTreeRegressor(max_depth=5).fit(X, y, sample_weight=weights), go.path)
    assert_same([row[-1] for row in go.ask(X[:2])["Contributions"]], [np.average(y, weights=weights)] * 2)


@pytest.mark.parametrize("model", [DecisionTreeRegressor(), en.ExtraTreesRegressor(1)], ids=repr)
def test_values_around_a_threshold_are_rounded_to_float32(go: Go, model: Any) -> None:
    X = dataset("diabetes_std")[0][:80, 2:3]
    gpuaccel.save(model.fit(X, np.arange(80)), go.path)
    nodes = getattr(model, "estimators_", [model])[0].tree_
    near = nodes.threshold[nodes.feature >= 0].astype(np.float32)
    ties = np.concatenate([(near.astype(float) + np.nextafter(near, side)) / 2 for side in (-np.inf, np.inf)])
    go.compare(model, np.concatenate([near, ties, np.nextafter(ties, np.inf), np.nextafter(ties, -np.inf)])[:, None])


@pytest.mark.parametrize(
    "model",
    [en.RandomForestRegressor(8), en.ExtraTreesRegressor(8), en.HistGradientBoostingRegressor(max_iter=20), en.IsolationForest()],
    ids=repr,
)
def test_missing_values(go: Go, model: Any) -> None:
    X, y = patients()
    X = X[["age", "pressure", "body mass", "male"]].copy()
    X.loc[400:, "age"] = np.nan  # which the fit has not seen
    go.from_python(model, X, y + 100 * X["pressure"].isna(), loads=False)


@pytest.mark.parametrize(
    "params", [{}, {"max_features": 0.5, "contamination": 0.1, "max_samples": 50, "bootstrap": True}, {"max_samples": 2}]
)
def test_isolation_forest(go: Go, params: dict[str, Any]) -> None:
    go.from_python(en.IsolationForest(n_estimators=20, random_state=0, **params), dataset("breast_cancer")[0], loads=False)


@pytest.mark.parametrize("decades", [lambda d: d, lambda d: (d - 40) / 4], ids=["codes", "negative fractions"])
def test_histogram_categories(go: Go, decades: Any) -> None:
    X, y = patients()
    X.loc[400:410, ["ward", "decade"]] = "unseen", 5
    X = X.assign(decade=decades(X["decade"]))
    params = {"max_iter": 20, "min_samples_leaf": 5}
    listed = en.HistGradientBoostingClassifier(categorical_features=["ward", "build", "decade", "male"], **params)
    go.from_python(listed, X, np.digitize(y, [100, 200]), loads=False)
    go.from_python(
        en.HistGradientBoostingRegressor(**params),
        X.astype(dict.fromkeys(["ward", "build", "decade"], "category")),
        y,
        loads=False,
    )


@pytest.mark.parametrize("missing", [np.nan, -2])
def test_histogram_categories_after_an_encoder(go: Go, missing: float) -> None:
    X, y = patients()
    encoder = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1, encoded_missing_value=missing)
    columns = make_column_transformer((encoder, ["build", "ward"]), remainder="passthrough")
    go.from_python(
        make_pipeline(columns, en.HistGradientBoostingClassifier(max_iter=20, categorical_features=[0, 1])),
        X,
        y > 140,
        loads=False,
    )


SCALINGS = [
    StandardScaler(),
    MinMaxScaler((-1, 1)),
    MaxAbsScaler(),
    make_pipeline(RobustScaler(), SimpleImputer(strategy="median")),
    make_column_transformer((make_pipeline(SimpleImputer(), StandardScaler()), [5, 2, 3]), remainder="passthrough"),
]


@pytest.mark.parametrize("bins", [16, 255], ids=["on values", "between values"])
@pytest.mark.parametrize("scaling", SCALINGS, ids=range(len(SCALINGS)))
def test_rows_on_thresholds_keep_their_side_after_a_scaler(go: Go, scaling: Any, bins: int) -> None:
    X, y = dataset("diabetes")
    X[::9, 0] = np.nan
    trees = en.HistGradientBoostingRegressor(max_iter=50, max_bins=bins, min_samples_leaf=2)
    go.from_python(make_pipeline(scaling, trees), X, y, loads=False)
