"""Carries fitted models between scikit-learn and gpuaccel, the Go library. Nothing is pickled.

    gpuaccel.save(pipeline, "churn.model")   # for Go's estimators.Load, or the gpuaccel command
    pipeline = gpuaccel.load("churn.model")  # a fitted scikit-learn estimator

docs/python.md says what crosses, and docs/files.md specifies the file. The sections below are the container, the names
of columns and classes, a writer and a reader for each family, the table that ties those to classes, and the pipelines.
"""

import contextlib
import copy
import functools
import importlib
import inspect
import itertools
import json
import math
import os
import re
import shutil
import struct
import uuid
import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Any

import numpy as np
import sklearn
from numpy.typing import NDArray
from scipy import linalg, sparse
from sklearn import (
    calibration,
    cluster,
    covariance,
    decomposition,
    ensemble,
    kernel_approximation,
    kernel_ridge,
    linear_model,
    mixture,
    naive_bayes,
    neighbors,
    preprocessing,
    svm,
    tree,
)
from sklearn.base import is_classifier, is_regressor
from sklearn.compose import ColumnTransformer
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction import text
from sklearn.feature_selection import SelectorMixin
from sklearn.frozen import FrozenEstimator
from sklearn.impute import MissingIndicator, SimpleImputer
from sklearn.isotonic import IsotonicRegression
from sklearn.model_selection._search import BaseSearchCV
from sklearn.pipeline import FeatureUnion, Pipeline, make_pipeline
from sklearn.utils import get_tags
from sklearn.utils._openmp_helpers import _openmp_effective_n_threads
from sklearn.utils.validation import check_is_fitted

__all__ = ["ModelFileError", "UnsupportedModelError", "load", "save"]

_Array = NDArray[Any]
_Estimator = Any  # scikit-learn has no annotations
_Steps = list[tuple[str, _Estimator]]
_ColumnSteps = list[tuple[str, _Estimator, list[int]]]  # with the positions of their columns


class UnsupportedModelError(ValueError):
    """An estimator or a setting that the other side lacks, or for which it would give other answers."""


class ModelFileError(ValueError):
    """A file that is not a model, or is truncated, damaged or from a newer release."""


def save(estimator: _Estimator, path: str | os.PathLike[str]) -> None:
    """Writes a fitted estimator, pipeline or search as a model file. The path holds the whole file, or what it held before.

    Raises UnsupportedModelError, which names the step and the setting, if Go could not give the same answers.
    """
    encoded = _encode(_write(estimator, None, [], outermost=True))
    if os.path.exists(path) and not os.path.isfile(path):  # a pipe or a device must not be replaced
        with open(path, "wb") as file:
            file.write(encoded)
        return
    target = os.path.realpath(path)
    temporary = os.path.join(os.path.dirname(target), f".{uuid.uuid4().hex}.tmp")
    try:
        with open(temporary, "xb") as file:
            if os.path.exists(target):
                shutil.copymode(target, temporary)
            file.write(encoded)
            file.flush()
            os.fsync(file.fileno())
        os.replace(temporary, target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        with contextlib.suppress(OSError):
            os.remove(temporary)


def load(path: str | os.PathLike[str]) -> _Estimator:
    """Returns the fitted scikit-learn estimator or Pipeline that a model file holds.

    Raises ModelFileError for a bad file, and UnsupportedModelError if scikit-learn could not give the same answers.
    Warns if Go fitted the model to cells that pandas would read differently.
    """
    with open(path, "rb") as file:
        preamble = file.read(_PREAMBLE)
        encoded = preamble + file.read() if preamble.startswith(_MAGIC) else preamble
    try:
        model = _decode(memoryview(encoded))
        estimator, advice = _read(model, None, outermost=True), _advice_on_cells(model)
    except (ModelFileError, UnsupportedModelError) as error:
        raise type(error)(f"{os.fspath(path)}: {error}") from None
    except (ArithmeticError, AttributeError, LookupError, RecursionError, StopIteration, TypeError, ValueError) as error:
        raise ModelFileError(f"{os.fspath(path)}: the model file is damaged: {error!r}") from error
    if advice:
        warnings.warn(f"{os.fspath(path)}: {advice}", stacklevel=2)
    return estimator


def _refuse_if(condition: Any, reason: str) -> None:
    if condition:
        raise UnsupportedModelError(reason)


def _damaged_if(condition: Any, reason: str) -> None:
    if condition:
        raise ModelFileError(f"the model file is damaged: {reason}")


@contextlib.contextmanager
def _within(place: str) -> Iterator[None]:
    """Says in which step, estimator or column a refusal arose."""
    try:
        yield
    except UnsupportedModelError as error:
        raise UnsupportedModelError(f"{place}: {error}") from None


# ---- The container


_MAGIC, _VERSION, _PREAMBLE, _MAX_DEPTH = b"\x89GPUACC\n", 1, 28, 16
_DTYPES = {"uint8": "u1", "int32": "<i4", "int64": "<i8", "float32": "<f4", "float64": "<f8"}
_WIDE = 10_000  # more columns than this are terms or the like, and not worth a field each


@dataclass
class _Field:
    """A column that a model takes."""

    name: str
    kind: str = "number"
    categories: list[str] = field(default_factory=list)
    unused: bool = False
    missing: list[str] = field(default_factory=list)  # the markers of a missing value that a fit in Go chose
    encodes_none: bool = False  # an encoder has None for a category of it; this is not saved


@dataclass
class _Model:
    """The contents of one file."""

    estimator: str
    params: dict[str, Any] = field(default_factory=dict)
    attributes: dict[str, Any] = field(default_factory=dict)
    arrays: dict[str, _Array] = field(default_factory=dict)
    fields: list[_Field] = field(default_factory=list)  # may be empty, for plain numbers
    named: bool = False  # whether Go matches the fields by name
    classes: list[str] = field(default_factory=list)
    python: dict[str, Any] = field(default_factory=dict)  # what only load needs, such as the labels' dtype
    depth: int = 0  # of the files within it; this and the next are not saved
    earlier: _Steps = field(default_factory=list)  # the steps of its pipeline that come before it


def _advance(table: _Array, registers: _Array) -> _Array:
    advanced: _Array = table[0].take(registers & 0xFFFF) ^ table[1].take(registers >> 16)
    return advanced


@functools.cache
def _crc_table(level: int) -> _Array:
    """Returns what each half of a CRC register becomes after 2**level words of zeros."""
    if level > 0:
        return _advance(_crc_table(level - 1), _crc_table(level - 1))
    table: _Array = np.arange(1 << 16, dtype=np.uint32) << np.array([[0], [16]], np.uint32)
    for _ in range(32):
        table = (table >> 1) ^ (table & 1) * np.uint32(0x82F63B78)
    return table


def _crc32c(data: bytes | bytearray | memoryview) -> int:
    """Returns the CRC-32C of four bytes or more.

    A CRC is linear, so NumPy can take interleaved words in separate lanes, as zlib's braids do, and then fold the lanes.
    """
    levels, words = 14, np.frombuffer(data, "<u4", len(data) // 4)
    lanes = np.zeros(1 << levels, np.uint32)
    head = (len(words) - 1) % len(lanes) + 1
    lanes[-head:] = words[:head]
    lanes[-head] ^= 0xFFFFFFFF
    for row in words[head:].reshape(-1, len(lanes)):
        lanes = _advance(_crc_table(levels), lanes) ^ row
    for level in reversed(range(levels)):
        lanes = _advance(_crc_table(level), lanes[: 1 << level]) ^ lanes[1 << level :]
    crc = int(_advance(_crc_table(0), lanes)[0])
    for byte in data[words.nbytes :]:
        crc = crc >> 8 ^ int(_crc_table(0)[1, ((crc ^ byte) & 0xFF) << 8])
    return crc ^ 0xFFFFFFFF


def _encode(m: _Model) -> bytearray:
    arrays = {name: array for name, array in m.arrays.items() if array.size}
    names: dict[str, Any] = {"columns": [f.name for f in m.fields] if m.named else None, "classes": m.classes or None}
    implied = m.named and all(f.kind == "number" and not f.unused for f in m.fields)
    if m.fields and not implied and m.estimator not in (*_PIPELINES, "CalibratedClassifierCV"):  # their parts have it
        fields = [
            {"name": f.name, "kind": f.kind, "width": 1, "categories": f.categories or None, "unused": f.unused} for f in m.fields
        ]
        names["schema"] = {"fields": fields, "unnamed": not m.named}
    entries = [{"name": name, "dtype": array.dtype.name, "shape": array.shape} for name, array in arrays.items()]
    parts = {"params": m.params, "attributes": m.attributes, "arrays": entries, "names": names, "python": m.python}
    header = _utf8(json.dumps({"estimator": m.estimator} | parts, ensure_ascii=False, allow_nan=False, default=_plain))
    size = _PREAMBLE + len(header) + sum(array.nbytes for array in arrays.values()) + 4
    encoded = bytearray(_MAGIC + struct.pack("<IIQ", _VERSION, len(header), size))
    encoded += struct.pack("<I", _crc32c(encoded)) + header
    for array in arrays.values():
        encoded += np.ascontiguousarray(array, _DTYPES[array.dtype.name]).data
    encoded += struct.pack("<I", _crc32c(encoded))
    return encoded


def _open(data: memoryview) -> tuple[Any, memoryview]:
    """Checks a whole file, and returns its header and the bytes of its arrays."""
    if not _MAGIC.startswith(data[: len(_MAGIC)]):
        raise ModelFileError("not a gpuaccel model file")
    if len(data) < _PREAMBLE:
        raise ModelFileError(f"the model file is truncated: it has only {len(data)} bytes")
    version, header_size, size, checksum = struct.unpack_from("<IIQI", data, len(_MAGIC))
    _damaged_if(checksum != _crc32c(data[: _PREAMBLE - 4]), "the checksum of its preamble does not match")
    if version > _VERSION:
        raise ModelFileError(f"the model file is from a newer release: its format is version {version}; upgrade gpuaccel")
    if len(data) < size:
        raise ModelFileError(f"the model file is truncated: it has {len(data)} of its {size} bytes")
    _damaged_if(len(data) > size, f"more follows its {size} bytes")
    _damaged_if(version == 0 or size < _PREAMBLE + header_size + 4, "its preamble is impossible")
    _damaged_if(data[-4:] != struct.pack("<I", _crc32c(data[:-4])), "its checksum does not match")
    return json.loads(bytes(data[_PREAMBLE : _PREAMBLE + header_size])), data[_PREAMBLE + header_size : -4]


def _decode(data: memoryview) -> _Model:
    header, body = _open(data)
    names, python = header.get("names") or {}, header.get("python") or {}
    m = _Model(header["estimator"], header["params"], header["attributes"], classes=names.get("classes") or [], python=python)
    for entry in header["arrays"]:
        name, shape = entry["name"], entry["shape"]
        _damaged_if(min(shape) < 1 or name in m.arrays, f"array {name!r} is empty or repeated")
        array = np.frombuffer(body, _DTYPES[entry["dtype"]], math.prod(shape)).reshape(shape)
        body = body[array.nbytes :]
        # The bytes of nested files and of terms are only read. Other arrays are copied, so that they are aligned and writable.
        m.arrays[name] = array.astype("float32" if name in python.get("float32", ()) else entry["dtype"], copy=array.itemsize > 1)
    _damaged_if(len(body), "some of its bytes belong to no array")
    schema = names.get("schema") or {"fields": [{"name": name} for name in names.get("columns") or ()]}
    if all(f.get("kind") == "number" for f in schema["fields"]) and any(f["width"] > _WIDE for f in schema["fields"]):
        return m
    for f in schema["fields"]:
        width = f.get("width", 1)
        for name in [f["name"]] if width == 1 else [f"{f['name']}_{i}" for i in range(width)]:
            m.fields.append(_Field(name, **{key: f[key] for key in ("kind", "categories", "unused", "missing") if f.get(key)}))
    m.named = bool(m.fields) and not schema.get("unnamed")
    return m


def _plain(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value


def _utf8(string: str) -> bytes:
    try:
        return string.encode()
    except UnicodeEncodeError as error:
        raise UnsupportedModelError(f"the text {string[max(error.start - 20, 0) : error.end + 20]!r} is not Unicode") from None


def _put(m: _Model, **arrays: Any) -> None:
    """Stores arrays of finite numbers as float64. load gives back in float32 those that were."""
    for name, values in arrays.items():
        if values is None:
            continue
        values = np.atleast_1d(values.toarray() if sparse.issparse(values) else values)
        _refuse_if(not np.isfinite(values).all(), f"its {name} is not finite, as when a column has no values")
        m.arrays[name] = values.astype(np.float64)
        if values.dtype == np.float32:
            m.python.setdefault("float32", []).append(name)


def _put_rows(m: _Model, name: str, rows: Any) -> None:
    """Stores the training rows that a model keeps, in their layout and precision."""
    bits, dtype = ("32", np.float32) if rows.dtype == np.float32 else ("64", np.float64)
    if not sparse.issparse(rows):
        m.arrays[name + bits] = np.asarray(rows, dtype)
    elif rows.shape[0]:
        rows = sparse.csr_matrix(rows, dtype=dtype, copy=True)
        rows.sum_duplicates()
        m.arrays |= {"csr_shape": np.array(rows.shape, np.int64), "csr_indptr": rows.indptr.astype(np.int64)}
        m.arrays |= {"csr_indices": rows.indices.astype(np.int32), "csr_data" + bits: rows.data}


def _get_rows(m: _Model, name: str) -> Any:
    a = m.arrays
    if "csr_shape" not in a:
        return a.get(name + "32", a.get(name + "64"))
    values = a.get("csr_data32", a.get("csr_data64", np.empty(0)))
    rows = sparse.csr_matrix((values, a.get("csr_indices", np.empty(0, np.int32)), a["csr_indptr"]), tuple(a["csr_shape"]))
    rows.check_format()
    return rows


# ---- Classes and categories


_SPACES = "\t\n\v\f\r \x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))


def _trim(string: str) -> str:
    """Takes off the surrounding spaces, as Go does. str.strip would take the ASCII separators too."""
    return string.strip(_SPACES)


def _write_classes(e: _Estimator, m: _Model) -> None:
    """Go's labels are integers. Whole numbers stay themselves, and the others are numbered and named."""
    classes = e.classes_
    _refuse_if(not isinstance(classes, np.ndarray) or getattr(e, "n_outputs_", 1) > 1, "it has several outputs")
    _refuse_if(len(classes) < 2, "it has only one class")
    values, m.python["classes"] = classes.tolist(), classes.dtype.str
    if classes.dtype.kind in "iuf" and all(v == int(v) and abs(v) < 2**63 for v in values):
        m.arrays["classes"] = classes.astype(np.int64)
    else:
        _refuse_if(not all(isinstance(v, str | bool) for v in values), "its classes are not text, whole numbers or booleans")
        m.arrays["classes"], m.classes = np.arange(len(values), dtype=np.int64), [str(v) for v in values]
        trimmed = [_trim(name) for name in m.classes]  # as Go reads a target
        if trimmed != m.classes and len(set(trimmed)) == len(trimmed):
            m.python["class_names"], m.classes = m.classes, trimmed
    if "class_weight" in m.params:
        weights, labels = e.class_weight if isinstance(e.class_weight, dict) else {}, m.arrays["classes"]
        m.params["class_weight"] = {
            str(label): weights[v] for v, label in zip(values, labels, strict=True) if v in weights
        } or None
        m.params["balanced"] = e.class_weight == "balanced"


def _read_classes(e: _Estimator, m: _Model) -> None:
    labels, dtype = m.arrays["classes"], m.python.get("classes")
    classes = np.array(m.python.get("class_names", m.classes), object)[labels] if m.classes and dtype != "|b1" else labels
    if not dtype and [name.lower() for name in m.classes] == ["false", "true"]:  # pandas reads such a target as booleans
        classes = labels.astype(bool)
    e.classes_ = classes.astype(dtype or classes.dtype)
    if "class_weight" in m.params:
        weights = m.params["class_weight"] or {}
        weights = {v: weights[str(label)] for v, label in zip(e.classes_.tolist(), labels, strict=True) if str(label) in weights}
        e.class_weight = "balanced" if m.params["balanced"] else weights or None


def _is_nan(value: Any) -> bool:
    return isinstance(value, float | np.floating) and math.isnan(value)


def _write_values(m: _Model, f: _Field, values: Iterable[Any]) -> list[float]:
    """Returns values of a column as Go's numbers or codes, and gives the field their kind."""
    values = [_plain(v) for v in values]
    present = [v for v in values if v is not None and not _is_nan(v)]
    with _within(f"column {f.name!r}"):
        if present and all(isinstance(v, str) for v in present):
            # Go's readers take the spaces off a category, and an empty one for missing.
            spelled = {_trim(v): v for v in present}
            _refuse_if("" in spelled, "an empty category is a missing value in Go; use NaN or a word for it")
            _refuse_if(len(spelled) < len(set(present)), "two categories differ only in surrounding spaces, which Go ignores")
            m.python.setdefault("spelled", {})[f.name] = {short: v for short, v in spelled.items() if short != v}
            f.kind, f.categories = "category", list(dict.fromkeys([*f.categories, *spelled]))
            codes = {category: code for code, category in enumerate(f.categories)}
            return [codes[_trim(v)] if isinstance(v, str) else math.nan for v in values]
        exact = all(isinstance(v, int | float) and float(v) == v and math.isfinite(v) for v in present)
        _refuse_if(not exact, "its values must be all text, or all booleans, or all numbers that float64 holds")
    if present and all(isinstance(v, bool) for v in present):
        f.kind = "boolean"
    return [math.nan if v is None else float(v) for v in values]


def _read_values(m: _Model, f: _Field, values: _Array) -> list[Any]:
    spelled = m.python.get("spelled", {}).get(f.name, {})
    if f.kind == "category":
        return [v if math.isnan(v) else spelled.get(f.categories[int(v)], f.categories[int(v)]) for v in values.tolist()]
    return [bool(v) if f.kind == "boolean" and v in (0, 1) else v for v in values.tolist()]


def _fields_of(m: _Model) -> list[_Field]:
    """Returns a field for each column, even if the file has none."""
    return m.fields or [_Field(f"x{i}") for i in range(m.attributes["n_features_in"])]


def _merge(into: _Field, other: _Field) -> None:
    """Makes a field suit one more of the steps that read its column."""
    if not other.unused:
        into.kind = max(into.kind, other.kind, key=["number", "boolean", "text", "category"].index)
        into.categories = list(dict.fromkeys(into.categories + other.categories))
        into.unused, into.encodes_none = False, into.encodes_none or other.encodes_none


def _advice_on_cells(m: _Model) -> str:
    """Says how to prepare a table for a model from Go, whose readers clean cells in ways that no scikit-learn step can."""
    if m.estimator in _PIPELINES:
        return _advice_on_cells(_decode(m.arrays["first"].data))
    if m.estimator == "CalibratedClassifierCV":
        return _advice_on_cells(next(_members(m)))
    used = [] if m.python else [f for f in m.fields if not f.unused]
    categories = {category for f in used if f.kind == "category" for category in f.categories}
    markers = {marker for f in used for marker in f.missing} - {""}
    if not categories and not markers:
        return ""
    gaps = sorted(markers | ({"?"} - categories))
    not_text = re.compile(r"(?i)true|false|[-+]?[0-9]*\.?[0-9]+")  # to pandas
    as_text = {f.name: "str" for f in used if f.kind == "category" and any(map(not_text.fullmatch, f.categories))}
    options = f"skipinitialspace=True, na_values={gaps}" + (f", dtype={as_text}" if as_text else "")
    return (
        "Go cleaned the cells that this model was fitted to, and scikit-learn will silently give other answers for raw ones. "
        "Give it categories as text without surrounding spaces, and NaN for every missing value. "
        f"For a CSV file, use pandas.read_csv(path, {options})"
    )


# ---- The families
#
# A writer is given a fitted estimator, a model that holds what its row of _FORMS lists, and the fields that the next step
# takes, if it says. A reader is given an estimator that holds what the row lists. Each adds the rest.


_Later = list[_Field]
_Writer = Callable[[_Estimator, _Model, _Later], None]
_Reader = Callable[[_Estimator, _Model], None]


def _nothing(*_: Any) -> None:
    pass


def _write_iterations(e: _Estimator, m: _Model, least: int = 0) -> None:
    """Go refuses a model that ran more iterations than its limit."""
    done = 0 if getattr(e, "n_iter_", None) is None else int(np.max(e.n_iter_))
    limit = m.params["max_iter"] = max(m.params.get("max_iter", 1000), 1)
    m.attributes |= {"n_iter": min(max(done, least), limit), "converged": done < limit}


# Linear models. Go's scores are coef (x - origin) + bias.


def _write_coef(e: _Estimator, m: _Model, intercept: str) -> None:
    coef = np.atleast_2d(e.coef_.toarray() if sparse.issparse(e.coef_) else e.coef_)
    _put(m, coef=coef, **{intercept: np.broadcast_to(np.ravel(e.intercept_), len(coef))})
    if intercept == "bias":
        _put(m, origin=np.zeros(coef.shape[1]))


def _read_coef(e: _Estimator, m: _Model) -> None:
    a = m.arrays
    e.coef_, e.intercept_, e.n_features_in_ = a["coef"], a.get("bias", a.get("intercept")), a["coef"].shape[1]
    if "origin" in a and a["origin"].any():
        e.intercept_ = e.intercept_ - e.coef_ @ a["origin"]
    e.n_iter_ = m.attributes["n_iter"]
    if is_regressor(e) and len(e.coef_) == 1:
        e.coef_, e.intercept_ = e.coef_[0], e.intercept_[0]


def _write_regressor(e: _Estimator, m: _Model, _: _Later) -> None:
    _write_coef(e, m, "bias")
    alpha = getattr(e, "alpha_", getattr(e, "alpha", 0)) if m.estimator != "LinearRegression" else 0
    _refuse_if(np.size(alpha) > 1, "it has an alpha for each target")
    ratio = getattr(e, "l1_ratio_", getattr(e, "l1_ratio", 1)) if m.estimator.startswith(("Lasso", "Elastic")) else 0
    m.attributes |= {"alpha": float(np.ravel(alpha)[0]), "l1_ratio": ratio, "n_iter": 0, "converged": True}
    m.params.setdefault("positive", False)
    if "alpha" in m.params:
        m.params["alpha"] = m.attributes["alpha"]
    if "max_iter" in m.params:
        _write_iterations(e, m)
        m.attributes["dual_gap"] = max(float(np.max(e.dual_gap_)), 0)


def _write_regressor_cv(e: _Estimator, m: _Model, later: _Later) -> None:
    """The errors on the folds are left out: RidgeCV keeps none, and a splitter's need not fit Go's settings."""
    _write_regressor(e, m, later)
    if np.ndim(e.alphas) or m.estimator == "RidgeCV":
        m.params["alphas"] = [float(alpha) for alpha in np.ravel(e.alphas) if alpha > 0] or [1.0]
    else:  # a model that load gave may lack its grid
        count = e.alphas_.shape[-1] if hasattr(e, "alphas_") else e.alphas or getattr(e, "n_alphas", 100)
        m.params |= {"n_alphas": count, "eps": min(e.eps, 1)}
    if e.cv is None and m.estimator == "RidgeCV":
        m.params["leave_one_out"] = True
    else:
        m.params["cv"] = e.cv if isinstance(e.cv, int) else 5
    if m.estimator == "ElasticNetCV":
        m.params["l1_ratios"] = np.ravel(e.l1_ratio).astype(float)


def _read_regressor(e: _Estimator, m: _Model) -> None:
    _read_coef(e, m)
    if "max_iter" in m.params:
        e.dual_gap_ = m.attributes["dual_gap"]
    if not m.estimator.endswith("CV"):
        return
    e.alpha_, e.cv, ratios = m.attributes["alpha"], m.params.get("cv") or None, m.params.get("l1_ratios", [1])
    if "alphas" in m.params:
        e.alphas = m.params["alphas"]
    else:
        e.set_params(**{"n_alphas" if e.alphas is None else "alphas": m.params["n_alphas"]}, eps=m.params["eps"])
    if m.estimator == "ElasticNetCV":
        e.l1_ratio, e.l1_ratio_ = ratios if len(ratios) > 1 else ratios[0], m.attributes["l1_ratio"]
    if "mse_path" in m.arrays and m.estimator != "RidgeCV":
        e.alphas_ = m.arrays["alphas"].reshape(len(ratios), -1).squeeze()
        e.mse_path_ = m.arrays["mse_path"].reshape(len(ratios), -1, e.cv).squeeze()


def _write_logistic(e: _Estimator, m: _Model, _: _Later) -> None:
    scheme = getattr(e, "multi_class", "auto")  # before scikit-learn 1.8
    if len(e.classes_) > 2:
        _refuse_if(
            scheme == "ovr" or e.solver == "liblinear", "it is one-vs-rest, by its solver or multi_class, and Go's is a softmax"
        )
    else:
        _refuse_if(scheme == "multinomial", "multi_class='multinomial' of two classes is not Go's sigmoid")
    _write_coef(e, m, "bias")
    _write_iterations(e, m)
    strength = float(np.ravel(e.C_ if hasattr(e, "C_") else e.C)[0])
    ratio = np.ravel(e.l1_ratio_ if hasattr(e, "C_") else e.l1_ratio)[0]
    penalty = getattr(e, "penalty", "elasticnet")
    m.params["C"] = strength if penalty is not None and math.isfinite(strength) else None
    m.params["l1_ratio"] = {"l1": 1, "l2": 0}.get(penalty, ratio or 0)


def _read_logistic(e: _Estimator, m: _Model) -> None:
    _read_coef(e, m)
    e.C, e.n_iter_ = m.params["C"] or math.inf, np.array([e.n_iter_])
    if m.params["l1_ratio"] > 0:
        e.l1_ratio, e.solver = m.params["l1_ratio"], "saga"
        if getattr(e, "penalty", None) == "l2":  # before scikit-learn 1.8
            e.penalty = "elasticnet"


def _write_linear_svm(e: _Estimator, m: _Model, _: _Later) -> None:
    _write_coef(e, m, "intercept")
    _write_iterations(e, m)


def _write_linear_classifier(e: _Estimator, m: _Model, _: _Later) -> None:
    """Writes a classifier that Go lacks as the one whose answers are the same function of the coefficients."""
    _refuse_if(getattr(getattr(e, "_label_binarizer", None), "y_type_", "").startswith("multilabel"), "it has several outputs")
    if getattr(e, "loss", "") == "log_loss" and len(e.classes_) == 2:
        m.estimator = "LogisticRegression"
    else:
        _refuse_if(hasattr(e, "predict_proba"), f"Go lacks the probabilities of loss={getattr(e, 'loss', '')!r}")
        m.params |= {"penalty": "l2", "loss": "squared_hinge", "intercept_scaling": 1}
    m.params |= {"C": 1, "tol": 1e-4}
    _write_coef(e, m, "intercept" if m.estimator == "LinearSVC" else "bias")
    _write_iterations(e, m)


# Scalers


def _write_scaler(e: _Estimator, m: _Model, _: _Later) -> None:
    m.attributes["n_samples_seen"] = float(np.max(getattr(e, "n_samples_seen_", 0)))
    if m.estimator == "MinMaxScaler":  # scikit-learn does not magnify a tiny range
        tiny = e.data_range_ < 10 * np.finfo(e.data_range_.dtype).eps
        m.arrays["noise_features"] = np.flatnonzero(tiny & (e.data_range_ > 0)).astype(np.int64)
    elif m.estimator == "MaxAbsScaler":
        m.params.setdefault("clip", False)
        m.arrays["max_abs"][e.scale_ != e.max_abs_] = 0
    else:  # Go learns its width from the centre, even if that is not subtracted
        m.arrays.setdefault("mean" if m.estimator == "StandardScaler" else "center", np.zeros(e.n_features_in_))


def _read_scaler(e: _Estimator, m: _Model) -> None:
    e.n_samples_seen_ = np.float64(m.attributes["n_samples_seen"])
    if m.estimator == "MinMaxScaler":
        (low, high), e.data_range_ = e.feature_range, e.data_max_ - e.data_min_
        widths = np.where(e.data_range_ == 0, 1, e.data_range_)
        widths[m.arrays.get("noise_features", [])] = 1
        e.scale_ = (high - low) / widths
        e.min_ = low - e.data_min_ * e.scale_
    elif m.estimator == "MaxAbsScaler":
        _refuse_if(m.params["clip"] and not hasattr(e, "clip"), "clip needs scikit-learn 1.8")
        e.scale_ = np.where(e.max_abs_ == 0, 1, e.max_abs_)


def _write_polynomial(e: _Estimator, m: _Model, _: _Later) -> None:
    m.params |= {"degree": e._max_degree, "min_degree": e._min_degree}
    _refuse_if(e.n_output_features_ > 1e6, "it gives more than a million products")


def _read_polynomial(e: _Estimator, m: _Model) -> None:
    e.degree = (m.params["min_degree"], m.params["degree"]) if m.params["min_degree"] else m.params["degree"]
    e.fit(sparse.csr_matrix((1, e.n_features_in_)))


# Encoders and the imputer


def _was_rounded(value: Any) -> bool:
    """Reports whether a number is what float32 makes of a shorter decimal, such as 0.1. An earlier step may have widened it."""
    if not isinstance(value, np.float32) and not (isinstance(value, float) and math.isfinite(value) and value % 1):
        return False
    return float(np.float32(value)) == float(value) != float(str(np.float32(value)))


def _write_categories(m: _Model, lists: list[_Array], rare: list[Any] | None = None) -> None:
    """scikit-learn keeps no counts, so these are the least that make the same categories rare in Go."""
    values, counts = [], []
    for i, (f, categories) in enumerate(zip(m.fields, lists, strict=True)):
        _refuse_if(categories.dtype.kind not in "biufOU", f"column {f.name!r} has categories of the type {categories.dtype}")
        rounded = any(_was_rounded(v) for v in categories)
        _refuse_if(rounded, f"column {f.name!r} has categories that float32 rounded, so a file's would not match; use float64")
        values.append(_write_values(m, f, categories))
        _refuse_if(np.isnan(values[-1][:-1]).any(), f"column {f.name!r} has both None and NaN, or None before another category")
        f.encodes_none = categories[-1] is None
        counts.append(np.full(len(categories), max(m.params.get("min_frequency", 1), 1), np.float64))
        if rare and rare[i] is not None:
            counts[-1][rare[i]] = 0
    m.attributes["n_samples_seen"] = 1
    m.arrays["n_categories"] = np.array([len(column) for column in values], np.int64)
    m.arrays["category_values"], m.arrays["category_counts"] = np.concatenate(values, dtype=float), np.concatenate(counts)
    m.python["categories"] = [{"dtype": c.dtype.str, "none": c[-1] is None, "integers": type(c[0]) is int} for c in lists]


def _split(m: _Model, name: str, width: int = 1) -> list[_Array]:
    """Returns each column's part of an array that has this many numbers for a category."""
    return np.split(m.arrays[name], np.cumsum(m.arrays["n_categories"][:-1]) * width)


def _read_categories(m: _Model) -> list[_Array]:
    lists = []
    for i, (f, numbers) in enumerate(zip(_fields_of(m), _split(m, "category_values"), strict=True)):
        values, whole = _read_values(m, f, numbers), (numbers == np.round(numbers)).all() and abs(numbers).max() <= 2**53
        dtype: Any = {"number": np.int64 if whole else float, "boolean": bool if whole else object}.get(f.kind, object)
        if "categories" in m.python:
            saved = m.python["categories"][i]
            dtype, values = saved["dtype"], [int(v) if saved["integers"] and v.is_integer() else v for v in values]
            values[-1] = None if saved["none"] else values[-1]
        lists.append(np.array(values, dtype))
        _refuse_if(
            dtype != "|O" and f.kind == "number" and (np.diff(numbers) < 0).any(), f"column {f.name!r} lists numbers out of order"
        )
    return lists


def _write_encoder(e: _Estimator, m: _Model, _: _Later) -> None:
    _write_categories(m, e.categories_, getattr(e, "_infrequent_indices", None))
    if not isinstance(e.categories, str):
        m.params["categories"] = [["" if v is None or _is_nan(v) else _trim(str(v)) for v in c] for c in e.categories_]


def _read_encoder(e: _Estimator, m: _Model, never_rare: Iterable[int] = ()) -> None:
    """never_rare is the columns whose last category is not counted."""
    e.categories_ = _read_categories(m)
    if m.params.get("categories"):
        e.categories = [categories.tolist() for categories in e.categories_]
    e._check_infrequent_enabled()
    if e._infrequent_enabled:
        # Go's least count may be a fraction above 1, since it counts weights. scikit-learn takes that as a share of one row.
        least, last = e.min_frequency or 0, {i: len(e.categories_[i]) - 1 for i in never_rare}
        e.min_frequency = float(least if least >= 1 else least * m.attributes["n_samples_seen"])
        e._fit_infrequent_category_mapping(1, _split(m, "category_counts"), last)
        e.min_frequency = math.ceil(least) if least >= 1 else least or None


def _write_one_hot(e: _Estimator, m: _Model, later: _Later) -> None:
    _write_encoder(e, m, later)
    m.params["drop"], m.python["dtype"] = e.drop if isinstance(e.drop, str) else "", np.dtype(e.dtype).name
    if e.drop is not None and not isinstance(e.drop, str):
        m.arrays["drop_idx"] = e._drop_idx_after_grouping.astype(np.int64)
    if e.handle_unknown == "warn":  # versions differ in whether this takes an unknown category for a rare one
        _refuse_if(e._infrequent_enabled, "handle_unknown='warn' with infrequent categories; use 'infrequent_if_exist'")
        m.params["handle_unknown"] = "ignore"


def _read_one_hot(e: _Estimator, m: _Model) -> None:
    _read_encoder(e, m)
    e.drop, e.dtype = m.params.get("drop") or None, np.dtype(m.python.get("dtype", float)).type
    if "drop_idx" in m.arrays:
        rare = getattr(e, "_infrequent_indices", [None] * len(e.categories_))
        frequent = [c if indices is None else np.delete(c, indices) for c, indices in zip(e.categories_, rare, strict=True)]
        e.drop = [categories[i] for categories, i in zip(frequent, m.arrays["drop_idx"], strict=True)]
    e._set_drop_idx()
    e._n_features_outs = e._compute_n_features_outs()
    if m.params.get("sparse_output") is None:  # Go's rule: sparse where that is smaller
        e.sparse_output = sum(e._n_features_outs) > 2 * len(e.categories_) + 2


def _write_ordinal(e: _Estimator, m: _Model, later: _Later) -> None:
    _write_encoder(e, m, later)
    m.python["dtype"] = np.dtype(e.dtype).name
    m.arrays["missing_numbered"] = np.flatnonzero([f.encodes_none for f in m.fields]).astype(np.int64)
    for name in ("unknown_value", "encoded_missing_value"):
        value = m.params[name] = None if _is_nan(getattr(e, name)) else getattr(e, name)
        _refuse_if(abs(value or 0) > 2**24, f"{name}={value} is beyond 2**24")
        # scikit-learn lets these be the number of the infrequent categories.
        for mapping in getattr(e, "_default_to_infrequent_mappings", ()):
            _refuse_if(
                mapping is not None and value == mapping.max(), f"{name}={value} is also the code of infrequent categories"
            )


def _read_ordinal(e: _Estimator, m: _Model) -> None:
    columns, numbered = _split(m, "category_values"), m.arrays.get("missing_numbered", np.empty(0))
    e._missing_indices = {i: len(c) - 1 for i, c in enumerate(columns) if np.isnan(c[-1]) and i not in numbered}
    _refuse_if(len(numbered) and "categories" not in m.python, "it numbers a missing value as a category")
    _read_encoder(e, m, e._missing_indices)
    unknown, missing = (math.nan if v is None else v for v in (m.params["unknown_value"], m.params["encoded_missing_value"]))
    e.unknown_value, e.encoded_missing_value = None if e.handle_unknown == "error" else unknown, missing
    e.dtype = np.dtype(m.python.get("dtype", float)).type


def _write_target_encoder(e: _Estimator, m: _Model, later: _Later) -> None:
    _write_encoder(e, m, later)
    width = np.size(e.target_mean_)
    by_column = [np.column_stack(e.encodings_[i : i + width]).ravel() for i in range(0, len(e.encodings_), width)]
    _put(m, encodings=np.concatenate(by_column), target_mean=e.target_mean_)
    classes = m.python["classes"] = [] if e.classes_ is None else e.classes_.tolist()
    _refuse_if(width == 1 and len(classes) > 2, f"target_type='binary' of {len(classes)} classes")
    m.attributes["class_names"] = [str(label) for label in classes] or None
    m.params |= {"smooth": None if e.smooth == "auto" else e.smooth, "cv": min(e.cv, 100) if isinstance(e.cv, int) else 5}
    m.params["shuffle"] = bool(getattr(e, "shuffle", True))


def _read_target_encoder(e: _Estimator, m: _Model) -> None:
    _read_encoder(e, m)
    mean, classes = m.arrays["target_mean"], m.python.get("classes", m.attributes["class_names"])
    e.encodings_ = [row.copy() for column in _split(m, "encodings", len(mean)) for row in column.reshape(-1, len(mean)).T]
    e.target_mean_, e.classes_ = mean if len(mean) > 1 else mean[0], np.array(classes) if classes else None
    e.target_type_ = "multiclass" if len(mean) > 1 else "binary" if classes else "continuous"
    e.smooth, e.cv = "auto" if m.params.get("smooth") is None else m.params["smooth"], m.params.get("cv", 5)


def _write_labels(e: _Estimator, m: _Model, _: _Later) -> None:
    _refuse_if(getattr(e, "y_type_", "").startswith("multilabel"), "it has several outputs")
    _write_categories(m, [e.classes_])
    _refuse_if(np.isnan(m.arrays["category_values"]).any(), "a class is a missing value")


def _read_labels(e: _Estimator, m: _Model) -> None:
    _refuse_if(m.attributes["n_features_in"] > 1, "it encodes several targets")
    (e.classes_,) = _read_categories(m)
    if m.estimator == "LabelBinarizer":
        e.y_type_, e.sparse_input_ = "multiclass" if len(e.classes_) > 2 else "binary", False


def _write_imputer(e: _Estimator, m: _Model, later: _Later) -> None:
    _refuse_if(callable(e.strategy), "its strategy is a function")
    marker, statistics = _plain(e.missing_values), e.statistics_.tolist()
    indicated = e.indicator_.features_ if e.add_indicator else np.empty(0)
    kept = [f for f, value in zip(m.fields, statistics, strict=True) if not _is_nan(value)]
    for f, wanted in zip(kept, later, strict=False):  # categories pass through to the next step
        _merge(f, wanted)
    numbers = []
    for f, value in zip(m.fields, statistics, strict=True):
        _refuse_if(value is None or f.encodes_none, f"column {f.name!r} has None, which only Go would fill in; use NaN for it")
        is_text = isinstance(value, str) and isinstance(marker, str) and _trim(marker)
        numbers.append(_write_values(m, f, [value, marker] if is_text else [value])[0])
        _refuse_if(f.kind == "category" and not isinstance(value, str), f"it fills the text of column {f.name!r} with {value!r}")
        f.unused = _is_nan(value) and not e.add_indicator
    m.arrays |= {"statistics": np.array(numbers, np.float64), "indicator_features": indicated.astype(np.int64)}
    m.python |= {"dtype": e._fit_dtype.name, "pandas_na": type(marker).__name__ == "NAType"}
    for value, number, category in (marker, "missing_values", "missing_category"), (e.fill_value, "fill_value", "fill_category"):
        if isinstance(value, str):
            m.params[category] = _trim(value)
        elif isinstance(_plain(value), int | float) and not _is_nan(value):
            m.params[number] = float(value)


def _read_imputer(e: _Estimator, m: _Model) -> None:
    fields, p = _fields_of(m), m.params
    has_text = [f.kind == "category" for f in fields]
    e._fit_dtype = e._fill_dtype = np.dtype(m.python.get("dtype", object if any(has_text) else float))
    statistics = [_read_values(m, f, value)[0] for f, value in zip(fields, m.arrays["statistics"][:, None], strict=True)]
    e.statistics_ = np.array(statistics, object if e._fit_dtype.kind == "O" else float)
    whole = all(isinstance(v, float) and v % 1 == 0 and abs(v) < 2**53 for v in statistics)
    if whole and e.strategy == "constant" and not m.python:  # scikit-learn will not fill integers with a float
        e.statistics_, e._fill_dtype = e.statistics_.astype(int), np.dtype(int)
    e.fill_value = p.get("fill_category") or p.get("fill_value")
    number, category = p.get("missing_values"), p.get("missing_category")
    if number is not None:
        _refuse_if(any(has_text) and not m.python, "it has a marker of missing numbers, and columns of categories")
        e.missing_values = number
    elif category and any(has_text):
        e.missing_values = category
    elif m.python.get("pandas_na"):
        with contextlib.suppress(ImportError):  # without pandas, no cell can be its NA
            e.missing_values = importlib.import_module("pandas").NA
    e.indicator_ = None
    if e.add_indicator:
        e.indicator_ = MissingIndicator(missing_values=e.missing_values, error_on_new=False)
        e.indicator_._fit(np.isin(np.arange(len(fields)), m.arrays.get("indicator_features", []))[None], precomputed=True)


# Text


def _check_pattern(pattern: str) -> None:
    """Refuses a token pattern that Python and Go do not both take, with one meaning."""
    parser = re._parser  # type: ignore[attr-defined]

    def check(node: Any) -> None:
        if isinstance(node, tuple) and len(node) == 2 and str(node[0]).endswith("_REPEAT"):
            least, most, part = node[1]
            _refuse_if(node[0] is parser.POSSESSIVE_REPEAT, "Go has no possessive repeats")
            _refuse_if(part.getwidth()[0] == 0, "it repeats a part that can match nothing")
            _refuse_if(least > 1000 or 1000 < most < parser.MAXREPEAT, "Go repeats a part at most 1,000 times")
        for child in node if isinstance(node, list | tuple | parser.SubPattern) else ():
            check(child)

    with _within(f"token_pattern={pattern!r}"):
        pieces = re.findall(r"(?s)\\.|\(\?(?::|P<|[amsu]+\)|)|.", pattern)
        for i, piece in enumerate(pieces):
            foreign = re.fullmatch(r"\\[0-9N]|\(\?", piece) or i > 0 and re.fullmatch(r"\(\?\w+\)", piece)
            _refuse_if(foreign, "lookarounds, backreferences, named characters and the flags i and x do not cross")
        _refuse_if(not pieces or "$" in pieces and {r"\Z", r"\z"} & set(pieces), r"it is empty, or has both $ and \Z")
        try:
            check(parser.parse(pattern))
        except re.error as error:
            raise UnsupportedModelError(f"Python cannot read it: {error}") from None


def _write_vectorizer(e: _Estimator, m: _Model, _: _Later) -> None:
    for name in ("analyzer", "strip_accents"):
        _refuse_if(callable(getattr(e, name)), f"its {name} is a function")
    dtype = m.python["dtype"] = np.dtype(e.dtype).name
    _refuse_if(dtype not in ("int32", "int64", "float32", "float64"), f"dtype={dtype} is not one of Go's")
    _refuse_if(e.ngram_range[0] < 1, f"ngram_range={e.ngram_range} begins below 1")
    pattern = e.token_pattern if e.analyzer == "word" else text.CountVectorizer().token_pattern
    _check_pattern(pattern)
    m.params |= {"token_pattern": pattern, "stop_words": sorted(e.get_stop_words() or ()) or None}
    m.params |= {"strip_accents": e.strip_accents or "", "dtype": "float32" if dtype == "float32" else "float64"}
    m.fields[0].kind = "text"
    if m.estimator != "CountVectorizer":
        _write_weighting(e, m, [])
    if m.estimator == "HashingVectorizer":
        return
    for name, value in ("min_df", e.min_df or 1), ("max_df", e.max_df or 1.0):
        m.params[name + "_fraction" if isinstance(_plain(value), float) else name] = value
    _refuse_if(not all(isinstance(term, str) for term in e.vocabulary_), "a term of its vocabulary is not text")
    terms = [_utf8(term) for term in e.get_feature_names_out()]
    m.arrays["terms"] = np.frombuffer(b"".join(terms), np.uint8)
    m.arrays["term_ends"] = np.cumsum([len(term) for term in terms], dtype=np.int64)
    m.attributes["fixed_vocabulary"] = e.fixed_vocabulary_


def _read_vectorizer(e: _Estimator, m: _Model) -> None:
    p = m.params
    e.strip_accents, e.dtype = p["strip_accents"] or None, np.dtype(m.python.get("dtype", p["dtype"])).type
    if e.analyzer == "word":
        _check_pattern(p["token_pattern"])
        e.token_pattern = p["token_pattern"]
        e.stop_words = "english" if set(p["stop_words"] or ()) == text.ENGLISH_STOP_WORDS else p["stop_words"]
    if m.estimator != "CountVectorizer":
        e.norm = None if p["norm"] == "none" else p["norm"]
    if m.estimator == "HashingVectorizer":
        return
    e.min_df = p.get("min_df") or float(p["min_df_fraction"])
    e.max_df = p.get("max_df") or float(p["max_df_fraction"])
    terms, ends = m.arrays["terms"].tobytes(), m.arrays["term_ends"].tolist()
    e.vocabulary_ = {terms[start:end].decode(): i for i, (start, end) in enumerate(itertools.pairwise([0, *ends]))}
    e.fixed_vocabulary_ = m.attributes["fixed_vocabulary"]
    e.vocabulary = list(e.vocabulary_) if e.fixed_vocabulary_ else None
    if m.estimator == "TfidfVectorizer":
        e._tfidf = _read(_Model("TfidfTransformer", p, {"n_features_in": len(ends)}, m.arrays), None)


def _write_weighting(e: _Estimator, m: _Model, _: _Later) -> None:
    m.params["norm"] = e.norm or "none"
    _put(m, idf=e.idf_ if getattr(e, "use_idf", False) else None)


def _read_weighting(e: _Estimator, m: _Model) -> None:
    e.norm = None if m.params["norm"] == "none" else m.params["norm"]
    if e.use_idf:
        e.idf_ = m.arrays["idf"]


# Decompositions, covariances, clusters and mixtures


def _check_whitening(e: _Estimator) -> None:
    if getattr(e, "whiten", False):
        variances = e.explained_variance_
        noise = max(np.finfo(float).eps * variances.max(), np.finfo(variances.dtype).eps ** 2)
        _refuse_if(variances.min() <= noise, "whiten=True magnifies a component that is only round-off; keep fewer components")


def _write_projection(e: _Estimator, m: _Model, _: _Later) -> None:
    _refuse_if(len(e.components_) == 0, "it has no components")
    _check_whitening(e)
    if isinstance(e.n_components, float):
        m.params["variance_fraction"] = e.n_components
    else:
        m.params["n_components"] = len(e.components_)
    if m.estimator == "IncrementalPCA":
        m.attributes |= {"n_rows": int(e.n_samples_seen_), "float32": e.components_.dtype == np.float32}
        _put(m, mean_residual=np.zeros(e.n_features_in_))


def _read_projection(e: _Estimator, m: _Model) -> None:
    _refuse_if(e.components_ is None, "it was saved without its components")
    _check_whitening(e)
    e.n_components = m.params.get("n_components") or m.params.get("variance_fraction") or None
    e.n_components_ = len(e.components_)
    if m.estimator == "IncrementalPCA":
        e.batch_size_ = e.batch_size or 5 * e.n_features_in_


def _check_covariance(e: _Estimator, *_: Any) -> None:
    singular = np.linalg.matrix_rank(e.covariance_, hermitian=True) < len(e.covariance_)
    _refuse_if(singular, "its covariance is singular, or nearly so, and Go inverts that differently; scale or drop columns")


def _read_covariance(e: _Estimator, _: _Model) -> None:
    _check_covariance(e)
    e.precision_ = linalg.pinvh(e.covariance_) if e.store_precision else None


def _write_kmeans(e: _Estimator, m: _Model, _: _Later) -> None:
    _write_iterations(e, m, least=1)
    m.params |= {"init": e.init if isinstance(e.init, str) else "k-means++", "n_init": e._n_init}
    m.attributes["inertia"] = float(getattr(e, "inertia_", 0))
    m.arrays["labels"] = np.asarray(getattr(e, "labels_", []), np.int32)
    if m.estimator == "MiniBatchKMeans":
        m.params["max_no_improvement"] = 2**31 - 1 if e.max_no_improvement is None else e.max_no_improvement
        m.attributes |= {"n_steps": max(e.n_steps_, 1), "n_since_last_reassign": e._n_since_last_reassign}
        _put(m, counts=e._counts)


def _read_kmeans(e: _Estimator, m: _Model) -> None:
    e.init, e.n_init = m.arrays.get("init", m.params.get("init")), m.params["n_init"]
    e.inertia_, e.n_iter_, e._n_features_out = m.attributes["inertia"], m.attributes["n_iter"], e.n_clusters
    e._n_init, e._n_threads = e.n_init, _openmp_effective_n_threads()
    if "labels" in m.arrays:
        e.labels_ = m.arrays["labels"]
    if m.classes:
        e.cluster_names_ = np.array(m.classes, object)
    if m.estimator == "MiniBatchKMeans":
        e.max_no_improvement = None if m.params["max_no_improvement"] >= 2**31 - 1 else m.params["max_no_improvement"]
        e.n_steps_, e._n_since_last_reassign = m.attributes["n_steps"], m.attributes["n_since_last_reassign"]
        e._counts, e._batch_size = m.arrays["counts"], e.batch_size


def _write_mixture(e: _Estimator, m: _Model, _: _Later) -> None:
    width = 1 if e.covariance_type == "spherical" else e.n_features_in_
    bounds = np.ravel(getattr(e, "lower_bounds_", e.lower_bound_))
    _put(m, covariances=e.covariances_.reshape(-1, width), precisions_cholesky=e.precisions_cholesky_.reshape(-1, width))
    _put(m, lower_bounds=bounds[np.isfinite(bounds)][: e.max_iter])


def _read_mixture(e: _Estimator, m: _Model) -> None:
    k, d = e.means_.shape
    shape = {"full": (k, d, d), "tied": (d, d), "diag": (k, d), "spherical": (k,)}[e.covariance_type]
    e.covariances_, factors = m.arrays["covariances"].reshape(shape), m.arrays["precisions_cholesky"].reshape(shape)
    e.precisions_cholesky_ = factors
    e.precisions_ = factors @ factors.swapaxes(-1, -2) if e.covariance_type in ("full", "tied") else factors**2
    e.lower_bounds_ = m.arrays.get("lower_bounds", np.empty(0)).tolist()
    e.n_iter_, e.lower_bound_ = len(e.lower_bounds_), e.lower_bounds_[-1] if e.lower_bounds_ else -math.inf
    e.weights_init, e.means_init = m.params.get("weights_init"), m.arrays.get("means_init")
    if "precisions_init" in m.arrays:
        e.precisions_init = m.arrays["precisions_init"].reshape(shape)


# Naive Bayes. Go keeps the counts, and derives the probabilities.


def _write_bayes(e: _Estimator, m: _Model, _: _Later) -> None:
    m.params["alphas" if np.ndim(e.alpha) else "alpha"] = np.asarray(e.alpha, float)
    if m.estimator == "BernoulliNB":
        _refuse_if(np.ndim(e.alpha), "it has an alpha for each column")
        never_absent = e.class_count_[:, None] - e.feature_count_ + e.alpha <= 0
        above_one = e.feature_count_ > e.class_count_[:, None] * (1 + 1e-10)
        _refuse_if((never_absent | above_one).any(), "a feature has a probability of 1 or more; see alpha and binarize")
        m.params |= {"binarize": e.binarize or 0, "no_binarize": e.binarize is None}
    derived = copy.copy(e)
    _derive_probabilities(derived)
    same = all(np.allclose(getattr(e, name), getattr(derived, name)) for name in ("feature_log_prob_", "class_log_prior_"))
    _refuse_if(not same, "its probabilities do not follow from its counts and settings, which may have changed since the fit")


def _derive_probabilities(e: _Estimator) -> None:
    e.feature_all_ = e.feature_count_.sum(axis=0)
    with np.errstate(all="ignore"):
        e._update_feature_log_prob(e._check_alpha())
        e._update_class_log_prior(class_prior=e.class_prior)
    _refuse_if(
        not np.isfinite(e.feature_log_prob_).all(), "alpha=0 leaves a probability of zero, and scikit-learn then gives NaN"
    )


def _read_bayes(e: _Estimator, m: _Model) -> None:
    e.alpha = np.array(m.params["alphas"]) if m.params.get("alphas") else m.params["alpha"]
    if m.estimator == "BernoulliNB":
        e.binarize = None if m.params["no_binarize"] else m.params["binarize"]
    _derive_probabilities(e)


def _write_gaussian_bayes(e: _Estimator, *_: Any) -> None:
    _refuse_if(e.var_.min() <= 0, "a column has no variance in some class")


def _read_gaussian_bayes(e: _Estimator, _: _Model) -> None:
    e.class_prior_ = e.class_count_ / e.class_count_.sum() if e.priors is None else np.array(e.priors)


# Kernel methods and neighbours


def _write_kernel(e: _Estimator, m: _Model, gamma: float) -> None:
    kernel = "poly" if e.kernel == "polynomial" else e.kernel
    _refuse_if(kernel not in ("linear", "poly", "rbf", "sigmoid"), f"kernel={kernel!r} is not one of Go's")
    degree = 3 if e.degree is None or kernel != "poly" and not e.degree else e.degree
    _refuse_if(degree < 1 or degree != int(degree), f"degree={degree} is not a whole number from 1")
    _refuse_if(not gamma > 0, f"gamma={gamma} is not positive")
    m.params |= {"kernel": kernel, "degree": int(degree), "coef0": 1 if e.coef0 is None else e.coef0}
    m.params |= {"gamma_rule": e.gamma or "auto"} if e.gamma is None or isinstance(e.gamma, str) else {"gamma": gamma}
    m.attributes["gamma"] = gamma


def _read_kernel(e: _Estimator, m: _Model) -> None:
    e.set_params(**{name: m.params[name] for name in ("kernel", "degree", "coef0")}, gamma=m.attributes["gamma"])


def _write_svm(e: _Estimator, m: _Model, _: _Later) -> None:
    _write_kernel(e, m, float(e._gamma))
    _put_rows(m, "support_vectors", e.support_vectors_)
    _put(m, dual_coef=e.dual_coef_, intercept=e.intercept_)
    counts = {"support": e.support_, "n_support": e.n_support_, "n_iter": e.n_iter_}
    m.arrays |= {name: np.atleast_1d(values).astype(np.int64) for name, values in counts.items()}
    m.params["max_iter"], m.attributes["converged"] = max(e.max_iter, 0), e.fit_status_ == 0
    if m.estimator == "SVC":
        _refuse_if(e.break_ties and e.decision_function_shape == "ovo", "break_ties needs decision_function_shape='ovr'")
        m.params["probability"] = e._probA.size > 0
        _put(m, class_weight=e.class_weight_, probA=e._probA, probB=e._probB)
        _put(m, coupling_tol=0.005 / len(e.classes_) if e._probA.size else None)  # LIBSVM's stopping rule


def _read_svm(e: _Estimator, m: _Model) -> None:
    _read_kernel(e, m)
    a, groups = m.arrays, len(getattr(e, "classes_", "ab"))  # LIBSVM counts a regressor as two classes
    e._gamma, e.gamma, e.max_iter = e.gamma, m.params.get("gamma_rule") or e.gamma, m.params["max_iter"] or -1
    vectors = _get_rows(m, "support_vectors")
    e.support_vectors_ = np.empty((0, e.n_features_in_)) if vectors is None else vectors.astype(float)
    e.support_, e._n_support = a.get("support", np.empty(0)).astype(np.int32), np.resize(a["n_support"], groups).astype(np.int32)
    dual, e.intercept_, count = a.get("dual_coef", np.empty((groups - 1, 0))), a["intercept"], len(e.support_)
    e._probA, e._probB, pairs = a.get("probA", np.empty(0)), a.get("probB", np.empty(0)), groups * (groups - 1) // 2
    # LIBSVM trusts these sizes.
    shapes = e.support_vectors_.shape, dual.shape, e.intercept_.shape, e._probA.shape, e._probB.shape, a["n_support"].shape
    sigmoids = (pairs if m.params.get("probability") else 0,)
    wanted = (count, e.n_features_in_), (groups - 1, count), (pairs,), sigmoids, sigmoids, (groups if is_classifier(e) else 1,)
    _damaged_if(
        shapes != wanted or sum(a["n_support"].tolist()) != count or a["n_support"].min() < 0, "its arrays do not fit together"
    )
    e._sparse = sparse.issparse(vectors)
    if e._sparse:  # LIBSVM reads the zeros too
        dual = sparse.csr_matrix((dual.ravel(), np.tile(np.arange(count), groups - 1), np.arange(groups) * count))
    sign = -1 if is_classifier(e) and groups == 2 else 1
    e.dual_coef_, e._dual_coef_, e._intercept_ = dual, sign * dual, sign * e.intercept_
    e.n_iter_, e.fit_status_ = a["n_iter"] if is_classifier(e) else a["n_iter"][0], int(not m.attributes["converged"])
    e.class_weight_, e._effective_probability = a.get("class_weight", np.empty(0)), bool(sigmoids[0])
    if sigmoids[0]:
        e.probability = True
        if "coupling_tol" not in a:
            message = (
                "scikit-learn solves for an SVC's probabilities less exactly than Go, so predict_proba may differ by about 0.005"
            )
            warnings.warn(message, stacklevel=2)


def _write_expansion(e: _Estimator, m: _Model, _: _Later) -> None:
    _write_kernel(e, m, 1 / e.n_features_in_ if e.gamma is None else float(e.gamma))
    if m.estimator == "KernelRidge":
        _refuse_if(np.size(e.alpha) > 1, "it has an alpha for each target")
        m.params["alpha"] = float(np.ravel(e.alpha)[0])
        _put_rows(m, "X_fit", e.X_fit_)
        _put(m, dual_coef=e.dual_coef_.reshape(len(e.dual_coef_), -1))
    else:
        _put_rows(m, "components", e.components_)
        _put(m, normalization=e.normalization_.T)
        m.arrays["component_indices"] = e.component_indices_.astype(np.int64)


def _read_expansion(e: _Estimator, m: _Model) -> None:
    _read_kernel(e, m)
    if m.estimator == "KernelRidge":
        e.alpha, e.X_fit_, dual = m.params["alpha"], _get_rows(m, "X_fit"), m.arrays["dual_coef"]
        e.dual_coef_, e.n_features_in_ = dual if dual.shape[1] > 1 else dual[:, 0], e.X_fit_.shape[1]
    else:
        e.components_, e.normalization_ = _get_rows(m, "components"), m.arrays["normalization"].T
        e.component_indices_, (e._n_features_out, e.n_features_in_) = m.arrays["component_indices"], e.components_.shape


def _write_neighbors(e: _Estimator, m: _Model, _: _Later) -> None:
    metric = {"l2": "euclidean", "l1": "manhattan", "cityblock": "manhattan"}.get(e.effective_metric_, e.effective_metric_)
    _refuse_if(metric not in ("euclidean", "manhattan", "cosine"), f"metric={metric!r} is not one of Go's")
    m.params["metric"] = metric
    _put_rows(m, "x", e._fit_X)
    if m.estimator == "NearestNeighbors":
        return
    _refuse_if(callable(e.weights), "its weights are a function")
    _refuse_if(e.n_neighbors > e.n_samples_fit_, f"n_neighbors={e.n_neighbors} is more than its rows")
    m.params["weights"] = e.weights or "uniform"
    if is_classifier(e):
        m.arrays["y"] = e._y.astype(np.int32)
    else:
        _put(m, y=e._y.reshape(len(e._y), -1))


def _read_neighbors(e: _Estimator, m: _Model) -> None:
    _refuse_if(m.params["metric"] == "inner_product", "scikit-learn lacks the metric inner_product")
    _refuse_if(m.params.get("recall", 1) < 1, "it has a recall, and scikit-learn's search is exact")
    e.metric, classes, y = m.params["metric"], getattr(e, "classes_", None), m.arrays.get("y")
    if y is not None:
        e.weights, y = m.params["weights"], y[:, 0] if y.shape[1:] == (1,) else y
    e.fit(_get_rows(m, "x"), y)
    if classes is not None:
        e.classes_, e._y = classes, y


# Trees, which go only into Go


@dataclass
class _Tree:
    """A tree as scikit-learn lays it out: a node comes after its parent, and each array has an entry for every node."""

    left: _Array  # negative for a leaf
    right: _Array
    tests: _Array
    thresholds: _Array
    values: _Array  # nodes x outputs
    covers: _Array
    output: int = 0
    sets: _Array = field(default_factory=lambda: np.empty(0, np.int32))


def _write_trees(m: _Model, trees: Iterable[_Tree], base: Any, link: str, divisor: int = 1, scale: int = 1) -> None:
    parts: dict[str, list[Any]] = {
        name: [] for name in ("trees", "children", "tests", "thresholds", "values64", "covers", "sets")
    }
    for t in trees:
        # Go wants siblings side by side, so the children of the i-th split go to places 2i + 1 and 2i + 2.
        is_split = t.left >= 0
        order = np.append(0, np.column_stack([t.left, t.right])[is_split])
        splits, leaves = order[is_split[order]], order[~is_split[order]]
        children = np.where(is_split[order], 2 * np.cumsum(is_split)[order] - 1, -np.cumsum(~is_split[order]))
        values = t.values[leaves]
        sizes = [t.output, values.shape[1], len(order), len(order), values.size, len(t.sets)]
        own = sizes, children, t.tests[splits], t.thresholds[splits], values.ravel(), t.covers[order], t.sets
        for part, array in zip(parts.values(), own, strict=True):
            part.append(array)
    for name, arrays in parts.items():
        dtype = {"thresholds": np.float64, "values64": np.float64, "covers": np.float32}.get(name, np.int32)
        m.arrays[name] = np.concatenate(arrays, dtype=dtype, casting="unsafe")
    _refuse_if(not np.isfinite(m.arrays["values64"]).all(), "a leaf's value is not finite")
    if np.array_equal(narrow := m.arrays["values64"].astype(np.float32), m.arrays["values64"]):
        m.arrays |= {"values32": narrow, "values64": np.empty(0)}
    m.arrays["splits"] = np.arange(len(m.arrays["tests"]), dtype=np.int32)
    m.arrays.setdefault("inputs", np.array([(i, -1, 0) for i in range(m.attributes["n_features_in"])], np.int32).ravel())
    m.attributes |= {"link": link, "link_divisor": divisor, "link_scale": scale}
    _put(m, base=np.ravel(base))


def _write_origin(e: _Estimator, m: _Model, objective: Any, rounds: int, gains: _Array) -> None:
    m.attributes |= {
        "source": f"scikit-learn {sklearn.__version__} {type(e).__name__}",
        "n_iter": rounds,
        "n_iter_in_file": rounds,
    }
    m.attributes["objective"] = objective if isinstance(objective, str) else type(objective).__name__
    gains = np.nan_to_num(gains).clip(0)
    _put(m, feature_importances=gains / (gains.sum() or 1))


def _cart(t: Any, values: _Array, output: int = 0, columns: _Array | None = None) -> _Tree:
    """Converts a tree that rounds X to float32. Each threshold becomes the greatest float64 that rounds to no more than it."""
    below = t.threshold.astype(np.float32)
    below = np.where(below > t.threshold, np.nextafter(below, -np.inf), below)
    midway = (below.astype(float) + np.nextafter(below, np.inf)) / 2
    thresholds = np.where(midway.astype(np.float32) == below, midway, np.nextafter(midway, -np.inf))
    tests = 4 * (t.feature if columns is None else columns[t.feature.clip(0)]) + (t.missing_go_to_left != 0)
    return _Tree(t.children_left, t.children_right, tests, thresholds, values, t.weighted_n_node_samples, output)


def _write_forest(e: _Estimator, m: _Model, _: _Later) -> None:
    _refuse_if(e.n_outputs_ > 1, "it has several outputs")
    trees = [member.tree_ for member in getattr(e, "estimators_", [e])]
    width = trees[0].value.shape[2]
    first = 1 if width == 2 else 0  # of two classes, Go keeps the second
    _write_trees(m, (_cart(t, t.value[:, 0, first:]) for t in trees), np.zeros(width - first), "identity", len(trees))
    _write_origin(e, m, e.criterion, len(trees), e.feature_importances_)


def _write_isolation_forest(e: _Estimator, m: _Model, _: _Later) -> None:
    # Go rounds the average path length to a multiple of 2**-24, and divides by that.
    samples = e._max_samples
    average = 2 * (math.log(samples - 1) + np.euler_gamma - (samples - 1) / samples) if samples > 2 else 1
    factor, trees = round(average * 2**24) / 2**24 / average, []
    for i, (member, columns) in enumerate(zip(e.estimators_, e.estimators_features_, strict=True)):
        lengths = (e._decision_path_lengths[i] + e._average_path_length_per_tree[i] - 1) * factor
        trees.append(_cart(member.tree_, lengths[:, None], columns=columns if len(columns) < e.n_features_in_ else None))
    _write_trees(m, trees, 0.0, "identity", len(trees))
    m.params |= {"n_estimators": len(trees), "max_samples": samples, "max_features": e._max_features}
    m.params["contamination"] = 0 if e.contamination == "auto" else e.contamination
    m.attributes |= {"max_samples": samples, "offset": e.offset_}


def _link_of(e: _Estimator) -> dict[str, Any]:
    links = {"IdentityLink": "identity", "LogLink": "exp", "LogitLink": "sigmoid", "HalfLogitLink": "sigmoid"}
    name = type(e._loss.link).__name__
    link = "softmax" if name == "MultinomialLogit" else links.get(name)
    _refuse_if(link is None, f"its loss has the link {name}")
    return {"link": link, "scale": 2 if name == "HalfLogitLink" else 1}


def _write_boosting(e: _Estimator, m: _Model, _: _Later) -> None:
    _refuse_if(e.init not in (None, "zero"), "its init is an estimator")
    trees = (_cart(t.tree_, e.learning_rate * t.tree_.value[:, 0], k) for stage in e.estimators_ for k, t in enumerate(stage))
    _write_trees(m, trees, e._raw_predict_init(np.zeros((1, e.n_features_in_), np.float32)), **_link_of(e))
    _write_origin(e, m, e.loss, len(e.estimators_), e.feature_importances_)


def _is_code(value: Any) -> bool:
    return isinstance(value, str) or isinstance(value, int | float) and 0 <= value < 2**16 and value == int(value)


def _histogram_categories(e: _Estimator) -> list[list[Any]]:
    """Returns the values that each categorical input's codes stand for. Those inputs come first."""
    if e._preprocessor is None:
        return [
            list(range(len(known))) for known in itertools.compress(e._bin_mapper.bin_thresholds_, e._bin_mapper.is_categorical_)
        ]
    lists = e._preprocessor.named_transformers_["encoder"].categories_
    return [[_plain(v) for v in categories if not _is_nan(v)] for categories in lists]


def _histogram_steps(e: _Estimator) -> list[_Estimator]:
    """Go's trees look up text and small codes themselves. For other categories, the model's own encoder becomes a step."""
    if not hasattr(e, "_predictors") or all(map(_is_code, itertools.chain(*_histogram_categories(e)))):
        return [e]
    encoder, trees = copy.copy(e._preprocessor), copy.copy(e)
    encoder.transformers = [encoder.transformers[0], ("numerical", "passthrough", None)]
    trees._preprocessor = None
    vars(trees).pop("feature_names_in_", None)
    return [encoder, trees]


@dataclass
class _Scaled:
    """A column of a scaler's result.

    Go rounds it differently in the last bit. Histogram trees notice, since their float64 thresholds are often values that
    rows have, or midway between two, where another row's may lie.
    """

    scaler: _Estimator
    column: int
    fill: float = math.inf  # what an imputer then puts in its gaps

    def thresholds_in_go(self, thresholds: _Array) -> _Array:
        """Finds by bisection the greatest input that goes left of each finite threshold, and returns what Go scales that to."""
        e, i = self.scaler, self.column
        width = 1.0 if e.scale_ is None else float(e.scale_[i])
        if isinstance(e, preprocessing.MinMaxScaler):
            origin, factor, offset = float(e.data_min_[i]), width, float(e.feature_range[0])
        else:
            centre = e.mean_ if getattr(e, "with_mean", False) else getattr(e, "center_", None)
            origin, factor, offset = 0.0 if centre is None else float(centre[i]), 1 / width, 0.0
        guess = (thresholds - offset) / factor + origin
        low, high = (guess + side * (abs(guess) + abs(origin) + (1 + abs(offset)) / factor) for side in (-1e-6, 1e-6))
        for _ in range(80):
            middle = (low + high) / 2
            scaled = middle * width + e.min_[i] if isinstance(e, preprocessing.MinMaxScaler) else (middle - origin) / width
            low, high = np.where(scaled <= thresholds, (middle, high), (low, middle))

        def in_go(inputs: _Array) -> _Array:  # a fused multiply-add
            return np.array([float(Fraction(x - origin) * Fraction(factor) + Fraction(offset)) for x in inputs])

        # Go may scale the next input to the same number. A short decimal is then the one that data has, so it decides.
        result, short = in_go(low), np.array([float(f"{x:.10g}") for x in low])
        result = np.where(short > low, np.minimum(result, np.nextafter(in_go(short), -np.inf)), result)
        return np.where(self.fill <= thresholds, np.maximum(result, self.fill), result)


def _scaled_columns(steps: _Steps, given: dict[int, _Scaled]) -> dict[int, _Scaled]:
    """Returns the results of these steps that come from a scaler, by position."""
    for _, e in steps:
        if isinstance(e, _SCALERS):
            given = {i: _Scaled(e, i) for i in range(e.n_features_in_)}
        elif isinstance(e, SimpleImputer):
            kept = [(i, fill) for i, fill in enumerate(e.statistics_) if not _is_nan(fill)]
            given = {j: replace(given[i], fill=fill) for j, (i, fill) in enumerate(kept) if i in given}
        elif isinstance(e, ColumnTransformer):
            inputs, given = given, {}
            for name, step, _ in e.transformers_:
                if (outputs := e.output_indices_[name]).stop > outputs.start:
                    taken = {j: inputs[i] for j, i in enumerate(e._transformer_to_input_indices[name]) if i in inputs}
                    given |= {outputs.start + j: scaled for j, scaled in _scaled_columns(_flatten(step), taken).items()}
        else:
            given = {}
    return given


def _write_histogram_boosting(e: _Estimator, m: _Model, _: _Later) -> None:
    columns = np.arange(e.n_features_in_) if e._preprocessor is None else np.argsort(~e.is_categorical_, kind="stable")
    inputs, lookups = np.array([(column, -1, 0) for column in columns], np.int32), [np.empty(0)]
    for i, categories in enumerate(_histogram_categories(e)):
        codes = np.array(_write_values(m, m.fields[columns[i]], categories), int)
        lookups.append(np.full(codes.max(initial=0) + 1, np.nan))
        lookups[-1][codes], inputs[i, 1] = np.arange(len(codes)), len(lookups[-1])
    m.arrays |= {"inputs": inputs.ravel(), "lookups": np.concatenate(lookups)}

    predictors = [(k, p) for stage in e._predictors for k, p in enumerate(stage)]
    splits = np.concatenate([p.nodes[p.nodes["is_leaf"] == 0] for _, p in predictors])
    trees = []
    for k, p in predictors:
        nodes, words = p.nodes, p.raw_left_cat_bitsets.view(np.int32)
        sets = np.column_stack([np.full(len(words), words.shape[1]), words])
        tests = 4 * nodes["feature_idx"] + nodes["missing_go_to_left"] + 2 * nodes["is_categorical"]
        thresholds = np.where(nodes["is_categorical"], nodes["bitset_idx"] * sets.shape[1], nodes["num_threshold"])
        left, right = np.where(nodes["is_leaf"], -1, nodes["left"].astype(int)), nodes["right"].astype(int)
        trees.append(_Tree(left, right, tests, thresholds, nodes["value"][:, None], nodes["count"], k, sets.ravel()))
    _write_trees(m, trees, e._baseline_prediction, **_link_of(e))
    tests, thresholds = m.arrays["tests"], m.arrays["thresholds"]
    for column, scaled in _scaled_columns(m.earlier, {}).items():
        chosen = (columns[tests // 4] == column) & (tests & 2 == 0) & np.isfinite(thresholds)
        distinct, places = np.unique(thresholds[chosen], return_inverse=True)
        thresholds[chosen] = scaled.thresholds_in_go(distinct)[places]
    _write_origin(e, m, e.loss, e.n_iter_, np.bincount(columns[splits["feature_idx"]], splits["gain"], len(columns)))


# Calibration


def _score_factor(e: _Estimator, m: _Model) -> float:
    """Returns what Go multiplies a classifier's score by, before the curve."""
    return 0.5 if m.attributes["decision_function"] and len(e.classes_) == 2 else 1


def _check_member(e: _Estimator, m: _Model, classifier: _Estimator) -> None:
    _refuse_if(len(classifier.classes_) != len(e.classes_), "one of its classifiers was fitted to only some of the classes")
    _refuse_if(
        hasattr(classifier, "decision_function") != m.attributes["decision_function"],
        "its curves take decision values on one side and probabilities on the other",
    )
    shape = getattr(_flatten(classifier)[-1][1], "decision_function_shape", "ovr")
    _refuse_if(shape == "ovo" and len(e.classes_) > 2, "its classifier has decision_function_shape='ovo'")


def _check_steepness(c: _Estimator) -> None:
    """Refuses an isotonic curve that the last bit of a score would move visibly."""
    scores, rises = c.X_thresholds_.astype(float), np.diff(c.y_thresholds_)
    steep = rises * np.spacing(abs(scores[1:])) > 1e-7 * np.diff(scores)
    _refuse_if(steep.any(), "its isotonic curve rises between scores that differ only by round-off; use method='sigmoid'")


def _write_calibrated(e: _Estimator, m: _Model, _: _Later) -> None:
    _refuse_if(e.method not in ("sigmoid", "isotonic"), f"method={e.method!r} is not one of Go's")
    members, files, curves = e.calibrated_classifiers_, [], list[Any]()
    m.params["ensemble"], m.attributes["decision_function"] = len(members) > 1, hasattr(members[0].estimator, "decision_function")
    factor = _score_factor(e, m)

    def write(member: Any) -> _Model:
        model = _write(member.estimator, [f.name for f in m.fields], [], m.named, within=m)
        for f, taken in zip(m.fields, model.fields, strict=False):
            _merge(f, taken)
        m.depth = max(m.depth, model.depth + 1)
        return model

    # Go gives every classifier the same codes, so each must list the categories that any of them saw.
    write(members[0])
    for member in members[1:] if any(f.categories for f in m.fields) else ():
        write(member)
    for member in members:
        files.append(_encode(write(member)))
        _check_member(e, m, member.estimator)
        curves += [[]] if len(e.classes_) == 2 else []
        for c in member.calibrators:
            if e.method == "sigmoid":
                curves.append([-c.a_ / factor, -c.b_])
            else:
                _check_steepness(c)
                curves.append([*c.X_thresholds_ * factor, *c.y_thresholds_])
    _put(m, curves=np.concatenate(curves, dtype=float))
    m.arrays["estimators"] = np.frombuffer(b"".join(files), np.uint8)
    for name, parts in ("estimator_sizes", files), ("curve_sizes", curves):
        m.arrays[name] = np.array([len(part) for part in parts], np.int64)


def _members(m: _Model) -> Iterator[_Model]:
    for file in np.split(m.arrays["estimators"], np.cumsum(m.arrays["estimator_sizes"][:-1])):
        member = _decode(file.data)
        yield replace(member, classes=member.classes or m.classes)


def _read_curve(method: str, curve: _Array, factor: float) -> _Estimator:
    _refuse_if(len(curve) == 0, "a class has no curve, since a split had none of its rows")
    if method == "sigmoid":
        c = calibration._SigmoidCalibration()
        c.a_, c.b_ = -curve * [factor, 1]
        return c
    c, (scores, probabilities) = IsotonicRegression(out_of_bounds="clip"), np.split(curve, 2)
    c.X_thresholds_, c.y_thresholds_, c.increasing_ = scores / factor, probabilities, True
    c.X_min_, c.X_max_ = c.X_thresholds_[[0, -1]]
    _check_steepness(c)
    c._build_f(c.X_thresholds_, c.y_thresholds_)
    return c


def _read_calibrated(e: _Estimator, m: _Model) -> None:
    curves, count = np.split(m.arrays["curves"], np.cumsum(m.arrays["curve_sizes"][:-1])), len(e.classes_)
    e.ensemble, e.calibrated_classifiers_ = m.params["ensemble"], []
    for i, member in enumerate(_members(m)):
        classifier = _read(member, _names_in(e))
        _check_member(e, m, classifier)
        own = curves[i * count + (count == 2) : (i + 1) * count]
        calibrators = [_read_curve(e.method, curve, _score_factor(e, m)) for curve in own]
        e.calibrated_classifiers_.append(
            calibration._CalibratedClassifier(classifier, calibrators, classes=e.classes_, method=e.method)
        )
    e.estimator = sklearn.clone(classifier)
    for name in "n_features_in_", "feature_names_in_":  # which a classifier of text lacks
        if hasattr(classifier, name):
            setattr(e, name, getattr(classifier, name))
        elif hasattr(e, name):
            delattr(e, name)


# ColumnTransformer and TableVectorizer


def _write_columns(e: _Estimator, m: _Model, later: _Later) -> None:
    prefixed = m.params["verbose_feature_names_out"]
    _refuse_if(not isinstance(prefixed, bool), "verbose_feature_names_out must be True or False")
    given = {name: step for name, step, _ in e.transformers} | {"remainder": e.remainder}
    _refuse_if(len(given) == len(e.transformers), "a step is called 'remainder'")
    steps, sizes, columns, models, owners = [], [], [], bytearray(), dict[str, str]()
    for f in m.fields:
        f.unused = True
    for name, step in given.items():
        indices = [int(i) for i in e._transformer_to_input_indices[name]]
        names, wanted, encoded = [m.fields[i].name for i in indices], later[e.output_indices_[name]], bytearray()
        with _within(f"step {name!r}"):
            _refuse_if(len(set(indices)) < len(indices), "it takes a column twice")
            _refuse_if(not 0 < len(_utf8(name)) <= 200, "its name must have from 1 to 200 bytes")
            if not indices or step == "drop":
                word, taken, outputs = "drop", list[_Field](), list[str]()
            elif step == "passthrough" or not _flatten(fitted := e.named_transformers_[name]):
                word, taken, outputs = "passthrough", wanted or [_Field(n) for n in names], names
            else:
                model = _write(fitted, names, wanted)
                word = ",".join(type(leaf).__name__ for _, leaf in _flatten(fitted))
                taken = model.fields or [_Field(n) for n in names]
                encoded, m.depth = _encode(model), max(m.depth, model.depth + 1)
                outputs = names if taken[0].kind == "text" else _names_out(fitted, names) or []
            for output in () if prefixed else outputs:
                _refuse_if(
                    owners.setdefault(output, name) != name, f"another step gives {output!r} too; set verbose_feature_names_out"
                )
        for i, f in zip(indices, taken, strict=False):
            _merge(m.fields[i], f)
        steps.append({"name": name, "transformer": word, "columns": names})
        sizes.append({"columns": len(indices), "bytes": len(encoded)})
        columns += indices
        models += encoded
    _refuse_if(all(step["transformer"] == "drop" for step in steps), "it gives no columns")
    m.params |= {"transformers": steps[:-1], "remainder": steps[-1]["transformer"], "sparse_output": e.sparse_output_}
    m.attributes["steps"] = sizes
    m.arrays |= {"columns": np.array(columns, np.int32), "models": np.frombuffer(models, np.uint8)}


def _read_columns(e: _Estimator, m: _Model) -> None:
    names, columns, models, steps = _names_in(e), m.arrays["columns"].tolist(), m.arrays.get("models", np.empty(0)).data, []
    given = [*(m.params["transformers"] or []), {"name": "remainder", "transformer": m.params["remainder"]}]
    for step, size in zip(given, m.attributes["steps"], strict=True):
        indices, columns, fitted = columns[: size["columns"]], columns[size["columns"] :], step["transformer"]
        if size["bytes"]:
            with _within(f"step {step['name']!r}"):
                fitted = _read(_decode(models[: size["bytes"]]), names and [names[i] for i in indices])
            models = models[size["bytes"] :]
        steps.append((step["name"], fitted, indices))
    _set_columns(e, steps, m)


def _set_columns(e: _Estimator, steps: _ColumnSteps, m: _Model) -> None:
    """Makes a ColumnTransformer of fitted steps. The last step is the remainder."""
    names, start, is_sparse = _names_in(e), 0, False
    e.transformers, e.transformers_, e.output_indices_ = [], [], {}
    e._transformer_to_input_indices = {name: indices for name, _, indices in steps}
    for name, step, indices in steps:
        columns: Any = [names[i] for i in indices] if names else indices
        fitted, width = step, 0 if step == "drop" else len(indices)
        if step == "passthrough":
            fitted = preprocessing.FunctionTransformer(accept_sparse=True, check_inverse=False, feature_names_out="one-to-one")
            fitted.n_features_in_ = width
        elif step != "drop":
            leaves = [leaf for _, leaf in _flatten(step)]
            columns = columns[0] if isinstance(leaves[0], _VECTORIZERS) else columns
            width, is_sparse = _width_out(leaves[-1]), is_sparse or functools.reduce(_gives_sparse, leaves, False)
        e.transformers.append((name, step if isinstance(step, str) else sklearn.clone(step), columns))
        if name != "remainder" or indices:
            e.transformers_.append((name, fitted, columns))
        e.output_indices_[name], start = slice(start, start + width) if width else slice(0, 0), start + width
    e._remainder = e.transformers.pop()
    e.remainder, e._columns = e._remainder[1], [columns for _, _, columns in e.transformers]
    has_text = any(
        m.fields[i].kind == "category" for _, step, indices in steps if step == "passthrough" and m.fields for i in indices
    )
    e.sparse_output_ = is_sparse and not has_text and m.params.get("sparse_output") is not False
    if is_sparse and not e.sparse_output_:
        e.sparse_threshold = 0


def _with_remainder(steps: _ColumnSteps, width: int) -> _ColumnSteps:
    return [*steps, ("remainder", "drop", sorted(set(range(width)).difference(*(indices for _, _, indices in steps))))]


def _make_columns(steps: _ColumnSteps, width: int, names: list[str] | None, **params: Any) -> _Estimator:
    """Returns a fitted ColumnTransformer that drops the columns which its steps do not take."""
    e = ColumnTransformer([], **params)
    e.n_features_in_ = width
    _set_names_in(e, names)
    _set_columns(e, _with_remainder(steps, width), _Model(""))
    return e


def _columns_of(step: _Estimator, width: int, **params: Any) -> _Estimator:
    return _make_columns([("all", step, list(range(width)))], width, None, **params)


def _columns_for_go(steps: _ColumnSteps, width: int, names: list[str] | None, prefixed: bool) -> _Estimator:
    """Returns a ColumnTransformer to save in place of a class that Go lacks."""
    _refuse_if(width > _WIDE, f"it takes more than {_WIDE:,} columns, which Go would make dense; limit a vectoriser's vocabulary")
    e = _make_columns(steps, width, names, verbose_feature_names_out=prefixed)
    e.sparse_output_ = None  # it depends on the input, so Go decides
    return e


def _union_as_columns(e: _Estimator) -> _Estimator:
    _check_params(e, lambda param: param in ("transformer_list", "n_jobs", "verbose", "verbose_feature_names_out"))
    parts = {name: (step, _checked_steps(step, name)) for name, step in e.transformer_list if step != "drop"}
    first: _Estimator = next((leaves[0][1] for _, leaves in parts.values() if leaves), None)
    _refuse_if(first is None, "it has no estimator")
    width, names = (1, ["text"]) if _takes_text(first) else (first.n_features_in_, _names_in(first))
    steps = [(name, step if leaves else "passthrough", list(range(width))) for name, (step, leaves) in parts.items()]
    return _columns_for_go(steps, width, names, e.verbose_feature_names_out)


def _selector_as_columns(e: _Estimator) -> _Estimator:
    _refuse_if(not hasattr(e, "n_features_in_"), "it is not fitted")
    steps = [("selected", "passthrough", e.get_support(indices=True).tolist())]
    return _columns_for_go(steps, e.n_features_in_, _names_in(e), prefixed=False)


def _column_step(estimator: str, f: _Field, names: list[str] | None, params: dict[str, Any], **arrays: Any) -> _Estimator:
    """Returns a fitted step for one column, from what a file of it would hold."""
    attributes = {"n_features_in": 1, "n_samples_seen": 0, "fixed_vocabulary": False, "class_names": params.get("classes")}
    return _read(_Model(estimator, params, attributes, {name: np.atleast_1d(v) for name, v in arrays.items()}, [f]), names)


def _free_texts(m: _Model) -> Iterator[dict[str, _Array]]:
    """Yields the arrays of each column of free text in a TableVectorizer."""
    offsets = np.append(0, m.arrays["term_ends"])
    for start, end in itertools.pairwise(np.append(0, np.cumsum(m.arrays["term_counts"]))):
        terms, ends = m.arrays["terms"][offsets[start] : offsets[end]], offsets[start + 1 : end + 1] - offsets[start]
        yield {"terms": terms, "term_ends": ends, "idf": m.arrays["idf"][start:end]}


def _free_text_step(f: _Field, names: list[str] | None, params: dict[str, Any], arrays: dict[str, _Array]) -> _Estimator:
    """Takes a missing document for an empty one, and names each term after its column."""
    params = text.TfidfVectorizer(sublinear_tf=True, decode_error="replace", min_df=2, **params).get_params()
    tfidf = _column_step("TfidfVectorizer", f, None, params, **arrays)
    blank = _column_step("SimpleImputer", _Field(f.name, "category", [""]), names, {"strategy": "constant"}, statistics=0.0)
    prefix = f.name.replace("{", "{{").replace("}", "}}") + "_{feature_name}"
    return make_pipeline(blank.set_params(fill_value=""), _columns_of(tfidf, 1, verbose_feature_names_out=prefix))


def _read_table_vectorizer(e: _Estimator, m: _Model) -> None:
    """Gives each column the scikit-learn steps that do to it what the TableVectorizer does."""
    standardise, keep, indicate, one_hot, by_target, words, characters = 0, 1, 2, 3, 4, 9, 10
    fields, names, classes = _fields_of(m), _names_in(e), m.attributes["class_names"] or []
    width = len(classes) if len(classes) > 2 else 1
    encodings, texts, encoded = m.arrays.get("encodings", np.empty(0)), _free_texts(m), itertools.count()
    rows = [(int(column), int(action), mean, factor) for column, _, action, mean, factor in m.arrays["steps"]]
    actions = {row[:2] for row in rows}
    steps = []
    for column, action, mean, factor in sorted(rows, key=lambda row: row[1] in (words, characters)):  # text comes last
        f, own, imputed = fields[column], names and [names[column]], {"add_indicator": (column, indicate) in actions}
        if action == standardise:
            scaler = _column_step("StandardScaler", f, own, {}, mean=mean, var=factor**-2, scale=1 / factor)
            zero = {"strategy": "constant"} | imputed
            imputer = _column_step("SimpleImputer", _Field(f.name), None, zero, statistics=0.0, indicator_features=0)
            step = make_pipeline(scaler, imputer)
        elif action == keep:
            step = _column_step("SimpleImputer", f, own, imputed, statistics=mean, indicator_features=0)
        elif action == indicate and not actions & {(column, standardise), (column, keep)}:
            step = MissingIndicator(features="all").fit([[0.0]])
            _set_names_in(step, own)
        elif action in (one_hot, by_target):
            i = next(encoded)
            arrays = {name: _split(m, name)[i] for name in ("category_values", "category_counts")}
            count = arrays["n_categories"] = m.arrays["n_categories"][i]
            if action == one_hot:
                limit = m.params["max_categories"] if count > m.params["max_categories"] else 0
                params = {"handle_unknown": "infrequent_if_exist", "max_categories": limit}
                step = _column_step("OneHotEncoder", f, own, params, **arrays)
            else:
                arrays["encodings"], encodings = np.split(encodings, [count * width])
                step = _column_step("TargetEncoder", f, own, {"classes": classes}, **arrays, target_mean=np.zeros(width))
        elif action in (words, characters):
            params = {"analyzer": "char", "ngram_range": (1, 2)} if action == characters else {}
            step = _free_text_step(f, own, params | {"max_features": m.params.get("max_terms", 5000)}, next(texts))
        else:  # it is left out, or is an indicator that the column's imputer gives
            continue
        steps.append((f"column{column}", step, [column]))
    e.verbose_feature_names_out = False
    _set_columns(e, _with_remainder(steps, len(fields)), m)


# ---- What crosses


@dataclass(frozen=True)
class _Form:
    """How a class crosses. A constructor parameter that none of the four lists has must be at its default, or save refuses it."""

    cls: type
    write: _Writer
    read: _Reader | None  # None if it goes only into Go
    same: str = ""  # parameters that the file holds as they are
    nullable: str = ""  # those for which the file has 0 in place of None
    own: str = ""  # those that the writer converts or refuses
    fit_only: str = ""  # those that cannot change the answers of a fitted model
    arrays: str = ""  # attributes that the file holds as float64 arrays; the first has a column for each of X's
    scalars: str = ""  # attributes that it holds as numbers
    name: str = ""  # of the estimator in the file, if that is not the class's
    typed: bool = False  # whether it needs to know the kinds of its columns, or takes missing values only if it does

    def lists(self, param: str) -> bool:
        return param in " ".join([self.same, self.nullable, self.own, self.fit_only, _NEVER_MATTER]).split()


_NEVER_MATTER = "copy copy_X copy_x n_jobs random_state verbose verbose_interval warm_start"
_VECTORIZERS = (text.CountVectorizer, text.HashingVectorizer)
_SCALERS = (preprocessing.StandardScaler, preprocessing.MinMaxScaler, preprocessing.MaxAbsScaler, preprocessing.RobustScaler)


def _forms() -> Iterator[_Form]:
    lm, pp = linear_model, preprocessing
    plain, descent = "fit_intercept positive", "fit_intercept positive max_iter tol"
    regressor = functools.partial(_Form, write=_write_regressor, read=_read_regressor)
    yield regressor(lm.LinearRegression, same=plain, fit_only="tol")
    yield regressor(lm.Ridge, same=plain + " alpha", fit_only="max_iter tol solver")
    yield regressor(lm.Lasso, same=descent + " alpha", fit_only="precompute selection")
    yield regressor(lm.ElasticNet, same=descent + " alpha l1_ratio", fit_only="precompute selection")
    searched = functools.partial(_Form, write=_write_regressor_cv, read=_read_regressor, own="alphas cv l1_ratio")
    yield searched(
        lm.RidgeCV, same="fit_intercept", fit_only="scoring gcv_mode store_cv_results store_cv_values alpha_per_target"
    )
    for cls in lm.LassoCV, lm.ElasticNetCV:
        yield searched(cls, same=descent, fit_only="eps n_alphas precompute selection")
    sgd = """loss penalty alpha l1_ratio max_iter tol shuffle epsilon learning_rate eta0 power_t early_stopping
        validation_fraction n_iter_no_change average"""
    relative = functools.partial(regressor, read=None, name="LinearRegression", same="fit_intercept")
    yield relative(lm.SGDRegressor, fit_only=sgd)
    yield relative(lm.HuberRegressor, fit_only="epsilon max_iter alpha tol")
    yield relative(lm.QuantileRegressor, fit_only="quantile alpha solver solver_options")
    yield relative(
        lm.BayesianRidge, fit_only="max_iter tol alpha_1 alpha_2 lambda_1 lambda_2 alpha_init lambda_init compute_score"
    )

    same, own = "fit_intercept class_weight max_iter tol", "C l1_ratio penalty solver multi_class"
    logistic = functools.partial(_Form, write=_write_logistic, name="LogisticRegression", same=same, own=own)
    yield logistic(lm.LogisticRegression, read=_read_logistic, fit_only="dual intercept_scaling")
    yield logistic(
        lm.LogisticRegressionCV, read=None, fit_only="dual intercept_scaling Cs l1_ratios cv scoring refit use_legacy_attributes"
    )
    relative = functools.partial(
        _Form, write=_write_linear_classifier, read=None, name="LinearSVC", same="fit_intercept class_weight"
    )
    yield relative(lm.SGDClassifier, fit_only=sgd)
    yield relative(lm.RidgeClassifier, fit_only="alpha max_iter tol solver positive")
    yield relative(lm.RidgeClassifierCV, fit_only="alphas scoring cv store_cv_results store_cv_values")
    same = "loss C fit_intercept intercept_scaling max_iter tol"
    yield _Form(svm.LinearSVC, _write_linear_svm, _read_coef, same + " penalty class_weight", fit_only="dual")
    yield _Form(svm.LinearSVR, _write_linear_svm, _read_coef, same + " epsilon", fit_only="dual")

    scaler = functools.partial(_Form, write=_write_scaler, read=_read_scaler, typed=True)
    yield scaler(pp.StandardScaler, same="with_mean with_std", arrays="mean scale var")
    yield scaler(pp.MinMaxScaler, same="feature_range clip", arrays="data_min data_max")
    yield scaler(pp.MaxAbsScaler, same="clip", arrays="max_abs")
    yield scaler(pp.RobustScaler, same="with_centering with_scaling quantile_range unit_variance", arrays="center scale")
    yield _Form(pp.Normalizer, _nothing, _nothing, "norm")
    same = "interaction_only include_bias"
    yield _Form(pp.PolynomialFeatures, _write_polynomial, _read_polynomial, same, own="degree", fit_only="order", typed=True)

    table, rarity = functools.partial(_Form, typed=True), "min_frequency max_categories"
    yield table(pp.OneHotEncoder, _write_one_hot, _read_one_hot, "handle_unknown sparse_output", rarity, "categories drop dtype")
    own = "categories dtype unknown_value encoded_missing_value"
    yield table(pp.OrdinalEncoder, _write_ordinal, _read_ordinal, "handle_unknown", rarity, own)
    yield table(pp.TargetEncoder, _write_target_encoder, _read_target_encoder, "target_type", own="categories smooth cv shuffle")
    yield table(pp.LabelEncoder, _write_labels, _read_labels)
    yield table(pp.LabelBinarizer, _write_labels, _read_labels, "neg_label pos_label", fit_only="sparse_output")
    same = "strategy add_indicator keep_empty_features"
    yield table(SimpleImputer, _write_imputer, _read_imputer, same, own="missing_values fill_value")
    own, fit_only = "transformers remainder", "sparse_threshold force_int_remainder_cols"
    yield table(ColumnTransformer, _write_columns, _read_columns, "verbose_feature_names_out", own=own, fit_only=fit_only)

    same, weighting = "analyzer ngram_range lowercase decode_error binary", " use_idf smooth_idf sublinear_tf"
    own = "token_pattern stop_words strip_accents dtype norm min_df max_df vocabulary"
    vectorizer = functools.partial(table, write=_write_vectorizer, read=_read_vectorizer, nullable="max_features", own=own)
    yield vectorizer(text.CountVectorizer, same=same)
    yield vectorizer(text.TfidfVectorizer, same=same + weighting)
    yield vectorizer(text.HashingVectorizer, same=same + " n_features alternate_sign")
    yield _Form(text.TfidfTransformer, _write_weighting, _read_weighting, weighting, own="norm")

    axes = "components explained_variance explained_variance_ratio singular_values"
    solver = "svd_solver algorithm n_iter tol iterated_power n_oversamples power_iteration_normalizer"
    projection = functools.partial(_Form, write=_write_projection, read=_read_projection, own="n_components", fit_only=solver)
    yield projection(decomposition.TruncatedSVD, arrays=axes)
    yield projection(decomposition.PCA, same="whiten", arrays=axes + " mean", scalars="n_samples noise_variance")
    scalars = "n_samples_seen noise_variance"
    yield projection(
        decomposition.IncrementalPCA, same="whiten", nullable="batch_size", arrays=axes + " mean var", scalars=scalars
    )
    gaussian = functools.partial(_Form, write=_check_covariance, read=_read_covariance, same="store_precision assume_centered")
    yield gaussian(covariance.EmpiricalCovariance, arrays="location covariance")
    yield gaussian(covariance.LedoitWolf, arrays="location covariance", scalars="shrinkage", fit_only="block_size")

    kmeans = functools.partial(
        _Form, write=_write_kmeans, read=_read_kmeans, own="init n_init max_no_improvement", arrays="cluster_centers"
    )
    yield kmeans(cluster.KMeans, same="n_clusters max_iter tol", fit_only="algorithm")
    yield kmeans(
        cluster.MiniBatchKMeans, same="n_clusters max_iter tol batch_size reassignment_ratio compute_labels", nullable="init_size"
    )
    same, fit_only = (
        "n_components covariance_type tol reg_covar max_iter n_init init_params",
        "weights_init means_init precisions_init",
    )
    attributes: dict[str, Any] = {"arrays": "means weights", "scalars": "converged"}
    yield _Form(mixture.GaussianMixture, _write_mixture, _read_mixture, same, fit_only=fit_only, **attributes)

    same = "force_alpha fit_prior class_prior"
    bayes = functools.partial(
        _Form, write=_write_bayes, read=_read_bayes, own="alpha binarize", arrays="feature_count class_count"
    )
    yield bayes(naive_bayes.MultinomialNB, same=same)
    yield bayes(naive_bayes.ComplementNB, same=same + " norm")
    yield bayes(naive_bayes.BernoulliNB, same=same)
    same, arrays = "priors var_smoothing", "theta var class_count"
    yield _Form(naive_bayes.GaussianNB, _write_gaussian_bayes, _read_gaussian_bayes, same, arrays=arrays, scalars="epsilon")

    same, kernel = "C tol shrinking cache_size", "kernel degree gamma coef0"
    machine = functools.partial(_Form, write=_write_svm, read=_read_svm, own=kernel + " max_iter probability")
    yield machine(svm.SVC, same=same + " class_weight decision_function_shape break_ties")
    yield machine(svm.SVR, same=same + " epsilon")
    yield _Form(kernel_ridge.KernelRidge, _write_expansion, _read_expansion, own=kernel + " alpha")
    yield _Form(kernel_approximation.Nystroem, _write_expansion, _read_expansion, "n_components", own=kernel)
    for cls in neighbors.NearestNeighbors, neighbors.KNeighborsClassifier, neighbors.KNeighborsRegressor:
        yield _Form(
            cls, _write_neighbors, _read_neighbors, "n_neighbors", own="metric p weights", fit_only="algorithm leaf_size radius"
        )

    own = "estimator ensemble"
    yield table(calibration.CalibratedClassifierCV, _write_calibrated, _read_calibrated, "method", own=own, fit_only="cv")

    growth = """criterion splitter max_depth min_samples_split min_samples_leaf min_weight_fraction_leaf max_features
        max_leaf_nodes min_impurity_decrease ccp_alpha class_weight monotonic_cst n_estimators validation_fraction
        n_iter_no_change tol """
    forest = _write_forest, "", "bootstrap oob_score max_samples"
    boosting = _write_boosting, "loss learning_rate init", "subsample alpha"
    fit_only = "learning_rate quantile max_iter l2_regularization max_bins interaction_cst early_stopping scoring"
    histogram = _write_histogram_boosting, "loss categorical_features", fit_only
    for task in "Classifier", "Regressor":
        for module, family, (write, own, fit_only) in [
            (tree, "DecisionTree", forest),
            (ensemble, "RandomForest", forest),
            (ensemble, "ExtraTrees", forest),
            (ensemble, "GradientBoosting", boosting),
            (ensemble, "HistGradientBoosting", histogram),
        ]:
            cls, typed = getattr(module, family + task), family == "HistGradientBoosting"
            yield _Form(cls, write, None, own=own, fit_only=growth + fit_only, name="Imported" + task, typed=typed)
    own = "n_estimators max_samples contamination max_features"
    yield _Form(ensemble.IsolationForest, _write_isolation_forest, None, "bootstrap", own=own)


_FORMS = {form.cls: form for form in _forms()}
_READERS = {form.cls.__name__: form for form in _FORMS.values() if form.read}
_READERS["TableVectorizer"] = _Form(ColumnTransformer, _nothing, _read_table_vectorizer)


def _check_params(e: _Estimator, is_known: Callable[[str], bool]) -> None:
    """Refuses a parameter that is not known to cross or not to matter, unless it has its default. So a new one fails safe."""
    for name, parameter in inspect.signature(type(e)).parameters.items():
        value, default = getattr(e, name), parameter.default
        if not is_known(name) and not (type(value) is type(default) and (value is default or value == default)):
            raise UnsupportedModelError(f"{name}={value!r:.80} has no equal in Go")


def _is_portable(name: str, value: Any) -> bool:
    """Reports whether a parameter is plain JSON, and means the same in other versions of scikit-learn."""
    if isinstance(value, str):
        return name == "handle_unknown" or value not in ("deprecated", "warn")
    return value is None or isinstance(value, int | float) and math.isfinite(value)


def _check_estimator(e: _Estimator) -> None:
    if type(e) not in _FORMS:
        _refuse_if(
            isinstance(e, (*_FORMS, Pipeline)), "it is a subclass, which may give other answers than the class that Go knows"
        )
        raise UnsupportedModelError("it has no equal in Go")
    _check_params(e, _FORMS[type(e)].lists)
    try:
        if not isinstance(e, text.HashingVectorizer):  # which learns nothing
            check_is_fitted(e)
    except NotFittedError:
        raise UnsupportedModelError("it is not fitted") from None
    _refuse_if(not _takes_one_column(e) and not hasattr(e, "n_features_in_"), "it is not fitted")


def _takes_text(e: _Estimator) -> bool:
    if hasattr(e, "calibrated_classifiers_"):
        return _takes_text(_flatten(e.calibrated_classifiers_[0].estimator)[0][1])
    return isinstance(e, _VECTORIZERS)


def _takes_one_column(e: _Estimator) -> bool:
    return _takes_text(e) or isinstance(e, preprocessing.LabelEncoder | preprocessing.LabelBinarizer)


def _write_estimator(e: _Estimator, m: _Model, names: list[str] | None, later: _Later) -> _Model:
    """Fills in a model that so far holds only what its pipeline knows."""
    form, width = _FORMS[type(e)], 1 if _takes_one_column(e) else e.n_features_in_
    params = {name: _plain(value) for name, value in e.get_params(deep=False).items()}
    m.estimator, m.attributes = form.name or type(e).__name__, {"n_features_in": width}
    if m.named or form.typed and not (isinstance(e, (*_SCALERS, calibration.CalibratedClassifierCV)) and width > _WIDE):
        m.fields = m.fields or [_Field(name) for name in names or (f"x{i}" for i in range(width))]
    m.params = {name: params[name] for name in form.same.split() if name in params}
    m.params |= {name: params[name] or 0 for name in form.nullable.split() if name in params}
    if isinstance(params.get("random_state"), int):
        m.params["random_state"] = params["random_state"]
    m.attributes |= {name: _plain(getattr(e, name + "_")) for name in form.scalars.split()}
    _put(m, **{name: getattr(e, name + "_") for name in form.arrays.split()})
    if is_classifier(e):
        _write_classes(e, m)
    form.write(e, m, later)
    for name, value in (m.params | m.attributes).items():
        _refuse_if(isinstance(value, float) and not math.isfinite(value), f"{name}={value} is not finite")
    if form.read:
        m.python["params"] = {name: value for name, value in params.items() if _is_portable(name, value)}
    return m


def _read_estimator(m: _Model, names: list[str] | None) -> _Estimator:
    form = _READERS.get(m.estimator)
    if form is None or form.read is None:
        raise UnsupportedModelError("this release cannot make a scikit-learn estimator of it")
    for f in m.fields:
        _refuse_if(f.kind == "time" and not f.unused, f"column {f.name!r} holds dates or times, which scikit-learn does not take")
    e = form.cls([]) if form.cls is ColumnTransformer else form.cls()
    known = e.get_params(deep=False)
    params = {name: m.params[name] for name in form.same.split() if name in m.params}
    params |= {name: m.params.get(name) or None for name in form.nullable.split()}
    params |= {name: tuple(value) for name, value in params.items() if name.endswith("_range")}
    if m.params.get("random_state", 2**32) < 2**32 and known.get("random_state", "") is None:
        params["random_state"] = m.params["random_state"]
    vars(e).update({name: value for name, value in params.items() if name in known})
    vars(e).update({name + "_": m.attributes[name] for name in form.scalars.split()})
    vars(e).update({name + "_": m.arrays.get(name) for name in form.arrays.split()})
    widths = [m.arrays[name].shape[-1] for name in form.arrays.split() if name in m.arrays]
    if not _takes_one_column(e):
        e.n_features_in_ = widths[0] if widths else m.attributes.get("n_features_in", len(m.fields))
    if is_classifier(e):
        _read_classes(e, m)
    _set_names_in(e, names)
    form.read(e, m)
    _set_names_in(e, names)  # a reader may have refitted it, or have only now found its width
    vars(e).update({name: value for name, value in m.python.get("params", {}).items() if name in known and form.lists(name)})
    return e


# ---- Pipelines
#
# Only the step that takes the caller's table is matched by name. The steps within go by position, since the two sides
# spell a few generated names differently, such as x_1.0 and x_1.


_PIPELINES = ("Pipeline", "ClassifierPipeline", "RegressorPipeline")


def _flatten(e: _Estimator, name: str = "") -> _Steps:
    """Returns the estimators that do the work, in order and with their names, through any nesting."""
    if e is None or isinstance(e, str) and e == "passthrough":
        return []
    if type(e) is preprocessing.FunctionTransformer and e.func is None and not e.validate:  # which is how columns pass through
        return []
    if type(e) is FeatureUnion:
        with _within(_place(name, e)):
            return [(name, _union_as_columns(e))]
    if isinstance(e, SelectorMixin) and type(e).__module__.startswith("sklearn.") and not hasattr(e, "predict"):
        with _within(_place(name, e)):
            return [(name, _selector_as_columns(e))]
    if type(e) is FrozenEstimator:
        return _flatten(e.estimator, name)
    if isinstance(e, BaseSearchCV) and type(e).__module__.startswith("sklearn."):
        _refuse_if(not hasattr(e, "best_estimator_"), f"{type(e).__name__}: it is not fitted, or has refit=False")
        return _flatten(e.best_estimator_, name)
    if type(e) is Pipeline:
        _check_params(e, lambda param: param in ("steps", "memory", "verbose", "transform_input"))
        return [leaf for inner, step in e.steps for leaf in _flatten(step, inner)]
    if type(e) in (ensemble.HistGradientBoostingClassifier, ensemble.HistGradientBoostingRegressor):
        return [(name, step) for step in _histogram_steps(e)]
    return [(name, e)]


def _place(name: str, e: _Estimator) -> str:
    return f"step {name!r} ({type(e).__name__})" if name else type(e).__name__


def _checked_steps(e: _Estimator, name: str = "") -> _Steps:
    steps = _flatten(e, name)
    for step in steps:
        with _within(_place(*step)):
            _check_estimator(step[1])
    return steps


def _names_in(e: _Estimator) -> list[str] | None:
    return [str(name) for name in e.feature_names_in_] if hasattr(e, "feature_names_in_") else None


def _set_names_in(e: _Estimator, names: list[str] | None) -> None:
    if names and len(names) == getattr(e, "n_features_in_", 0):
        e.feature_names_in_ = np.array(names, object)


def _names_out(e: _Estimator, names: list[str] | None) -> list[str] | None:
    try:
        return [str(name) for name in e.get_feature_names_out(_names_in(e) or names)]
    except (AttributeError, ValueError):  # hashed text has none
        return None


def _width_out(e: _Estimator) -> int:
    if isinstance(e, ColumnTransformer):
        return max(int(columns.stop) for columns in e.output_indices_.values())
    _refuse_if(not hasattr(e, "transform"), f"{type(e).__name__} is not a transformer")
    return int(e.n_features) if isinstance(e, text.HashingVectorizer) else len(e.get_feature_names_out())


def _gives_sparse(is_given_sparse: bool, e: _Estimator) -> bool:
    if isinstance(e, (*_VECTORIZERS, text.TfidfTransformer)):
        return True
    keeps = isinstance(e, (*_SCALERS, preprocessing.Normalizer, preprocessing.PolynomialFeatures, SimpleImputer))
    return is_given_sparse if keeps else bool(getattr(e, "sparse_output_", getattr(e, "sparse_output", False)))


def _write(
    e: _Estimator, names: list[str] | None, later: _Later, outermost: bool = False, within: _Model | None = None
) -> _Model:
    """Converts an estimator or a pipeline, as A, (B, C).

    names is those of its columns, if they are known. outermost says that it takes the caller's own table. within is the
    calibrated classifier that it is a member of.
    """
    steps, within = _checked_steps(e), within or _Model("")
    _refuse_if(not steps, f"{type(e).__name__}: it has no estimator")
    if outermost:
        names = ["text"] if _takes_text(steps[0][1]) else _names_in(steps[0][1])
    inputs = [names]
    for _, step in steps[:-1]:
        inputs.append(_names_out(step, inputs[-1]))
    models: list[_Model] = []
    # From the last step back, since what a column holds may show only after an imputer or a ColumnTransformer has passed it on.
    for i, (name, step) in reversed(list(enumerate(steps))):
        m = _Model("", named=outermost and i == 0 and bool(names), earlier=within.earlier + steps[:i])
        m.fields = [replace(f) for f in within.fields] if i == 0 and any(f.categories for f in within.fields) else []
        with _within(_place(name, step)):
            models.append(_write_estimator(step, m, inputs[i], later))
        later = models[-1].fields
    whole, final = models[0], steps[-1][1]
    for first in models[1:]:
        arrays = {"first": np.frombuffer(_encode(first), np.uint8), "last": np.frombuffer(_encode(whole), np.uint8)}
        kind = _PIPELINES[is_classifier(final) + 2 * is_regressor(final)]
        whole = _Model(kind, arrays=arrays, fields=first.fields, named=first.named, depth=1 + max(first.depth, whole.depth))
    if len(steps) > 1:
        whole.python["steps"] = [name for name, _ in steps]
    _refuse_if(whole.depth >= _MAX_DEPTH, f"its steps nest more than {_MAX_DEPTH} deep")
    return whole


def _leaves(m: _Model) -> list[_Model]:
    if m.estimator not in _PIPELINES:
        return [m]
    for key in "first_type", "last_type":
        _refuse_if(key in m.attributes, f"a step is {m.attributes.get(key)}, which is a Go program's own")
    leaves = _leaves(_decode(m.arrays["first"].data)) + _leaves(_decode(m.arrays["last"].data))
    leaves[-1].classes = leaves[-1].classes or m.classes  # early files name only the whole pipeline's
    return leaves


def _read(m: _Model, names: list[str] | None, outermost: bool = False) -> _Estimator:
    """Converts an estimator or a pipeline. names is those of its columns, if it is to take a data frame."""
    leaves, steps, is_sparse = _leaves(m), list[Any](), False
    if outermost:
        source = leaves[0] if leaves[0].fields else m
        names = [f.name for f in source.fields] if source.named else None
    given = names
    for i, leaf in enumerate(leaves):
        with _within(f"step {i + 1} ({leaf.estimator})" if len(leaves) > 1 else leaf.estimator):
            e = _read_estimator(leaf, None if steps else names)
            if steps:
                _refuse_if(isinstance(e, _VECTORIZERS), "scikit-learn's vectorisers take text only as a first step")
                given, width = _names_out(steps[-1], given), _width_out(steps[-1])
                offered = [name.removesuffix(".0") for name in given or ()]
                wanted = [f.name.removesuffix(".0") for f in leaf.fields]
                moved = leaf.named and offered != wanted and sorted(offered) == sorted(wanted)
                _refuse_if(moved or width != e.n_features_in_, "it picks its columns by name from those of the step before")
        # Go fills in the zeros for a step that needs them.
        if is_sparse and not (get_tags(e).input_tags.sparse and getattr(e, "_sparse", True)) and "steps" not in m.python:
            steps.append(_columns_of("passthrough", e.n_features_in_, sparse_threshold=0, verbose_feature_names_out=False))
            is_sparse = False
        steps.append(e)
        is_sparse = _gives_sparse(is_sparse, e)
    if len(leaves) == 1:
        return steps[0]
    saved = m.python.get("steps", [])
    return Pipeline(list(zip(saved, steps, strict=True))) if len(set(saved) - {""}) == len(steps) else make_pipeline(*steps)
