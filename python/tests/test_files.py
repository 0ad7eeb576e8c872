"""The container, and the models that the repository stores."""

import json
import os
import pathlib
import struct
import subprocess
import sys
from typing import Any

import numpy as np
import pandas as pd
import pytest
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, StandardScaler
from sklearn.svm import SVC

import gpuaccel
from crossing import ROOT, Go, dataset, glosses

STORED = sorted((ROOT / "estimators/testdata/v1").glob("*.model"))
LISTED = dict(line.split() for line in (ROOT / "python/estimators.txt").read_text().splitlines())


def test_the_list_for_the_manual_is_the_table() -> None:
    saved, loaded = {cls.__name__ for cls in gpuaccel._FORMS}, set(gpuaccel._READERS)
    ways = {name: "both" if name in saved & loaded else "save" if name in saved else "load" for name in saved | loaded}
    assert list(LISTED.items()) == sorted(ways.items())


@pytest.mark.parametrize("path", STORED, ids=lambda path: path.stem)
def test_a_stored_model_agrees_or_is_refused_by_name(go: Go, path: pathlib.Path) -> None:
    loads = LISTED.get(path.stem, "save") != "save" or path.stem.endswith("Pipeline")
    if not loads or path.stem.startswith("Label"):  # those have three targets
        with pytest.raises(gpuaccel.UnsupportedModelError, match=f": {path.stem}: "):
            gpuaccel.load(path)
        return
    go.path.write_bytes(path.read_bytes())
    model = gpuaccel.load(path)
    X: Any = dataset("iris")[0][:20, :3]
    if hasattr(model, "categories_"):
        X = np.column_stack(model.categories_).astype(float)
    elif hasattr(model, "analyzer"):
        X = [*glosses()[0][:5], " ".join(getattr(model, "vocabulary_", ()))][-1 if hasattr(model, "n_features") else 0 :]
        X[-1] += " and a word"
    if path.stem == "NearestNeighbors":
        assert model.kneighbors(model._fit_X)[1][:, 0].tolist() == list(range(40))
    elif path.stem == "HashingVectorizer":  # whose million columns are too many to print
        assert (model.transform(X) != type(model)().transform(X)).nnz == 0
    else:
        go.compare(model, X)


def test_a_file_that_was_written_from_the_specification() -> None:
    model = gpuaccel.load(ROOT / "internal/estimator/modelfile/testdata/kmeans_v1.model")
    assert model.cluster_centers_.tolist() == [[0, 0.5], [10, 10]] and model.labels_.tolist() == [0, 0, 1]


def slow_crc(data: bytes) -> int:
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = (crc >> 1) ^ (0x82F63B78 * (crc & 1))
    return crc ^ 0xFFFFFFFF


def test_crc32c() -> None:
    assert gpuaccel._crc32c(b"123456789") == 0xE3069283
    data = np.random.default_rng(0).bytes(2**17 + 7)
    for size in 4, 5, 6, 7, 8, 2**16 - 1, 2**16, 2**16 + 4, len(data):
        assert gpuaccel._crc32c(data[:size]) == slow_crc(data[:size])


def frame(header: Any, body: bytes = b"", version: int = 1) -> bytes:
    def sealed(data: bytes) -> bytes:
        return data + struct.pack("<I", gpuaccel._crc32c(data))

    text = json.dumps(header).encode()
    return sealed(sealed(b"\x89GPUACC\n" + struct.pack("<IIQ", version, len(text), 32 + len(text) + len(body))) + text + body)


def fails(path: pathlib.Path, content: bytes, message: str) -> None:
    path.write_bytes(content)
    with pytest.raises(gpuaccel.ModelFileError, match=f"{path.name}: .*({message})"):
        gpuaccel.load(path)


def test_bad_files(tmp_path: pathlib.Path) -> None:
    path, good = tmp_path / "bad.model", (ROOT / "estimators/testdata/v1/StandardScaler.model").read_bytes()
    for size in range(len(good)):
        fails(path, good[:size], "truncated")
    for at in range(0, len(good), 3):
        fails(path, good[:at] + bytes([good[at] ^ 0x10]) + good[at + 1 :], "checksum" if at >= 8 else "not a gpuaccel")
    fails(path, good + b"\n", "more follows")
    fails(path, b"\x80\x04\x95 a pickle", "not a gpuaccel")
    fails(path, frame({}, version=2), "newer release")
    header: Any = {"estimator": "StandardScaler", "params": {}, "attributes": {"n_samples_seen": 1}, "arrays": []}
    array = {"name": "mean", "dtype": "float64", "shape": [1]}
    wrong: Any
    for wrong in (
        [],
        {},
        header,
        header | {"arrays": [array | {"shape": [10**12]}]},
        header | {"arrays": [array | {"dtype": "object"}]},
    ):
        fails(path, frame(wrong, bytes(8)), "damaged")
    path.write_bytes(frame(header | {"estimator": "FromTheFuture"}))
    with pytest.raises(gpuaccel.UnsupportedModelError, match="FromTheFuture"):
        gpuaccel.load(path)


def test_libsvm_is_not_given_arrays_that_do_not_fit(go: Go) -> None:
    gpuaccel.save(SVC().fit(*dataset("iris")), go.path)
    model = gpuaccel._decode(memoryview(go.path.read_bytes()))
    model.arrays["n_support"][0] += 1000
    fails(go.path, bytes(gpuaccel._encode(model)), "do not fit")


@pytest.mark.parametrize(("model", "array"), [(OneHotEncoder(drop=["b"]), "drop_idx"), (OrdinalEncoder(), "missing_numbered")])
def test_go_checks_the_arrays_that_only_python_writes(go: Go, model: Any, array: str) -> None:
    gpuaccel.save(model.fit([["a"], ["b"], [None]]), go.path)
    contents = gpuaccel._decode(memoryview(go.path.read_bytes()))
    contents.arrays[array][0] = 3
    go.path.write_bytes(gpuaccel._encode(contents))
    with pytest.raises(AssertionError, match=f"damaged: {array}"):
        go.run("gpuaccel", "inspect", go.path)


def test_saving_is_atomic(tmp_path: pathlib.Path, monkeypatch: pytest.MonkeyPatch) -> None:
    path, link, model = tmp_path / "a.model", tmp_path / "link.model", StandardScaler().fit([[1], [2]])
    path.write_bytes(b"before")
    path.chmod(0o640)
    link.symlink_to(path)

    def full(_: int) -> None:
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space.*a.model"):
        patch.setattr(os, "fsync", full)
        gpuaccel.save(model, path)
    assert path.read_bytes() == b"before" and set(tmp_path.iterdir()) == {path, link}
    gpuaccel.save(model, str(link))
    assert link.is_symlink() and path.stat().st_mode & 0o777 == 0o640 and gpuaccel.load(path).mean_ == 1.5


def test_pandas_is_optional(go: Go) -> None:
    go.fit("TableVectorizer,Ridge", pd.DataFrame({"city": ["Oslo", "Lima"] * 5, "age": range(10)}), np.arange(10))
    program = f"""
import sys; sys.modules["pandas"] = None
import gpuaccel
gpuaccel.save(gpuaccel.load({str(go.path)!r}), {str(go.path)!r})"""
    subprocess.run([sys.executable, "-c", program], cwd=ROOT / "python", check=True)
