"""Writes testdata/cases/spectral_*.json from scikit-learn. Run it from the repository's root."""

import json
import warnings
from typing import Any

import numpy as np
from scipy.linalg import eigvalsh
from scipy.sparse import csr_array
from scipy.sparse.csgraph import laplacian
from sklearn.cluster import SpectralClustering
from sklearn.manifold import SpectralEmbedding
from sklearn.metrics import adjusted_rand_score

RANDOM = np.random.default_rng(0)
# Weights in sixteenths, which float32 holds exactly: three groups, not symmetric, with a diagonal and an isolated row.
GROUPS = np.arange(30) % 3
WEIGHTS = RANDOM.integers(1, 17, (30, 30)) / 16 * (RANDOM.random((30, 30)) < np.where(GROUPS == GROUPS[:, None], 0.6, 0.04))
LONELY = WEIGHTS * np.outer(np.arange(30) != 4, np.arange(30) != 4)
# One row's affinities are near 1e-11, and so its degree is far below the others'.
OUTLIER = np.vstack([RANDOM.normal(size=(40, 2)).round(2) * [1, 0.5], [[7, 0.25]]])
NEIGHBOURS: dict[str, Any] = {"affinity": "nearest_neighbors", "n_neighbors": 15}

warnings.filterwarnings("ignore", "Array is not symmetric|Graph is not fully connected|k >= N")


def case(name: str, estimator: Any, x: Any, rows: list[int] | None = None, **params: Any) -> dict[str, Any]:
    if isinstance(x, str):
        source = {"file": f"{x}.npy"} | ({"rows": rows} if rows else {})
        x = np.load(f"testdata/data/{x}.npy")[slice(*rows) if rows else slice(None)].astype(float)
    else:
        source = {"values": x.tolist()}
    found = {"name": name, "estimator": estimator.__name__, "kind": "value", "data": {"X": source}, "params": params}
    try:
        model = estimator(random_state=0, **params).fit(x)
    except (ValueError, TypeError):
        return found | {"kind": "error"}
    affinity = csr_array(model.affinity_matrix_).toarray()
    matrix = laplacian((affinity + affinity.T) / 2, normed=True)
    np.fill_diagonal(matrix, 1)
    values = eigvalsh(matrix)
    rules: dict[str, Any] = {"eigenvalues": {"compare": "close", "rtol": 0, "atol": 1e-10}}
    if estimator is SpectralClustering:
        expected = {"labels": model.labels_, "eigenvalues": values[: params.get("n_components", model.n_clusters)]}
        for seed in range(1, 10):  # our seeds are not scikit-learn's, so the answer must not depend on them
            assert adjusted_rand_score(model.labels_, estimator(random_state=seed, **params).fit(x).labels_) == 1, name
        rules["labels"] = {"compare": "partition"}
    else:
        expected = {"embedding": model.embedding_.round(11), "eigenvalues": values[1 : 1 + model.n_components]}
        rules["embedding"] = {"compare": "close", "rtol": 0, "atol": 1e-5 * np.abs(model.embedding_).max()}
    found |= {"expected": {key: v.tolist() for key, v in expected.items()}, "tolerance": rules}
    if params.get("affinity") == "precomputed":
        found["tolerance_float32"] = rules
    return found


EMBEDDINGS = [
    case("wine", SpectralEmbedding, "wine_std_X"),
    case("wine under the RBF kernel", SpectralEmbedding, "wine_std_X", [0, 178, 2], affinity="rbf", n_components=3),
    case("digits", SpectralEmbedding, "digits_pca_X", [0, 1797, 12], n_neighbors=12, n_components=5),
    case("an outlier", SpectralEmbedding, OUTLIER, affinity="rbf", gamma=1.0),
    case("weights", SpectralEmbedding, WEIGHTS * 64, affinity="precomputed", n_components=4),
    case("an isolated row", SpectralEmbedding, LONELY, affinity="precomputed"),
    case("too many neighbours", SpectralEmbedding, OUTLIER, n_neighbors=42),
    case("not square", SpectralEmbedding, OUTLIER, affinity="precomputed"),
]
CLUSTERINGS = [
    *(
        case(f"wine by {how}", SpectralClustering, "wine_std_X", n_clusters=3, assign_labels=how, **NEIGHBOURS)
        for how in ("kmeans", "discretize", "cluster_qr")
    ),
    case("digits", SpectralClustering, "digits_pca_X", [0, 1797, 6], affinity="nearest_neighbors", assign_labels="cluster_qr"),
    case("iris", SpectralClustering, "iris_X", n_clusters=3),
    case("more vectors", SpectralClustering, "wine_std_X", [0, 178, 2], n_clusters=2, n_components=3, gamma=0.1),
    case("weights", SpectralClustering, WEIGHTS, n_clusters=3, affinity="precomputed"),
    case("too many clusters", SpectralClustering, OUTLIER, n_clusters=42),
]

for file, cases in (("spectral_embedding", EMBEDDINGS), ("spectral_clustering", CLUSTERINGS)):
    with open(f"testdata/cases/{file}.json", "w") as out:
        out.write("[\n" + ",\n".join(json.dumps(c, separators=(",", ":")) for c in cases) + "\n]\n")
