"""ColumnTransformer, pipelines and TableVectorizer, on tables."""

import pickle
import warnings
from typing import Any

import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import KMeans
from sklearn.compose import ColumnTransformer, make_column_selector, make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import HashingVectorizer, TfidfVectorizer
from sklearn.feature_selection import RFE, SelectFromModel, SelectKBest, VarianceThreshold, chi2
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import FeatureUnion, Pipeline, make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, OneHotEncoder, OrdinalEncoder, StandardScaler, TargetEncoder

import gpuaccel
from crossing import ROOT, Go, assert_same, dataset, glosses, patients


def numbers() -> Any:
    return make_pipeline(SimpleImputer(add_indicator=True), StandardScaler())


def words() -> Any:
    return make_pipeline(SimpleImputer(strategy="most_frequent"), OneHotEncoder(handle_unknown="ignore"))


SELECTIONS = {
    "names": ColumnTransformer([("n", numbers(), ["pressure", "age"]), ("c", words(), ["build", "ward"])]),
    "positions": ColumnTransformer([("n", numbers(), [2, 0]), ("c", words(), [-1, 5])], remainder="passthrough"),
    "slices": ColumnTransformer(
        [("n", numbers(), slice(0, 3)), ("c", words(), slice("build", "ward"))], remainder=MinMaxScaler()
    ),
    "masks": ColumnTransformer([("n", numbers(), np.arange(7) < 3), ("p", "passthrough", ["male"]), ("d", "drop", ["ward"])]),
    "selectors": make_column_transformer(
        (numbers(), make_column_selector(dtype_include="number")),
        (words(), make_column_selector(pattern="build|ward")),
        (StandardScaler(), make_column_selector(pattern="nothing")),
        verbose_feature_names_out=False,
    ),
    "shared": make_column_transformer((OneHotEncoder(handle_unknown="ignore"), ["decade", "build"]), (PCA(1), ["decade", "age"])),
    "nested": make_column_transformer(
        (make_column_transformer((words(), ["build"]), remainder=numbers()), ["age", "build", "pressure"])
    ),
}


@pytest.mark.parametrize("name", SELECTIONS)
def test_columns(go: Go, name: str) -> None:
    X, y = patients()
    model, answers = go.from_python(SELECTIONS[name], X)
    assert answers["FeatureNamesOut"] == model.get_feature_names_out().tolist()
    assert answers["FeatureNamesIn"] == list(X)
    assert_same(go.ask(X[X.columns[::-1]])["Transform"], model.transform(X))
    go.from_python(make_pipeline(SELECTIONS[name], LogisticRegression()), X, np.where(y > 140, "high", "low"))


def test_columns_of_an_array(go: Go) -> None:
    X, y = patients()
    go.from_python(make_pipeline(SELECTIONS["positions"], Ridge()), X.to_numpy(), y)
    go.from_python(make_column_transformer((numbers(), [1]), remainder="passthrough"), X[["age", "pressure"]].to_numpy())


@pytest.mark.parametrize("output", ["default", "pandas"])
def test_categories_pass_through_to_a_later_step(go: Go, output: str) -> None:
    X, y = patients()
    fill = make_column_transformer(
        (SimpleImputer(strategy="constant"), ["build"]), (numbers(), ["pressure"]), remainder="passthrough"
    )
    encode = make_column_transformer(
        (OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1), [0, 7]), ("passthrough", [1, 3])
    )
    go.from_python(make_pipeline(fill, encode, LogisticRegression()).set_output(transform=output), X, y > 140)


def test_steps_keep_their_names(go: Go) -> None:
    X, y = patients()
    inner = Pipeline([("columns", SELECTIONS["names"]), ("nothing", "passthrough")])
    go.from_python(Pipeline([("prepare", inner), ("skipped", None), ("groups", KMeans(3, random_state=0))]), X)
    assert list(gpuaccel.load(go.path).named_steps) == ["columns", "groups"]
    go.from_python(make_pipeline(FrozenEstimator(numbers().fit(X[["age"]])), Ridge()), X[["age"]], y)


def notes() -> tuple[Any, Any]:
    X, y = patients()
    return X[:400].replace("?", "huge").assign(note=glosses()[0]), y[:400]


@pytest.mark.parametrize("vectorizer", [TfidfVectorizer(min_df=2), HashingVectorizer(n_features=32)], ids=repr)
def test_a_column_of_text(go: Go, vectorizer: Any) -> None:
    X, y = notes()
    columns = make_column_transformer(
        (vectorizer, "note"), (TargetEncoder(target_type="binary"), ["ward"]), (numbers(), ["pressure"])
    )
    go.from_python(make_pipeline(columns, LogisticRegression()), X, y > 140, text=("note",))


def test_columns_from_go(go: Go) -> None:
    X, y = notes()
    steps = [
        {"name": "n", "transformer": "SimpleImputer,StandardScaler", "columns": ["pressure", "age"]},
        {"name": "c", "transformer": "OneHotEncoder", "params": {"handle_unknown": "ignore"}, "kinds": ["category"]},
        {"name": "t", "transformer": "TfidfVectorizer", "params": {"max_features": 30}, "columns": ["note"]},
        {"name": "d", "transformer": "drop", "columns": ["decade"]},
    ]
    for last, target in ("LogisticRegression", y > 140), ("GaussianNB", y > 140), ("Ridge", y):
        model, answers = go.from_go(
            "ColumnTransformer," + last, X, target, "--text", "note", text=("note",), transformers=steps, remainder="passthrough"
        )
        assert model.feature_names_in_.tolist() == list(X)
        assert model[:-1].get_feature_names_out().tolist() == answers["FeatureNamesOut"]


@pytest.mark.parametrize(
    ("last", "bins"), [("Ridge", None), ("LogisticRegression", [140]), ("LogisticRegression", [100, 200]), ("PCA", None)]
)
def test_table_vectorizer(go: Go, last: str, bins: list[int] | None) -> None:
    X, y = notes()
    X = X.assign(id=np.arange(400), constant=1.0, flag=np.where(X["age"] > 60, 1, np.nan), smoker=X["male"].astype(object))
    X.loc[::9, ["note", "smoker"]] = np.nan
    target = None if last == "PCA" else np.array(["a", "b", "c"])[np.digitize(y, bins)] if bins else y + 0.5
    model = go.fit("TableVectorizer," + last, X[:300], target if target is None else target[:300], max_categories=8)
    answers = go.compare(model, X, text=("note",))
    assert model.feature_names_in_.tolist() == list(X)
    assert_same(pickle.loads(pickle.dumps(model[0])).transform(X), model[0].transform(X))
    if last != "PCA":
        assert model[:-1].get_feature_names_out().tolist() == answers["FeatureNamesOut"]


def test_table_vectorizer_of_vectors_and_several_texts(go: Go) -> None:
    texts, _ = glosses()
    letters = ["".join(chr(0x4E00 + ord(c) % 32) for c in line if c.isalpha()) for line in texts]  # a script without spaces
    X = pd.DataFrame({"first": texts, "size": np.arange(400) % 7 / 2, "second {}": letters})
    model = go.fit("TableVectorizer", X[:300], None, "--text", "first,second {}", max_terms=50)
    answers = go.compare(model, X, text=("first", "second {}"))
    assert model.get_feature_names_out().tolist() == answers["FeatureNamesOut"] and len(answers["FeatureNamesOut"]) == 101
    vectors = X[["size", "size"]].to_numpy() * [1, 3]
    vectors[::5] = np.nan
    go.compare(go.fit("TableVectorizer", vectors), vectors)


def test_joined_models_that_go_matches_by_name_are_refused(go: Go) -> None:
    X, y = patients()
    files = {}
    for name, model, columns in ("first", StandardScaler(), ["age", "decade"]), ("last", Ridge(), ["decade", "age"]):
        gpuaccel.save(model.fit(X[columns], y), go.path)
        files[name] = np.frombuffer(go.path.read_bytes(), np.uint8)
    go.path.write_bytes(gpuaccel._encode(gpuaccel._Model("RegressorPipeline", arrays=files)))
    with pytest.raises(gpuaccel.UnsupportedModelError, match="Ridge.*by name"):
        gpuaccel.load(go.path)


def test_table_vectorizer_of_dates_is_refused(go: Go) -> None:
    table = ROOT / "examples/serve/subscribers.csv"
    go.run(
        "gpuaccel", "fit", "TableVectorizer,LogisticRegression", table, "--target", "churned", "--drop-missing", "--out", go.path
    )
    with pytest.raises(gpuaccel.UnsupportedModelError, match="TableVectorizer.*column 'joined' holds dates"):
        gpuaccel.load(go.path)


def test_the_command_reads_the_file_that_pandas_read(go: Go) -> None:
    X, y = patients()  # which has booleans, and the category "?" beside empty cells
    X["ward"] = " " + X["ward"]
    X.assign(y=np.where(y > 140, " high", " low")).to_csv(go.folder / "table.csv", index=False)
    X = pd.read_csv(go.folder / "table.csv", float_precision="round_trip")
    y = X.pop("y")
    columns = make_column_transformer((OneHotEncoder(), ["build", "ward"]), remainder="passthrough", sparse_threshold=0)
    model = make_pipeline(columns, RandomForestClassifier(5, max_depth=6)).fit(X, y)
    gpuaccel.save(model, go.path)
    go.run("gpuaccel", "predict-proba", go.path, "table.csv", "--out", "answers.csv")
    assert_same(pd.read_csv(go.folder / "answers.csv"), model.predict_proba(X))
    assert f"{model.score(X, y):.3f}"[:-1] in go.run("gpuaccel", "score", go.path, "table.csv", "--target", "y")


def test_a_union(go: Go) -> None:
    X, y = notes()
    union = FeatureUnion([("none", "drop"), ("axes", PCA(1)), ("same", "passthrough"), ("scaled", numbers())])
    model, answers = go.from_python(union, X[["age", "body mass"]], loads=False)
    assert answers["FeatureNamesOut"] == model.get_feature_names_out().tolist()
    assert_same(gpuaccel.load(go.path).transform(X), model.transform(X[["age", "body mass"]]))
    terms = make_union(TfidfVectorizer(min_df=2), TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 2)))
    model, _ = go.from_python(make_pipeline(terms, Ridge()), X["note"].tolist(), y, loads=False)
    assert_same(gpuaccel.load(go.path).predict(pd.DataFrame({"text": X["note"]})), model.predict(X["note"]))
    go.from_python(make_pipeline(make_column_transformer((terms, "note"), (words(), ["ward"])), Ridge()), X, y, text=("note",))


@pytest.mark.parametrize("selector", [SelectKBest(chi2, k=3), VarianceThreshold(0.002), SelectFromModel(Ridge())], ids=repr)
def test_a_selector(go: Go, selector: Any) -> None:
    X, y = notes()
    go.from_python(make_pipeline(TfidfVectorizer(), selector, LogisticRegression()), X["note"].tolist(), y > 140)
    table = X[["age", "body mass", "male", "decade"]].assign(constant=1.0)
    model, answers = go.from_python(make_pipeline(FunctionTransformer(), selector, StandardScaler()), table, y > 140)
    assert answers["FeatureNamesOut"] == model[1:].get_feature_names_out().tolist()


def test_unions_and_selectors_that_are_refused(go: Go) -> None:
    X, y = dataset("iris")
    go.refuses(make_union(PCA(1), FunctionTransformer(np.log)).fit(X), "FeatureUnion: step 'functiontransformer'")
    go.refuses(FeatureUnion([("a", PCA(1))], transformer_weights={"a": 2}).fit(X), "transformer_weights=")
    go.refuses(RFE(Ridge()).fit(X, y), "RFE: it has no equal")
    go.refuses(VarianceThreshold().fit(np.eye(2, 10_001)), "would make dense")
    for unfitted in make_union(PCA()), SelectKBest():
        go.refuses(unfitted, "it is not fitted")


@pytest.mark.parametrize("flags", [(), ("--categories", "decade"), ("--missing", "-1,?")], ids=str)
def test_load_says_how_to_read_the_file_that_go_read(go: Go, flags: tuple[str, ...]) -> None:
    X, y = patients()
    X = X.fillna({"pressure": -1, "build": "?"}).drop(columns="male").assign(y=y)
    (table := go.folder / "table.csv").write_text(X.to_csv(index=False).replace(",", ", "), encoding="utf-8")
    go.run("gpuaccel", "fit", "TableVectorizer,Ridge", table, "--target", "y", "--out", go.path, *flags)
    go.run("gpuaccel", "predict", go.path, table, "--out", "answers.csv")
    with pytest.warns(UserWarning, match="without surrounding spaces") as caught:
        model = gpuaccel.load(go.path)
    advised = eval(str(caught[0].message).split(" use ")[-1], {"pandas": pd, "path": table})
    assert_same(model.predict(advised), pd.read_csv(go.folder / "answers.csv"))
    assert caught[0].filename == __file__


def test_load_is_quiet_where_go_cleaned_nothing(go: Go) -> None:
    X, y = patients()
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        go.fit("TableVectorizer,Ridge", X[["age", "pressure", "male"]], y)
        gpuaccel.save(words().fit(X[["ward"]]), go.path)
        gpuaccel.load(go.path)


def test_a_target_of_booleans_from_go(go: Go) -> None:
    X, y = patients()
    model, answers = go.from_go("LogisticRegression", X[["age", "body mass"]], y > 140)
    assert model.predict(X[["age", "body mass"]]).tolist() == [label == 1 for label in answers["Predict"]]
