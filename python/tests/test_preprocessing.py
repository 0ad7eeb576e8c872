"""Scalers, encoders and the imputer."""

from typing import Any

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import preprocessing as pp
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline

import gpuaccel
from crossing import Go, assert_same, dataset, patients

SCALERS = [
    (pp.StandardScaler, {}),
    (pp.StandardScaler, {"with_mean": False}),
    (pp.StandardScaler, {"with_mean": False, "with_std": False}),
    (pp.MinMaxScaler, {"feature_range": (-1, 3), "clip": True}),
    (pp.MaxAbsScaler, {}),
    (pp.RobustScaler, {"quantile_range": (10, 90), "unit_variance": True}),
    (pp.RobustScaler, {"with_centering": False}),
    (pp.RobustScaler, {"with_scaling": False}),
    (pp.Normalizer, {"norm": "l1"}),
]


@pytest.mark.parametrize(("cls", "params"), SCALERS)
def test_scaler(go: Go, cls: Any, params: dict[str, Any]) -> None:
    X, _ = dataset("digits")  # which has constant columns
    X = X[:150]
    for model, answers in go.from_python(cls(**params), X), go.from_go(cls.__name__, X, **params):
        assert model.get_params().items() >= params.items()
        if hasattr(model, "inverse_transform") and cls is not pp.Normalizer:
            assert_same(answers["InverseTransform"], model.inverse_transform(model.transform(X)))


@pytest.mark.parametrize("cls", [pp.StandardScaler, pp.MinMaxScaler, pp.MaxAbsScaler, pp.RobustScaler])
def test_scaler_of_gaps_tiny_values_and_float32(go: Go, cls: Any) -> None:
    X = patients()[0][["age", "pressure", "body mass"]].to_numpy() * [1, 1, 1e-18]
    go.from_python(cls(), X)
    go.from_python(cls(), X[:, 2:])
    go.from_python(cls(), X[:, :2].astype(np.float32), tolerance=1e-6)


def test_sparse_scaling(go: Go) -> None:
    X = sparse.csr_matrix(dataset("digits")[0][:100])
    go.from_python(make_pipeline(pp.StandardScaler(with_mean=False), pp.MaxAbsScaler(), pp.Normalizer()), X)


@pytest.mark.parametrize("params", [{}, {"degree": (2, 3), "include_bias": False}, {"degree": 3, "interaction_only": True}])
def test_polynomial_features(go: Go, params: dict[str, Any]) -> None:
    X = patients()[0][["age", "body mass", "decade"]]
    for model, answers in go.from_python(pp.PolynomialFeatures(**params), X), go.from_go("PolynomialFeatures", X, **params):
        assert answers["FeatureNamesOut"] == model.get_feature_names_out().tolist()


def categories() -> Any:
    """Returns text with gaps, text that later rows add to, whole numbers and booleans."""
    return patients()[0][["build", "ward", "decade", "male"]].replace("?", "huge")


def assert_inverts(model: Any, answers: Any, X: Any) -> None:
    """Goes by the training rows themselves, since scikit-learn's inverse goes wrong beside infrequent categories."""
    rare = getattr(model, "infrequent_categories_", [None])[0]
    want = X["build"][:200].mask(X["build"].isin([] if rare is None else rare), "infrequent_sklearn")
    assert_same(np.array(answers["InverseTransform"], object)[:200, 0], want)
    if not hasattr(model, "infrequent_categories_"):
        assert_same(model.inverse_transform(model.transform(X[:200]))[:, 0], want)


ENCODERS = [
    (pp.OneHotEncoder, {"handle_unknown": "ignore"}),
    (pp.OneHotEncoder, {"handle_unknown": "ignore", "drop": "first", "sparse_output": False}),
    (pp.OneHotEncoder, {"handle_unknown": "infrequent_if_exist", "drop": "if_binary", "min_frequency": 12}),
    (pp.OneHotEncoder, {"handle_unknown": "infrequent_if_exist", "max_categories": 4}),
    (pp.OneHotEncoder, {"handle_unknown": "ignore", "min_frequency": 0.1, "max_categories": 5}),
    (pp.OrdinalEncoder, {"handle_unknown": "use_encoded_value", "unknown_value": -1}),
    (
        pp.OrdinalEncoder,
        {"handle_unknown": "use_encoded_value", "unknown_value": -1, "encoded_missing_value": -2, "max_categories": 3},
    ),
]


@pytest.mark.parametrize(("cls", "params"), ENCODERS)
def test_encoder(go: Go, cls: Any, params: dict[str, Any]) -> None:
    X = categories()
    X.loc[400, ["build", "ward", "decade"]] = "unseen", np.nan, 5
    for model, answers in go.from_python(cls(**params), X), go.from_go(cls.__name__, X, **params):
        assert answers["FeatureNamesOut"] == model.get_feature_names_out().tolist()
        assert model.get_params().items() >= params.items()
        assert_inverts(model, answers, X)


def test_dropped_and_listed_categories(go: Go) -> None:
    X = categories().drop(columns="ward")
    for params in {}, {"min_frequency": 20}:
        model, answers = go.from_python(pp.OneHotEncoder(drop=["slim", 50, True], handle_unknown="ignore", **params), X)
        assert answers["FeatureNamesOut"] == model.get_feature_names_out().tolist()
        assert_inverts(model, answers, X)
    order = [["slim", "médium", "large", "very large", "huge", "unheard of", np.nan]]
    go.from_python(pp.OrdinalEncoder(categories=order), X[["build"]])
    go.from_go("OrdinalEncoder", X[["build"]], categories=[[*order[0][:-1], None]])
    go.from_python(pp.OneHotEncoder(handle_unknown="warn", dtype=np.int8), categories())


@pytest.mark.parametrize(
    "model", [pp.OneHotEncoder(), pp.OrdinalEncoder(), pp.OrdinalEncoder(min_frequency=3), pp.TargetEncoder()], ids=repr
)
def test_none_spaces_and_other_categories(go: Go, model: Any) -> None:
    columns = {"none": ["a", None, "b", "a"], "spaces": [" x", " y ", " x", "z"], "truth": [True, np.nan, False, True]}
    X = pd.DataFrame(columns, dtype=object).assign(fraction=[0.1, -2.5, np.nan, 1e30], number=[-1, 2**53, 0, 0])
    X = pd.concat([X] * 3, ignore_index=True)
    go.from_python(model, X, np.arange(12) / 7)
    go.from_python(model, X.to_numpy(), np.arange(12) / 7)


def test_an_unknown_category_is_an_error_in_go_too(go: Go) -> None:
    gpuaccel.save(pp.OneHotEncoder().fit(pd.DataFrame({"city": ["Oslo"]})), go.path)
    assert '"Lima" was not seen' in go.ask(pd.DataFrame({"city": ["Lima"]}))["Transform"]["error"]


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_target_encoder(go: Go, classes: int) -> None:
    X, y = categories(), patients()[1]
    y = np.array(["low", "mid", "high"])[np.digitize(y, [100, 200][: classes - 1])] if classes else y + 0.5
    for model, answers in go.from_python(pp.TargetEncoder(smooth=2.0), X, y), go.from_go("TargetEncoder", X, y):
        assert answers["FeatureNamesOut"] == model.get_feature_names_out().tolist()


@pytest.mark.parametrize("labels", [["dog", "cat", "émeu", "dog"], ["no", "yes", "no", "no"], [7, -1, 7, 30]], ids=str)
@pytest.mark.parametrize(("cls", "params"), [(pp.LabelEncoder, {}), (pp.LabelBinarizer, {"neg_label": -1, "pos_label": 2})])
def test_label_encoders(go: Go, cls: Any, params: dict[str, Any], labels: list[Any]) -> None:
    model, column = cls(**params).fit(labels), pd.DataFrame({"kind": labels})
    gpuaccel.save(model, go.path)
    assert_same(go.ask(column)["Transform"], model.transform(labels))
    for loaded in gpuaccel.load(go.path), go.fit(cls.__name__, column, **params):
        assert_same(loaded.transform(labels), model.transform(labels))
        assert loaded.inverse_transform(model.transform(labels)).tolist() == labels


@pytest.mark.filterwarnings("ignore:Skipping features")
@pytest.mark.parametrize(
    ("columns", "params"),
    [
        (["age", "empty", "pressure"], {"add_indicator": True}),
        (["age", "empty", "pressure"], {"strategy": "median"}),
        (["age", "empty", "pressure"], {"keep_empty_features": True}),
        (["age", "decade"], {"strategy": "constant", "missing_values": 50, "fill_value": -1, "add_indicator": True}),
        (["build", "pressure", "male", "ward"], {"strategy": "most_frequent", "add_indicator": True}),
        (["build", "ward"], {"strategy": "constant"}),
        (["ward"], {"strategy": "constant", "missing_values": "w45", "fill_value": "other"}),
    ],
)
def test_imputer(go: Go, columns: list[str], params: dict[str, Any]) -> None:
    X = patients()[0].replace("?", "huge").assign(empty=np.nan)[columns]
    for model, answers in go.from_python(SimpleImputer(**params), X), go.from_go("SimpleImputer", X, **params):
        assert answers["FeatureNamesOut"] == model.get_feature_names_out().tolist()


def test_imputer_from_go_takes_integers(go: Go) -> None:
    go.from_go("SimpleImputer", patients()[0][["decade"]], strategy="constant", missing_values=50, fill_value=-1)


def test_imputer_of_none(go: Go) -> None:
    X = pd.DataFrame({"city": [" Oslo", None, " Oslo", "Lima", None, "Rome"]}, dtype=object)
    go.from_python(
        make_pipeline(SimpleImputer(missing_values=None, strategy="most_frequent"), pp.OneHotEncoder(handle_unknown="ignore")), X
    )


def test_an_imputer_of_pandas_na(go: Go) -> None:
    X = patients()[0][["build", "ward"]].convert_dtypes()
    go.from_python(
        make_pipeline(SimpleImputer(missing_values=pd.NA, strategy="most_frequent"), pp.OneHotEncoder(handle_unknown="ignore")), X
    )


def test_the_spaces_around_a_category_are_those_that_go_takes_off(go: Go) -> None:
    X = pd.DataFrame({"c": [f"{chr(c)}{c}x{chr(c)}" for c in range(0x3001) if chr(c).isspace() and chr(c) not in "\r\n"]})
    model = pp.OrdinalEncoder().fit(X)
    gpuaccel.save(model, go.path)
    X.to_csv(go.folder / "X.csv", index=False)
    go.run("gpuaccel", "transform", go.path, "X.csv", "--out", "codes.csv")
    assert_same(pd.read_csv(go.folder / "codes.csv"), model.transform(X))
