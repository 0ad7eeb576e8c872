"""CalibratedClassifierCV."""

from typing import Any

import numpy as np
import pytest
import sklearn
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import GradientBoostingClassifier, HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC, LinearSVC

import gpuaccel
from crossing import ROOT, Go, dataset, glosses, patients

TREES = [
    RandomForestClassifier(5, max_depth=3, random_state=0),
    GradientBoostingClassifier(n_estimators=3, random_state=0),
    HistGradientBoostingClassifier(max_iter=3),
]


@pytest.mark.parametrize("classifier", [None, SVC(), GaussianNB(), KNeighborsClassifier(), *TREES], ids=repr)
@pytest.mark.parametrize("method", ["sigmoid", "isotonic"])
@pytest.mark.parametrize("classes", [2, 3])
def test_classifiers(go: Go, classifier: Any, method: str, classes: int) -> None:
    X, y = dataset("diabetes")
    labels = np.array(["low", "high", "very high"])[np.digitize(y, [120, 200][: classes - 1])]
    calibrated = CalibratedClassifierCV(classifier, method=method, cv=2, ensemble=classes == 3)
    go.from_python(make_pipeline(StandardScaler(), calibrated), X, labels, loads=classifier not in TREES)


def test_a_table(go: Go) -> None:
    X, y = patients()
    columns = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), ["build", "ward"]), (SimpleImputer(), ["pressure"])
    )
    go.from_python(CalibratedClassifierCV(make_pipeline(columns, LogisticRegression()), cv=3), X, y > 140)
    frozen = FrozenEstimator(make_pipeline(columns, LinearSVC()).fit(X, np.where(y > 140, 1, -1)))
    go.from_python(CalibratedClassifierCV(frozen), X, np.where(y > 140, 1, -1))
    encoded = CalibratedClassifierCV(make_pipeline(OneHotEncoder(handle_unknown="ignore"), LinearSVC()))
    go.from_python(make_pipeline(SimpleImputer(strategy="most_frequent"), encoded), X[["build", "ward"]], y > 140)


def test_text(go: Go) -> None:
    texts, topics = glosses()
    topics = np.array(["a", "b", "c"], object)[np.unique(topics, return_inverse=True)[1] % 3]
    go.from_python(CalibratedClassifierCV(make_pipeline(TfidfVectorizer(), LinearSVC()), cv=2), texts, topics)
    go.from_python(make_pipeline(TfidfVectorizer(), CalibratedClassifierCV(SVC(), cv=2)), texts, topics)


def test_from_go(go: Go) -> None:
    variants = ROOT / "estimators/testdata/v1/variants"
    go.path.write_bytes((variants / "CalibratedClassifierCV-sigmoid.model").read_bytes())
    model = gpuaccel.load(go.path)
    go.compare(model, np.random.default_rng(0).normal(size=(50, model.n_features_in_)))
    with pytest.raises(gpuaccel.UnsupportedModelError, match="only by round-off"):  # of naive Bayes, next to 1
        gpuaccel.load(variants / "CalibratedClassifierCV-isotonic.model")


def test_refusals(go: Go) -> None:
    X, y = dataset("iris")
    go.refuses(CalibratedClassifierCV(SVC(decision_function_shape="ovo")).fit(X, y), "decision_function_shape='ovo'")
    go.refuses(CalibratedClassifierCV(LinearSVC(multi_class="crammer_singer")).fit(X, y), "CV: LinearSVC: multi_class")
    steep = CalibratedClassifierCV(GaussianNB(), method="isotonic").fit(*dataset("digits"))
    go.refuses(steep, "only by round-off")
    split = np.flatnonzero(y > 0), np.arange(len(y))
    go.refuses(CalibratedClassifierCV(cv=[split]).fit(X, y), "only some of the classes")
    if tuple(map(int, sklearn.__version__.split(".")[:2])) >= (1, 8):
        go.refuses(CalibratedClassifierCV(method="temperature").fit(X, y), "method='temperature'")
