"""The benchmark workloads: float32 .npy files, or .npz for sparse rows, that the library and every peer read alike.

python3 workloads.py DIR [--scale 0.1] [NAME ...]      names: those in WORKLOADS, fashion, and fashion5k for the tests
"""

import argparse
import gzip
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator, default_rng
from numpy.typing import NDArray

from mixed import COLUMNS, mixed_rows
from problem import is_sparse

Floats = NDArray[np.float32]
Files = dict[str, Any]  # arrays, by what each adds to the workload's name

QUERIES = 10_000
FASHION = Path("/usr/share/datasets/fashion-mnist")
CORES = ThreadPoolExecutor(os.cpu_count())

# name: (rows, columns, mixture components, latent dimensions). A name's position is its seed.
MIXTURES = {
    "tall": (10_000_000, 32, 200, 16),
    "mid": (1_000_000, 128, 300, 24),
    "embed": (1_000_000, 768, 300, 48),
    "table": (4_000_000, 256, 20, 128),
    "low": (200_000, 8, 50, 8),
    "long": (1_000_000, 5, 50, 5),
    "wide": (200_000, 128, 300, 24),
    "longer": (10_000_000, 5, 50, 5),
    "short": (20_000, 200, 20, 100),
    "blobs64": (1_000_000, 64, 100, 16),
}


def draw(rows: float, cols: int, seed: int, fill: Callable[[Generator, slice, int], Floats], block: int = 25_000) -> Floats:
    """Fills a matrix on all cores. Each block of rows has its own random stream, so the cores do not change the result."""
    X = np.empty((int(rows), cols), np.float32)

    def one(start: int) -> None:
        n = min(block, len(X) - start)
        X[start : start + n] = fill(default_rng([seed, start]), slice(start, start + n), n)

    list(CORES.map(one, range(0, len(X), block)))
    return X


def normal(r: Generator, *shape: int) -> Floats:
    return r.standard_normal(shape, np.float32)


def normalise(X: Floats) -> None:
    X /= np.linalg.norm(X, axis=1, keepdims=True)


def response(X: Floats, r: Generator) -> tuple[Floats, Floats]:
    """A linear function of the rows, and the same with an intercept and noise."""
    signal = X @ (r.standard_normal(X.shape[1]) / np.sqrt(X.shape[1])).astype(np.float32)
    return signal, signal + 3 + normal(r, len(X))


def targets(X: Floats) -> Files:
    """A noisy linear response, and two and ten classes drawn from logistic models."""
    r = default_rng(99)
    rows, cols = X.shape
    signal, y = response(X, r)
    classes = r.random(rows) < 1 / (1 + np.exp(-2 * signal))
    scores = X @ (2 * r.standard_normal((cols, 10)) / np.sqrt(cols)).astype(np.float32)
    ten = (scores + r.gumbel(size=scores.shape)).argmax(1)
    return {"_y": y, "_classes": classes.astype(np.float32), "_classes10": ten.astype(np.float32)}


def mixture(name: str, scale: float) -> Files:
    """Overlapping Gaussian groups on a low-dimensional subspace, plus noise in every column."""
    rows, cols, groups, latent = MIXTURES[name]
    seed = list(MIXTURES).index(name)
    r = default_rng(seed)
    spread = 6.0 if cols <= 8 else 1.5
    centres = (spread * r.standard_normal((groups, latent))).astype(np.float32)
    basis = np.linalg.qr(r.standard_normal((cols, latent)))[0].T.astype(np.float32)

    def fill(r: Generator, _: slice, n: int) -> Floats:
        z = centres[r.integers(groups, size=n)] + normal(r, n, latent)
        return np.asarray(z @ basis + 0.3 * normal(r, n, cols), np.float32)

    X = draw(rows * scale, cols, seed, fill, block=50_000)
    return {"": X} | (targets(X) if name in ("table", "short") else {})


def embeddings(rows: int, cols: int, scale: float, count: int = 1000) -> Files:
    """Like text embeddings: overlapping topics of unequal size on a curved surface, a shared direction, unit length."""
    r = default_rng(1)
    centres, bend = normal(r, count, 24), normal(r, 24, 256) / 5
    spectrum = np.arange(4, cols + 4, dtype=np.float32) ** -0.5
    spectrum /= np.linalg.norm(spectrum)
    basis, shared = normal(r, 256, cols) / 12 * spectrum, normal(r, cols) / cols**0.5
    shares = 1 / np.arange(20, 20 + count)
    topics = np.empty(int(rows * scale), np.int64)

    def fill(topics: NDArray[np.int64], r: Generator, at: slice, n: int) -> Floats:
        topics[at] = r.choice(count, n, p=shares / shares.sum())
        X = np.tanh((centres[topics[at]] + normal(r, n, 24)) @ bend) @ basis
        for part in np.array_split(X, max(1, X.size >> 18)):  # in place, and in pieces that stay in cache
            part += 0.2 * spectrum * normal(r, *part.shape)
            part += shared
            normalise(part)
        return np.asarray(X, np.float32)

    queries = draw(QUERIES, cols, 2, partial(fill, np.empty(QUERIES, np.int64)))
    return {"": draw(len(topics), cols, 1, partial(fill, topics)), "_y": topics, "_queries": queries}


def separated_groups(scale: float) -> Files:
    """1M x 768 rows of unit length in 1,000 well-separated groups, which take turns row by row."""
    centres, spectrum = normal(default_rng(6), 1000, 768), np.arange(4, 772, dtype=np.float32) ** -0.5

    def fill(r: Generator, _: slice, n: int) -> Floats:
        X = normal(r, n, 768)
        for part in np.split(X, range(1000, n, 1000)):
            part[:] = 0.1 + spectrum * (centres[: len(part)] + part)
            normalise(part)
        return X

    return {"": draw(1e6 * scale, 768, 6, fill), "_queries": draw(QUERIES, 768, 7, fill)}


def with_trait(trait: str, scale: float) -> Files:
    """1M x 64 normal rows, or the same with one trait of real tables."""

    def fill(r: Generator, _: slice, n: int) -> Floats:
        X = normal(r, n, 64)
        if trait == "mixed-units":
            X[:, 0] = 1e4 * r.integers(8, size=n)
        if trait == "binary":
            X = (X > 1.645).astype(np.float32)
        if trait == "duplicates":
            X[::3] = normal(default_rng(0), 20, 64)[r.integers(20, size=len(X[::3]))]
        return X

    return {"": draw(1e6 * scale, 64, 3, fill)}


def waves(scale: float) -> Files:
    """20,000 x 3 uniform rows, a smooth function of them with a little noise, and its sign."""
    X = draw(20_000 * scale, 3, 11, lambda r, _, n: r.random((n, 3), np.float32))
    signal = np.sin(7 * X[:, 0]) * np.cos(5 * X[:, 1]) + X[:, 2] - 0.5
    return {"": X, "_y": signal + 0.05 * normal(default_rng(12), len(X)), "_classes": (signal > 0).astype(np.float32)}


def towns(apart: float, scale: float) -> Files:
    """1M points on a map, in four groups at the corners of a square with this side."""

    def fill(r: Generator, _: slice, n: int) -> Floats:
        return (normal(r, n, 2) + r.random((n, 2)) + apart * r.integers(2, size=(n, 2))).astype(np.float32)

    return {"": draw(1e6 * scale, 2, 8, fill)}


def design(categories: int, scale: float) -> Files:
    """5,000 x 2,000 with a response. Each category fills 250 columns, one-hot, whose sum repeats the intercept."""
    r = default_rng(9)
    X = normal(r, int(5000 * scale), 2000)
    for start in range(0, 250 * categories, 250):
        X[:, start : start + 250] = np.eye(250)[r.integers(250, size=len(X))]
    return {"": X, "_y": response(X, r)[1]}


def events(scale: float) -> Files:
    """10M x 28, some columns skewed and some of few values, with a noisy class that depends on their interactions."""
    classes = np.empty(int(1e7 * scale), np.int64)

    def fill(r: Generator, at: slice, n: int) -> Floats:
        X = normal(r, n, 28)
        waves = np.sin(2 * X[:, :6] * X[:, 6:12]).sum(1) / 2
        gated = np.where(X[:, 12] > 0.5, X[:, 13], 0) + np.where(X[:, 15:20].max(1) > 1.5, X[:, 20], 0)
        additive = np.abs(X[:, 14]) - 0.8 + 0.2 * X[:, 21:25].sum(1)
        classes[at] = r.random(n) < 1 / (1 + np.exp(-1.5 * (waves + gated + additive)))
        X[:, 6:10] = np.exp(X[:, 6:10])
        X[:, 22:26] = np.round(2 * X[:, 22:26])
        return X

    return {"": draw(len(classes), 28, 4, fill), "_y": classes}


def documents(scale: float) -> Files:
    """1M x 262,144 sparse rows of unit length. Each has 120 words by Zipf's law, of which 24 are moved to its topic's own."""
    from scipy import sparse

    rows, vocabulary, length, topical, block = int(1e6 * scale), 1 << 18, 120, 24, 25_000
    topics = np.empty(rows, np.int64)

    def one(start: int) -> Any:
        r, n = default_rng([5, start]), min(block, rows - start)
        topics[start : start + n] = r.integers(20, size=n)
        words = (vocabulary ** r.random((n, length))).astype(np.int32) - 1
        words[:, :topical] += 50 + 37 * topics[start : start + n, None]
        words = words.ravel() % vocabulary
        rarities = np.log(words + 2, dtype=np.float32)
        X = sparse.csr_array((rarities, words, np.arange(0, len(words) + 1, length, dtype=np.int32)), (n, vocabulary))
        X.sum_duplicates()
        X.data /= np.repeat(np.sqrt(np.add.reduceat(np.square(X.data), X.indptr[:-1])), np.diff(X.indptr))
        return X

    return {"": sparse.vstack(list(CORES.map(one, range(0, rows, block))), "csr"), "_y": topics}


def prose(scale: float) -> Files:
    """200,000 documents of 60 words, each given by its rank in a vocabulary of 262,144, by Zipf's law."""
    return {"": np.floor((1 << 18) ** default_rng(12).random((int(2e5 * scale), 60), np.float32))}


WORKLOADS: dict[str, Callable[[float], Files]] = {
    **{name: partial(mixture, name) for name in MIXTURES},
    **{trait: partial(with_trait, trait) for trait in ("normal", "mixed-units", "binary", "duplicates")},
    "text": partial(embeddings, 1_000_000, 768),
    "text128": partial(embeddings, 1_000_000, 128),
    "topics20": partial(embeddings, 1_000_000, 128, count=20),
    "text128-long": partial(embeddings, 10_000_000, 128),
    "text4096": partial(embeddings, 200_000, 4096),
    "text8192": partial(embeddings, 200_000, 8192),
    "normal32": lambda scale: {"": draw(2e5 * scale, 32, 21, lambda r, _, n: normal(r, n, 32))},
    "groups": separated_groups,
    "events": events,
    "waves": waves,
    "prose": prose,
    "documents": documents,
    "map": partial(towns, 100),
    "town": partial(towns, 0),
    "full-rank": partial(design, 0),
    "one-hot": partial(design, 4),
    "mixed": lambda scale: {"": draw(5e6 * scale, len(COLUMNS), 10, mixed_rows)},
}


def fashion(folder: Path) -> NDArray[np.uint8]:
    """All 70,000 Fashion-MNIST images, from the files that its authors publish."""
    header = 16
    parts = [gzip.decompress((folder / f"{part}-images-idx3-ubyte.gz").read_bytes())[header:] for part in ("train", "t10k")]
    return np.frombuffer(b"".join(parts), np.uint8).reshape(-1, 784)


def files_of(name: str, scale: float, fashion_folder: Path) -> Files:
    if name == "fashion":
        return {"": fashion(fashion_folder)}
    if name == "fashion5k":
        labels = gzip.decompress((fashion_folder / "train-labels-idx1-ubyte.gz").read_bytes())
        return {"_X": fashion(fashion_folder)[:5000], "_y": np.frombuffer(labels, np.uint8, count=5000, offset=8)}
    return WORKLOADS[name](scale)


def write(folder: str, names: list[str], scale: float, fashion_folder: Path = FASHION) -> None:
    """Writes several workloads at a time. X gets its name last, so a workload whose X is there is whole."""
    Path(folder).mkdir(parents=True, exist_ok=True)

    def one(name: str) -> None:
        for suffix, values in sorted(files_of(name, scale, fashion_folder).items(), reverse=True):
            extension = "npz" if is_sparse(values) else "npy"
            unfinished = Path(folder, f"{name}{suffix}.{os.getpid()}.{extension}")
            if is_sparse(values):
                from scipy import sparse

                sparse.save_npz(unfinished, values, compressed=False)
            else:
                np.save(unfinished, values)
            unfinished.replace(Path(folder, f"{name}{suffix}.{extension}"))

    with ThreadPoolExecutor(max(1, (os.cpu_count() or 1) // 2)) as writers:
        list(writers.map(one, names))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dir")
    parser.add_argument("names", nargs="*", default=list(WORKLOADS))
    parser.add_argument("--scale", type=float, default=1.0, help="fraction of the rows")
    parser.add_argument("--fashion", type=Path, default=FASHION, help="Fashion-MNIST's folder")
    args = parser.parse_intermixed_args()
    write(args.dir, args.names, args.scale, args.fashion)


if __name__ == "__main__":
    main()
