"""What cannot cross is refused by name."""

import inspect
from typing import Any

import numpy as np
import pandas as pd
import pytest
from sklearn import ensemble as en
from sklearn import linear_model as lm
from sklearn import preprocessing as pp
from sklearn.compose import ColumnTransformer, make_column_transformer
from sklearn.covariance import EmpiricalCovariance
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.kernel_ridge import KernelRidge
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import BernoulliNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.svm import SVC, LinearSVC

import gpuaccel
from crossing import Go, dataset, glosses


class Doubled(pp.StandardScaler):  # type: ignore[misc]
    def transform(self, X: Any, copy: Any = None) -> Any:
        return 2 * super().transform(X)


OF_NUMBERS = [
    (Doubled(), "Doubled: it is a subclass"),
    (
        Pipeline([("log", pp.FunctionTransformer(np.log)), ("model", lm.Ridge())]),
        r"step 'log' \(FunctionTransformer\): it has no equal",
    ),
    (
        make_pipeline(ColumnTransformer([("inner", make_pipeline(pp.StandardScaler(), pp.PowerTransformer()), [0])]), lm.Ridge()),
        "step 'columntransformer'.*step 'inner'.*PowerTransformer",
    ),
    (ColumnTransformer([("a", "passthrough", [0])], transformer_weights={"a": 2}), "transformer_weights="),
    (make_column_transformer(("passthrough", [0, 0])), "takes a column twice"),
    (
        make_column_transformer(("passthrough", [0]), (pp.StandardScaler(), [0]), verbose_feature_names_out=False),
        "another step gives 'x0'",
    ),
    (make_pipeline(*(pp.StandardScaler() for _ in range(18))), "16 deep"),
    (GridSearchCV(lm.Ridge(), {"alpha": [1]}, refit=False), "GridSearchCV.*refit=False"),
    (SVC(kernel=lambda a, b: a @ b.T), "SVC: "),
    (pp.TargetEncoder(target_type="binary"), "'binary' of 3 classes"),
    (BernoulliNB(alpha=0), "probability of 1"),
    (PCA(0), "no components"),
    (SVC(kernel="poly", degree=0), "degree=0"),
    (KernelRidge(kernel="laplacian"), "kernel='laplacian'"),
    (KNeighborsClassifier(p=3), "metric='minkowski'"),
    (KNeighborsClassifier(weights=np.exp), "weights are a function"),
    (LinearSVC(multi_class="crammer_singer"), "multi_class='crammer_singer'"),
    (lm.SGDClassifier(loss="modified_huber"), "loss='modified_huber'"),
    (en.GradientBoostingRegressor(n_estimators=1, init=lm.Ridge()), "init is an estimator"),
    (pp.OneHotEncoder(feature_name_combiner=lambda name, category: name), "feature_name_combiner="),
    (pp.OrdinalEncoder(max_categories=2, handle_unknown="use_encoded_value", unknown_value=2**30), "unknown_value="),
    (SimpleImputer(strategy=np.max), "strategy is a function"),
]


@pytest.mark.parametrize(("model", "message"), OF_NUMBERS, ids=[message for _, message in OF_NUMBERS])
def test_a_setting(go: Go, model: Any, message: str) -> None:
    go.refuses(model.fit(*dataset("iris")), message)


def test_a_fit(go: Go) -> None:
    X, y = dataset("iris")
    go.refuses(SVC(kernel="precomputed").fit(X @ X.T, y), "kernel='precomputed'")
    for model in en.RandomForestRegressor(1), en.RandomForestClassifier(1), KNeighborsClassifier(), lm.RidgeClassifier():
        go.refuses(model.fit(X, np.eye(3, dtype=int)[y]), "several outputs")
    go.refuses(lm.Ridge(alpha=np.array([1, 2])).fit(X, X[:, :2]), "an alpha for each target")
    go.refuses(en.RandomForestClassifier(1).fit(X, 0 * y), "only one class")
    go.refuses(MultinomialNB().fit(X, y).set_params(alpha=9), "may have changed since the fit")
    go.refuses(PCA(whiten=True, svd_solver="full").fit(np.hstack([X, X])), "whiten=True")
    go.refuses(EmpiricalCovariance().fit(np.hstack([X, X])), "singular")
    with np.errstate(all="ignore"):
        go.refuses(pp.StandardScaler().fit([[np.nan, 1], [np.nan, 2]]), "mean is not finite")


@pytest.mark.parametrize("cls", [cls for cls in gpuaccel._FORMS if "Hashing" not in cls.__name__], ids=lambda cls: cls.__name__)
def test_unfitted(go: Go, cls: Any) -> None:
    go.refuses(cls([]) if cls is ColumnTransformer else cls(), f"{cls.__name__}: it is not fitted")


@pytest.mark.parametrize("thing", [None, "a string", [1], Pipeline([("only", "passthrough")]), lm.Ridge], ids=repr)
def test_what_is_not_an_estimator(go: Go, thing: Any) -> None:
    go.refuses(thing, "no estimator|no equal")


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (["a", ""], "an empty category"),
        (["a", "a "], "differ only in surrounding spaces"),
        (["a", None, np.nan], "both None and NaN"),
        ([2**53 + 1, 0], "that float64 holds"),
        ([b"a", b"b"], "must be all text"),
        (["\ud800", "b"], "is not Unicode"),
    ],
)
def test_categories(go: Go, values: list[Any], message: str) -> None:
    go.refuses(pp.OneHotEncoder().fit(pd.DataFrame({"city": values}, dtype=object)), message)


def test_categories_in_float32(go: Go) -> None:
    go.refuses(pp.OneHotEncoder().fit(np.array([[0.1], [1]], np.float32)), "float32 rounded")
    table = pd.DataFrame({"rate": np.array([0.1, 1], np.float32), "city": ["Oslo", "Lima"]})
    go.refuses(make_pipeline(SimpleImputer(strategy="most_frequent"), pp.OneHotEncoder()).fit(table), "'rate'.*float32 rounded")
    go.from_python(pp.OneHotEncoder(), np.array([[0.5], [1], [np.nan]] * 2, np.float32))


def test_none_that_an_imputer_leaves(go: Go) -> None:
    model = make_pipeline(SimpleImputer(strategy="constant"), pp.OneHotEncoder())
    go.refuses(model.fit(pd.DataFrame({"city": ["Oslo", None]}, dtype=object)), "column 'city' has None")


@pytest.mark.filterwarnings("ignore:The parameter")
@pytest.mark.parametrize(
    "params",
    [{"analyzer": str.split}, {"tokenizer": str.split}, {"preprocessor": str.upper}, {"strip_accents": str.upper}]
    + [{"encoding": "latin-1"}, {"dtype": np.int8}]
    + [
        {"token_pattern": p}
        for p in (r"\w+(?= )", r"(\w)\1", r"(?i)[a-z]+", r"(?x) \w+", r"\w++", r"(?:\w*)+", r"\w{1,2000}", r"\w+$|\w\Z")
    ],
    ids=str,
)
def test_text(go: Go, params: dict[str, Any]) -> None:
    go.refuses(CountVectorizer(**params).fit(glosses()[0][:20]), f"CountVectorizer: .*{next(iter(params))}")


def test_what_go_has_and_python_lacks(go: Go) -> None:
    X, y = dataset("iris")
    with pytest.raises(gpuaccel.UnsupportedModelError, match=r"step 2 \(RandomForestClassifier\)"):
        go.fit("StandardScaler,RandomForestClassifier", X, y, n_estimators=1)
    with pytest.raises(gpuaccel.UnsupportedModelError, match="token_pattern"):
        go.fit("TfidfVectorizer", glosses()[0], token_pattern=r"[\w\pM]{2,}")
    with pytest.raises(gpuaccel.UnsupportedModelError, match="out of order"):
        go.fit("OrdinalEncoder", y[:, None].astype(float), categories=[[2, 0, 1]])


def test_a_parameter_from_a_later_scikit_learn(go: Go, monkeypatch: pytest.MonkeyPatch) -> None:
    model, signature = TfidfVectorizer().fit(["some words"]), inspect.signature(TfidfVectorizer)
    added = inspect.Parameter("stem", inspect.Parameter.KEYWORD_ONLY, default=False)
    monkeypatch.setattr(
        TfidfVectorizer, "__signature__", signature.replace(parameters=[*signature.parameters.values(), added]), raising=False
    )
    model.stem = True
    go.refuses(model, "stem=True")
    model.stem = False
    gpuaccel.save(model, go.path)
