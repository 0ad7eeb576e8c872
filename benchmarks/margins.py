"""LinearSVC and LinearSVR: scikit-learn's fit, and the loss of anyone's. No classes means regression."""

from collections.abc import Callable
from typing import Any

import numpy as np


def fit(X: Any, y: Any, loss: str, classes: int) -> tuple[Any, Any]:
    from sklearn import svm  # which the judges do not need

    model = svm.LinearSVC(loss=loss, random_state=0) if classes else svm.LinearSVR(loss=loss, random_state=0)
    model.fit(X, y.astype(np.int64) % classes if classes else y)
    return model.coef_, model.intercept_


def summed_loss(y: Any, model: Any, loss: str, classes: int) -> Callable[[Any, slice], Any]:
    """Returns the loss of a block of rows, under a model that has a row for each output: its coefficients and its intercept."""
    coef, intercept = np.ascontiguousarray(model[:, :-1].T), model[:, -1]

    def of_block(rows: Any, at: slice) -> Any:
        scores, truth = rows @ coef + intercept, y[at].reshape(-1, 1)
        if classes:
            signs = np.where(truth.astype(np.int64) % classes == np.arange(classes)[-len(model) :], 1, -1)
            errors = np.maximum(1 - signs * scores, 0)
        else:
            errors = np.abs(scores - truth)
        return (np.square(errors) if loss.startswith("squared") else errors).sum()

    return of_block
