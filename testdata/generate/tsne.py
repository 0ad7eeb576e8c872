"""Writes testdata/cases/tsne.json from scikit-learn. Run it from the repository's root."""

import json
from typing import Any
from unittest.mock import patch

import numpy as np
from scipy import sparse
from scipy.spatial.distance import squareform
from sklearn.manifold import TSNE, trustworthiness
from sklearn.manifold._t_sne import _gradient_descent

RANDOM = np.random.default_rng(0)


def rows_of(name: str, step: int) -> tuple[dict[str, Any], Any]:
    x = np.load(f"testdata/data/{name}.npy").astype(float)
    return {"file": f"{name}.npy", "rows": [0, len(x), step]}, x[::step]


def case(name: str, kind: str, inputs: dict[str, Any], params: dict[str, Any], **judged: tuple[Any, Any]) -> dict[str, Any]:
    rules = {key: rule for key, (_, rule) in judged.items()}
    expected = {key: np.vectorize(lambda v: float(f"{v:.7g}"))(value).tolist() for key, (value, _) in judged.items()}
    found = {"name": name, "estimator": "TSNE", "kind": kind, "data": inputs, "params": params}
    return found | {"expected": expected, "tolerance": rules} | ({} if kind == "quality" else {"tolerance_float32": rules})


def graph(name: str, step: int, **params: Any) -> dict[str, Any]:
    source, x = rows_of("wine_std_X", step)
    with patch.object(TSNE, "_tsne") as descent:
        TSNE(**params).fit(x)
    p = descent.call_args.args[0]
    upper = sparse.triu(sparse.coo_array(p if sparse.issparse(p) else squareform(p))).tocoo()
    # scikit-learn's search ends within 1e-5 of the entropy.
    rule = {"compare": "edges", "rtol": 3e-4, "atol": 1e-9}
    return case(name, "graph", {"X": source}, params, edges=(np.column_stack([upper.row, upper.col, upper.data]), rule))


def steps(name: str, dims: int, **params: Any) -> dict[str, Any]:
    """Four exaggerated steps and six more, all with a momentum of 0.8. Few, since the descent magnifies round-off."""
    source, x = rows_of("wine_std_X", 4)
    # No two points may coincide, since scikit-learn's tree would leave such a pair out of its sums.
    start, params = RANDOM.normal(size=(len(x), dims)).round(5), params | {"max_iter": 10, "learning_rate": 2}
    model = TSNE(dims, init=start.copy(), **params)
    model._EXPLORATION_MAX_ITER = 4
    with patch("sklearn.manifold._t_sne._gradient_descent", lambda *a, **k: _gradient_descent(*a, **k | {"momentum": 0.8})):
        points = model._fit(x)
    return case(
        name,
        "steps",
        {"X": source, "init": {"values": start.tolist()}},
        params,
        embedding=(points - points.mean(0), {"compare": "close", "rtol": 0, "atol": 1e-4}),
        n_iter=(model.n_iter_, {"compare": "exact"}),
    )


def quality(name: str, step: int, **params: Any) -> dict[str, Any]:
    source, x = rows_of("digits_X", step)
    model = TSNE(random_state=0, **params)
    trust = trustworthiness(x, model.fit_transform(x), n_neighbors=15)
    return case(
        name,
        "quality",
        {"X": source},
        params,
        kl_divergence=(model.kl_divergence_, {"compare": "at_most", "bound": round(1.05 * model.kl_divergence_, 4)}),
        trustworthiness=(trust, {"compare": "at_least", "bound": round(trust - 0.005, 4)}),
        learning_rate=(model.learning_rate_, {"compare": "exact"}),
        n_iter=(model.n_iter_, {"compare": "exact"}),
    )


def error(name: str, rows: int, **params: Any) -> dict[str, Any]:
    x = np.eye(rows, 4)
    try:
        TSNE(**params).fit(x)
    except ValueError:
        return {"name": name, "estimator": "TSNE", "kind": "error", "data": {"X": {"values": x.tolist()}}, "params": params}
    raise AssertionError(f"scikit-learn takes {name}")


CASES = [
    graph("affinities", 4, perplexity=4),
    graph("affinities cosine", 5, perplexity=2.5, metric="cosine"),
    graph("affinities manhattan", 5, perplexity=3, metric="manhattan"),
    graph("affinities of few rows", 12, perplexity=10),
    graph("affinities exact", 9, perplexity=3, method="exact"),
    steps("steps", 2, perplexity=5, angle=0),
    steps("steps on a line", 1, perplexity=8, early_exaggeration=4, angle=0),
    steps("steps exact", 2, perplexity=5, method="exact"),
    quality("digits", 1),
    quality("digits cosine random", 3, metric="cosine", init="random", perplexity=15),
    quality("digits on a line", 3, n_components=1),
    quality("digits in space", 3, n_components=3),
    error("one row", 1, perplexity=0.5),
    error("perplexity of all rows", 5, perplexity=5),
    error("too few steps", 5, perplexity=2, max_iter=249),
    error("four components", 5, perplexity=2, n_components=4),
    error("exaggeration under one", 5, perplexity=2, early_exaggeration=0.5),
    error("angle over one", 5, perplexity=2, angle=1.5),
]

with open("testdata/cases/tsne.json", "w") as file:
    file.write("[\n" + ",\n".join(json.dumps(c, separators=(",", ":")) for c in CASES) + "\n]\n")
