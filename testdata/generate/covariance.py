"""Writes the cases of covariance, IncrementalPCA and LocalOutlierFactor from scikit-learn. Run it from the repository's root."""

import json
from typing import Any

import numpy as np
from sklearn.covariance import EmpiricalCovariance, LedoitWolf
from sklearn.decomposition import IncrementalPCA
from sklearn.neighbors import LocalOutlierFactor

Json = dict[str, Any]


def source(dataset: str, rows: list[int], cols: list[int] | None = None) -> Json:
    return {"file": f"{dataset}_X.npy", "rows": rows} | ({"cols": cols} if cols else {})


def load(where: Json) -> Any:
    x = np.load(f"testdata/data/{where['file']}").astype(np.float64)[slice(*where["rows"])]
    return x[:, where["cols"]] if "cols" in where else x


def case(name: str, model: Any, params: Json, data: Json, expected: Json, tolerance: float) -> Json:
    """Judges each result within a share of its greatest value. Rounding the input to float32 loosens that."""

    def rules(share: float) -> Json:
        return {k: {"compare": "close", "atol": float(f"{share * np.abs(v).max():.1e}")} for k, v in expected.items()}

    return {
        "name": name,
        "estimator": type(model).__name__,
        "kind": "value",
        "data": data,
        "params": params,
        "expected": {k: [float(f"{v:.12g}") for v in np.ravel(values)] for k, values in expected.items()},
        "tolerance": rules(tolerance),
        "tolerance_float32": rules(1e-4),
    }


def covariance(name: str, kind: Any, train: Json, test: Json, **params: Any) -> Json:
    x, queries = load(train), load(test)
    model = kind(**params).fit(x)
    expected = {
        "location": model.location_,
        "covariance": model.covariance_,
        "precision": model.get_precision(),
        "mahalanobis": model.mahalanobis(queries),
        "frobenius": model.error_norm(np.eye(x.shape[1])),
        "spectral": model.error_norm(np.eye(x.shape[1]), norm="spectral"),
    }
    if np.linalg.matrix_rank(model.covariance_) == x.shape[1]:  # otherwise the score is -inf, or round-off
        expected["score"] = model.score(queries)
    if kind is LedoitWolf:
        expected["shrinkage"] = model.shrinkage_
    return case(name, model, params, {"X": train, "X_test": test}, expected, 1e-9)


def incremental(name: str, train: Json, **params: Any) -> Json:
    step = train["rows"][2] if len(train["rows"]) > 2 else 1
    test = train | {"rows": [step, 4 * step, step]}
    model = IncrementalPCA(**params).fit(load(train))
    keys = ["components", "explained_variance", "explained_variance_ratio", "singular_values", "mean", "var"]
    expected = {key: getattr(model, key + "_") for key in [*keys, "n_samples_seen"]}
    expected["transform"] = model.transform(load(test))
    expected["inverse_transform"] = model.inverse_transform(expected["transform"])
    return case(name, model, params, {"X": train, "X_test": test}, expected, 1e-9)


def local(name: str, dataset: str, stop: int, **params: Any) -> Json:
    train, test = source(dataset, [0, stop, 2]), source(dataset, [1, 200, 14])
    model = LocalOutlierFactor(novelty=True, **params).fit(load(train))
    expected = {
        "negative_outlier_factor": model.negative_outlier_factor_,
        "offset": model.offset_,
        "n_neighbors": model.n_neighbors_,
        "fit_predict": LocalOutlierFactor(**params).fit_predict(load(train)),
        "score_samples": model.score_samples(load(test)),
        "decision_function": model.decision_function(load(test)),
        "predict": model.predict(load(test)),
    }
    # scikit-learn adds 1e-10 to distances.
    return case(name, model, params, {"X": train, "X_test": test}, expected, 1e-8)


def write(file: str, cases: list[Json]) -> None:
    with open(f"testdata/cases/{file}.json", "w") as out:
        out.write("[\n" + ",\n".join(json.dumps(c, separators=(",", ":")) for c in cases) + "\n]\n")


def main() -> None:
    iris = source("iris", [0, 150, 2]), source("iris", [1, 150, 30])
    wine = source("wine", [0, 178], [0, 1, 4, 7, 9, 12]), source("wine", [1, 178, 30], [0, 1, 4, 7, 9, 12])
    constant = source("digits", [0, 200], [0, 2, 3, 4, 32]), source("digits", [300, 306], [0, 2, 3, 4, 32])
    repeated = source("iris", [0, 150], [0, 1, 1, 2, 0]), source("iris", [0, 150, 30], [0, 1, 2, 2, 3])
    few = source("wine_std", [0, 178, 50], list(range(8))), source("wine_std", [1, 178, 30], list(range(8)))
    single = source("iris", [0, 150], [2]), source("iris", [0, 150, 50], [2])
    inputs = {"iris": iris, "mixed_units": wine, "constant": constant, "repeated": repeated, "few_rows": few}
    for file, kind in {"empirical_covariance": EmpiricalCovariance, "ledoit_wolf": LedoitWolf}.items():
        cases = [covariance(name, kind, *data) for name, data in (inputs | {"one_column": single}).items()]
        write(file, [*cases, covariance("centered", kind, *iris, assume_centered=True, store_precision=False)])

    # scikit-learn's answer is exact with one batch or all the components. The others truncate.
    digits = source("digits", [0, 203], list(range(16, 40)))
    cases = [
        incremental("exact_all", source("iris", [0, 150]), batch_size=20),
        incremental("exact_one_batch", source("wine", [0, 178]), n_components=3, whiten=True, batch_size=178),
        incremental("exact_few_rows", source("wine_std", [0, 178, 20]), n_components=4),
        incremental("truncated", digits, n_components=5, batch_size=20),
        incremental("truncated_long_batches", digits, n_components=3, whiten=True, batch_size=60),
    ]
    write("incremental_pca", cases)

    cases = [
        local("defaults", "wine", 178),
        local("manhattan", "wine_std", 178, n_neighbors=5, metric="manhattan", contamination=0.1),
        local("cosine", "breast_cancer_std", 160, n_neighbors=8, metric="cosine", contamination=0.5),
        local("few_rows", "wine_std", 24, contamination=0.2),
        local("two_columns", "shapes", 160, n_neighbors=3),
    ]
    write("local_outlier_factor", cases)


if __name__ == "__main__":
    main()
