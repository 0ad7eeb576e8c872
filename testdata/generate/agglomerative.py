"""Writes testdata/cases/agglomerative.json from scikit-learn and SciPy. Run it from the repository's root."""

import json
from typing import Any

import numpy as np
from scipy.cluster import hierarchy
from sklearn.cluster import AgglomerativeClustering

CUTS = [1, 2, 7, 30]
GRID = np.random.default_rng(0).integers(0, 4, (40, 3)).astype(float)
EXACT = {"compare": "exact"}


def case(name: str, x: Any, error: bool = False, **params: Any) -> dict[str, Any]:
    """x is rows, or the name of a data set and a range of its rows."""
    if isinstance(x, tuple):
        source, rows = {"file": f"{x[0]}.npy", "rows": x[1]}, np.load(f"testdata/data/{x[0]}.npy")[slice(*x[1])].astype(float)
    else:
        source, rows = {"values": x.tolist()}, x
    found = {
        "name": name,
        "estimator": "AgglomerativeClustering",
        "kind": "error" if error else "value",
        "data": {"X": source},
        "params": params,
    }
    if error:
        return found
    model = AgglomerativeClustering(compute_distances=True, **params).fit(rows)
    again = params | {"distance_threshold": None}
    linkage = hierarchy.linkage(rows, model.linkage, model.metric.replace("manhattan", "cityblock"))
    assert (linkage[:, :2] == np.sort(model.children_)).all()
    expected = {
        "labels": model.labels_,
        "n_clusters": model.n_clusters_,
        "children": model.children_,
        "distances": model.distances_,
        "sizes": linkage[:, 3].astype(int),
        "cuts": [AgglomerativeClustering(**again | {"n_clusters": k}).fit(rows).labels_ for k in CUTS],
    }
    # SciPy's cosine distance cancels, and so is only good to about 1e-16 of 1.
    rules: dict[str, Any] = dict.fromkeys(expected, EXACT) | {"distances": {"compare": "close", "rtol": 1e-12, "atol": 1e-15}}
    found |= {"expected": {key: np.asarray(v).tolist() for key, v in expected.items()}, "tolerance": rules}
    if (rows == rows.astype(np.float32)).all():
        found["tolerance_float32"] = rules
    return found


WINE, CANCER = ("wine_std_X", [0, 178, 3]), ("breast_cancer_X", [0, 569, 4])
CASES = [
    case("ward on wine", WINE, n_clusters=3),
    case("ward on wide rows", ("breast_cancer_X", [0, 569, 12]), n_clusters=4),
    case("ward on mixed units", CANCER, n_clusters=None, distance_threshold=700),
    *(
        case(f"{linkage} {metric}", WINE, n_clusters=5, linkage=linkage, metric=metric)
        for linkage in ("single", "average", "complete")
        for metric in ("euclidean", "manhattan", "cosine")
    ),
    case("single below a threshold", CANCER, n_clusters=None, distance_threshold=40, linkage="single"),
    case("complete with ties", GRID, n_clusters=None, distance_threshold=3, linkage="complete", metric="manhattan"),
    case("average with ties", GRID, n_clusters=4, linkage="average", metric="manhattan"),
    case("ward with the cosine", GRID, error=True, metric="cosine"),
    case("a count and a threshold", GRID, error=True, n_clusters=2, distance_threshold=1),
    case("more clusters than rows", GRID[:3], error=True, n_clusters=4),
    case("one row", GRID[:1], error=True, n_clusters=1),
]

with open("testdata/cases/agglomerative.json", "w") as file:
    file.write("[\n" + ",\n".join(json.dumps(c, separators=(",", ":")) for c in CASES) + "\n]\n")
