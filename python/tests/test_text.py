"""Vectorisers, on glosses and on text in many scripts."""

from typing import Any

import numpy as np
import pandas as pd
import pytest
from sklearn import naive_bayes, svm
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import CountVectorizer, HashingVectorizer, TfidfTransformer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from crossing import Go, every_script, glosses

VECTORIZERS = [
    (CountVectorizer, {}),
    (CountVectorizer, {"ngram_range": (1, 3), "stop_words": "english", "min_df": 2, "max_df": 0.5, "binary": True}),
    (CountVectorizer, {"analyzer": "char_wb", "ngram_range": (2, 3), "max_features": 300, "strip_accents": "unicode"}),
    (CountVectorizer, {"vocabulary": ["the", "και", "of", "absent"], "lowercase": False}),
    (CountVectorizer, {"token_pattern": r"(?:^|\s)([^\W\d]+(?:['-]\w+)?)", "strip_accents": "ascii", "stop_words": ["de", "la"]}),
    (TfidfVectorizer, {"min_df": 0.005, "max_df": 40}),
    (TfidfVectorizer, {"analyzer": "char", "ngram_range": (1, 2), "sublinear_tf": True, "norm": "l1", "max_features": 500}),
    (TfidfVectorizer, {"use_idf": False, "norm": None, "token_pattern": r"\S+"}),
    (TfidfVectorizer, {"smooth_idf": False}),
    (HashingVectorizer, {"n_features": 64}),
    (HashingVectorizer, {"n_features": 257, "alternate_sign": False, "norm": None, "ngram_range": (1, 2), "binary": True}),
]


def documents() -> list[str]:
    """Mixes the scripts, so that the fit sees each."""
    mixed = every_script() + glosses()[0][:60]
    return [mixed[i] for i in np.random.default_rng(0).permutation(len(mixed))]


@pytest.mark.parametrize(("cls", "params"), VECTORIZERS)
def test_vectorizer(go: Go, cls: Any, params: dict[str, Any]) -> None:
    crossed = (
        go.from_python(cls(**params), documents()),
        go.from_go(cls.__name__, [d for d in documents() if d.strip() and d.isprintable()], **params),
    )
    for model, answers in crossed:
        assert model.get_params().items() >= params.items()
        assert cls is HashingVectorizer or answers["FeatureNamesOut"] == model.get_feature_names_out().tolist()


def test_float32(go: Go) -> None:
    go.from_python(make_pipeline(TfidfVectorizer(dtype=np.float32), LogisticRegression()), *glosses(), tolerance=1e-5)


@pytest.mark.parametrize(
    "steps",
    [
        [TfidfVectorizer(ngram_range=(1, 2)), LogisticRegression()],
        [CountVectorizer(), TfidfTransformer(sublinear_tf=True), svm.LinearSVC()],
        [HashingVectorizer(n_features=2**14, alternate_sign=False), naive_bayes.MultinomialNB()],
        [TfidfVectorizer(), svm.SVC(kernel="linear")],
        [TfidfVectorizer(), TruncatedSVD(), naive_bayes.GaussianNB()],
    ],
    ids=lambda steps: ",".join(type(step).__name__ for step in steps),
)
def test_topics(go: Go, steps: list[Any]) -> None:
    texts, topics = glosses()
    common = np.isin(topics, ["artifact", "person", "plant", "animal"])
    texts, topics = np.array(texts)[common].tolist(), topics[common]
    go.from_python(make_pipeline(*steps), texts, topics)
    params: Any = {"alternate_sign": False, "n_features": 2**14} if isinstance(steps[0], HashingVectorizer) else {}
    go.from_go(",".join(type(step).__name__ for step in steps), texts, topics, **params)


def test_zeros_are_filled_for_a_step_that_needs_them(go: Go) -> None:
    go.from_go("TfidfVectorizer,StandardScaler,LogisticRegression", *glosses(), max_features=50)


def test_the_names_of_clusters(go: Go) -> None:
    texts, _ = glosses()
    model = go.fit("TfidfVectorizer,KMeans", texts, n_clusters=3)
    go.run("gpuaccel", "predict", go.path, "X.csv", "--out", "answers.csv")
    answers, labels = pd.read_csv(go.folder / "answers.csv"), model.predict(texts)
    assert answers.to_numpy().tolist() == [[label, model[-1].cluster_names_[label]] for label in labels]
