"""What the tests share: real data, the Go side, and the comparison of the two sides' answers."""

import json
import pathlib
import subprocess
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone, is_classifier
from sklearn.pipeline import Pipeline

import gpuaccel

ROOT = pathlib.Path(__file__).parents[2]
QUERIES = {
    "predict": "Predict",
    "predict_proba": "PredictProba",
    "decision_function": "DecisionFunction",
    "score_samples": "ScoreSamples",
    "mahalanobis": "Mahalanobis",
    "transform": "Transform",
}


def dataset(name: str) -> tuple[Any, Any]:
    """Returns X and y, in a fixed shuffled order. A name such as wine_std is the standardised columns."""
    X, y = (np.load(ROOT / f"testdata/data/{stem}.npy") for stem in (name + "_X", name.split("_std")[0] + "_y"))
    order = np.random.default_rng(0).permutation(len(X))
    return X[order].astype(float), y[order].astype(float if name.startswith("diabetes") else int)


def patients() -> tuple[Any, Any]:
    """Returns the diabetes study as a table of every kind of column, some of them binned and given gaps, and its target."""
    X, y = dataset("diabetes")
    table = pd.DataFrame({"age": X[:, 0], "body mass": X[:, 2], "pressure": X[:, 3], "male": X[:, 1] == 2})
    table["decade"] = (X[:, 0] // 10 * 10).astype(int)
    table["build"] = np.array(["slim", "médium", "large", "very large", "?"])[np.digitize(X[:, 2], [22, 27, 33, 39])]
    table["ward"] = [f"w{int(v) // 2}" for v in X[:, 9]]
    table.loc[::7, "pressure"] = np.nan
    table.loc[::11, "build"] = np.nan
    return table, y


def glosses() -> tuple[list[str], Any]:
    table = pd.read_csv(ROOT / "testdata/text/glosses.csv")
    return table["text"].tolist(), table["topic"].to_numpy(object)


def every_script() -> list[str]:
    corpora = json.loads((ROOT / "testdata/text/corpora.json").read_text(encoding="utf-8"))
    return [document for corpus in corpora.values() for document in corpus if isinstance(document, str)]


def assert_same(got: Any, want: Any, tolerance: float = 1e-10) -> None:
    """Compares numbers relative to the largest, and text exactly. A NaN matches only a missing value that is wanted."""
    assert not isinstance(got, dict), got
    got, want = (np.asarray(v.toarray() if sparse.issparse(v) else v) for v in (got, want))
    assert got.size == want.size > 0 and len(got) == len(want), (got.shape, want.shape)
    got, want = got.ravel(), want.ravel()
    assert (pd.isna(got) == pd.isna(want)).all()
    got, want = got[~pd.isna(want)], want[~pd.isna(want)]
    is_text = np.array([isinstance(v, str) for v in want]) if want.dtype.kind in "OU" else np.zeros(len(want), bool)
    assert got[is_text].tolist() == want[is_text].tolist()
    got, want = got[~is_text].astype(float), want[~is_text].astype(float)
    np.testing.assert_allclose(got, want, rtol=0, atol=tolerance * abs(want).max(initial=0), equal_nan=False)


def _cells(values: Any) -> Any:
    return np.where(pd.isna(values), None, np.asarray(values, object)).tolist()  # type: ignore[call-overload]


def _input(X: Any, text: tuple[str, ...]) -> dict[str, Any]:
    if isinstance(X, list):
        return {"Columns": [{"Name": "text", "Kind": "text", "Texts": X}]}
    if not isinstance(X, pd.DataFrame) and X.dtype != object:
        return {"Rows": _cells(X.toarray() if sparse.issparse(X) else X), "Sparse": sparse.issparse(X)}
    columns = []
    for name, values in pd.DataFrame(X).items():
        cells = _cells(values)
        if any(isinstance(cell, str) for cell in cells):
            columns.append({"Name": str(name), "Kind": "text" if name in text else "category", "Texts": cells})
        else:
            kind = "boolean" if all(isinstance(cell, bool) for cell in cells) else "number"
            columns.append(
                {"Name": str(name), "Kind": kind, "Numbers": [cell if cell is None else float(cell) for cell in cells]}
            )
    return {"Columns": columns}


@dataclass
class Go:
    """The command and the driver, and a folder for one test's files."""

    programs: pathlib.Path
    folder: pathlib.Path

    @property
    def path(self) -> pathlib.Path:
        return self.folder / "test.model"

    def run(self, program: str, *arguments: Any, stdin: str = "") -> str:
        command = [str(self.programs / program), *map(str, arguments)]
        done = subprocess.run(command, input=stdin, capture_output=True, encoding="utf-8", cwd=self.folder)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def ask(self, X: Any, text: tuple[str, ...] = (), records: bool = False) -> Any:
        given = _input(X, text)
        if records:
            given["Records"] = [dict(zip(X.columns, row, strict=True)) for row in _cells(X)]
        return json.loads(self.run("driver", self.path, stdin=json.dumps(given)))

    def compare(self, model: Any, X: Any, tolerance: float = 1e-10, text: tuple[str, ...] = (), skip: str = "") -> Any:
        """Checks that the saved model answers in Go every query that this one does, and returns Go's answers."""
        final = model[-1] if isinstance(model, Pipeline) else model
        serves = isinstance(X, pd.DataFrame) and is_classifier(model) and hasattr(model, "feature_names_in_")
        answers = self.ask(X, text, records=serves)
        queries = [name for name in QUERIES if hasattr(model, name) and name not in skip.split()]
        if type(final).__name__ == "PCA":
            queries.remove("score_samples")  # which Go lacks
        assert queries
        for name in queries:
            want, got = getattr(model, name)(X), answers[QUERIES[name]]
            if name == "predict" and np.ndim(want) == 2:
                got = answers["PredictMulti"]
            if name == "predict" and answers["ClassNames"]:
                got, want = [answers["ClassNames"][label] for label in got], np.char.strip(want.astype(str))
            assert got is not None, f"Go has no {name}"
            assert_same(got, want, tolerance)
        if serves:
            assert [record["Label"] for record in answers["Records"]] == answers["Predict"]
            if "predict_proba" in queries:
                names = answers["ClassNames"] or map(str, answers["Classes"])
                assert_same(
                    pd.DataFrame(r["Probabilities"] for r in answers["Records"])[list(names)], model.predict_proba(X), tolerance
                )
        return answers

    def from_python(self, model: Any, X: Any, y: Any = None, *, loads: bool = True, **options: Any) -> Any:
        """Fits to two thirds of the rows, and checks Go's answers for all of them, and those of the model that load gives."""
        rows = (X.shape[0] if hasattr(X, "shape") else len(X)) * 2 // 3
        model = clone(model).fit(X[:rows], None if y is None else y[:rows])
        gpuaccel.save(model, self.path)
        answers = self.compare(model, X, **options)
        for _ in range(2 if loads else 0):  # what load gives can be saved again
            assert_same_model(loaded := gpuaccel.load(self.path), model, X, options.get("tolerance", 1e-10))
            gpuaccel.save(loaded, self.path)
        return model, answers

    def fit(self, estimator: str, X: Any, y: Any = None, *flags: str, **params: Any) -> Any:
        """Fits with the command, and returns the model as Python loads it."""
        if sparse.issparse(X):
            sparse.save_npz(self.folder / (data := "X.npz"), X)
        elif isinstance(X, np.ndarray):
            np.save(self.folder / (data := "X.npy"), X)
        else:
            pd.DataFrame({"text": X} if isinstance(X, list) else X).to_csv(self.folder / (data := "X.csv"), index=False)
        if y is not None:
            pd.DataFrame(y).add_prefix("y").to_csv(self.folder / "y.csv", index=False)
            flags += ("--target", "./y.csv")
        (self.folder / "params.json").write_text(json.dumps(params))
        self.run("gpuaccel", "fit", estimator, data, "--params", "params.json", "--out", self.path, "--backend", "cpu", *flags)
        return gpuaccel.load(self.path)

    def from_go(self, estimator: str, X: Any, y: Any = None, *flags: str, text: tuple[str, ...] = (), **params: Any) -> Any:
        """Fits to two thirds of the rows in Go, and checks Python's answers for all, also once it has saved the model."""
        rows = (X.shape[0] if hasattr(X, "shape") else len(X)) * 2 // 3
        model = self.fit(estimator, X[:rows], None if y is None else y[:rows], *flags, **params)
        answers = self.compare(model, X, text=text)
        clone(model).fit(X, y)
        gpuaccel.save(model, self.path)
        self.compare(model, X, text=text)
        return model, answers

    def refuses(self, model: Any, message: str) -> None:
        """Checks that save refuses the model, and leaves the file that was there."""
        self.path.write_bytes(b"before")
        with pytest.raises(gpuaccel.UnsupportedModelError, match=message):
            gpuaccel.save(model, self.path)
        assert self.path.read_bytes() == b"before" and list(self.folder.iterdir()) == [self.path]


def assert_same_model(loaded: Any, model: Any, X: Any, tolerance: float = 1e-10) -> None:
    assert type(loaded) is type(model)
    clone(loaded)
    for name in QUERIES:
        assert hasattr(loaded, name) == hasattr(model, name)
        if hasattr(model, name) and not (name == "score_samples" and hasattr(model, "transform")):
            want = getattr(model, name)(X)
            with warnings.catch_warnings():
                warnings.filterwarnings("error", message=".*feature names")
                got = getattr(loaded, name)(X)
            assert_same(got, want, tolerance)
            assert np.shape(got) == np.shape(want) and sparse.issparse(got) == sparse.issparse(want)
    for name in "feature_names_in_", "classes_", "n_features_in_":
        assert np.array_equal(getattr(loaded, name, []), getattr(model, name, [])), name
    if is_classifier(model):
        assert loaded.classes_.dtype == model.classes_.dtype
    if not isinstance(model, Pipeline):
        if hasattr(model, "get_feature_names_out") and "Hashing" not in repr(model):
            assert loaded.get_feature_names_out().tolist() == model.get_feature_names_out().tolist()
        plain = {k: v for k, v in model.get_params(deep=False).items() if v is None or isinstance(v, int | str)}
        assert {k: loaded.get_params()[k] for k in plain} == plain
