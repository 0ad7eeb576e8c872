"""Writes testdata/cases/mixture.json from scikit-learn. Run it from the repository's root."""

import json
import warnings
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture

TYPES = ("full", "tied", "diag", "spherical")
ATTRIBUTES = "weights means covariances precisions precisions_cholesky lower_bounds lower_bound n_iter converged".split()
warnings.simplefilter("ignore", ConvergenceWarning)


def rows(name: str, **subset: list[int]) -> tuple[dict[str, Any], Any]:
    x = np.load(f"testdata/data/{name}.npy")[slice(*subset.get("rows", [None]))]
    return {"file": f"{name}.npy", **subset}, x[:, subset.get("cols", slice(None))].astype(float)


def given_start(x: Any, form: str, k: int) -> dict[str, Any]:
    """Seeds draw other starts than they do in scikit-learn, so the cases of one right answer are given theirs."""
    precision = 1 / (x.var(axis=0) + 1).round(1)
    matrix = (np.diag(precision) + 0.1 * np.sqrt(np.outer(precision, precision))).round(6)
    precisions = {"full": np.array([matrix * (1 + i / 4) for i in range(k)]), "tied": matrix, "diag": np.tile(precision, (k, 1))}
    return {
        "weights_init": (np.arange(k, 2 * k) / np.arange(k, 2 * k).sum()).tolist(),
        "means_init": x[:: len(x) // k][:k].round(2).tolist(),
        "precisions_init": precisions.get(form, np.full(k, precision.mean())).tolist(),
    }


def case(name: str, data: str, form: str, k: int, given: bool = True, repeats: Any = None, **params: Any) -> dict[str, Any]:
    subset = params.pop("subset", {})
    (source, x), (test_source, test) = rows(data, **subset), rows(data, **subset | {"rows": [1, 150, 23]})
    params |= {"n_components": k, "covariance_type": form} | (given_start(x, form, k) if given else {})
    found = {
        "name": f"{name} {form}",
        "estimator": "GaussianMixture",
        "kind": "value",
        "data": {"X": source, "X_test": test_source},
    }
    if repeats is not None:
        found["sample_weight"] = (repeats / 4).tolist()
    model = GaussianMixture(**params, random_state=0).fit(x if repeats is None else np.repeat(x, repeats, axis=0))
    values = {key: getattr(model, key)(test) for key in ("score_samples", "score", "bic", "aic")}
    if given:  # otherwise the components may come in any order
        values |= {key: getattr(model, key + "_") for key in ATTRIBUTES if hasattr(model, key + "_")}
        values["predict_proba"] = model.predict_proba(test)
    values = {key: np.asarray(v, float) for key, v in values.items() if 0 < np.size(v) < 100 and np.isfinite(v).all()}
    rules: dict[str, Any] = {key: {"compare": "close", "rtol": 1e-8 if given else 1e-4, "atol": 1e-11} for key in values}
    values["labels"], rules["labels"] = model.predict(x), {"compare": "exact" if given else "partition"}
    found |= {"params": params, "expected": {key: v.tolist() for key, v in values.items()}, "tolerance": rules}
    if (x == x.astype(np.float32)).all():
        found["tolerance_float32"] = rules
    return found


DIGITS = {"rows": [0, 300], "cols": list(range(3, 40))}
CASES = [
    *(case("iris", "iris_X", form, 3) for form in TYPES),
    *(case("wine", "wine_X", form, 2, max_iter=3, tol=0, repeats=np.arange(178) % 4) for form in TYPES),
    *(case("digits", "digits_X", form, 2 if form == "full" else 5, max_iter=4, reg_covar=0.1, subset=DIGITS) for form in TYPES),
    *(case("no iteration", "iris_X", form, 2, given=False, max_iter=0) for form in ("full", "diag")),
    *(case("from k-means", "iris_X", form, 2, given=False, tol=1e-10) for form in TYPES),
    *(
        case(init, "iris_X", "diag", 2, given=False, tol=1e-10, n_init=2, init_params=init)
        for init in ("k-means++", "random", "random_from_data")
    ),
    case("one component", "wine_X", "full", 1, given=False, reg_covar=0),
]

with open("testdata/cases/mixture.json", "w") as out:
    out.write("[\n" + ",\n".join(json.dumps(c, separators=(",", ":")) for c in CASES) + "\n]\n")
