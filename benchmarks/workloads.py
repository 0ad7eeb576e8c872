"""The benchmark workloads: float32 .npy files that the library and every peer read alike.

python3 workloads.py DIR [--scale 0.1] [NAME ...]      names: those in SHAPES, fashion, and fashion5k for the tests
"""

import argparse
import gzip
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]

BLOCK = 50_000

# name: (rows, columns, mixture components, latent dimensions). A name's position is its seed.
SHAPES = {
    "tall": (10_000_000, 32, 200, 16),
    "mid": (1_000_000, 128, 300, 24),
    "embed": (1_000_000, 768, 300, 48),
    "table": (4_000_000, 256, 20, 128),
    "low": (200_000, 8, 50, 8),
    "long": (1_000_000, 5, 50, 5),
    "wide": (200_000, 128, 300, 24),
}


def mixture(name: str, scale: float = 1.0) -> Floats:
    """Overlapping Gaussian groups on a low-dimensional subspace, plus noise in every column."""
    rows, cols, groups, latent = SHAPES[name]
    rows = int(rows * scale)
    seed = list(SHAPES).index(name)
    rng = np.random.default_rng(seed)
    spread = 6.0 if name in ("low", "long") else 1.5
    centres = (spread * rng.standard_normal((groups, latent))).astype(np.float32)
    basis = np.linalg.qr(rng.standard_normal((cols, latent)))[0].T.astype(np.float32)
    X = np.empty((rows, cols), np.float32)

    def fill(start: int) -> None:
        r = np.random.default_rng([seed, start])
        n = min(BLOCK, rows - start)
        z = centres[r.integers(groups, size=n)] + r.standard_normal((n, latent), np.float32)
        X[start : start + n] = z @ basis + 0.3 * r.standard_normal((n, cols), np.float32)

    with ThreadPoolExecutor() as pool:
        list(pool.map(fill, range(0, rows, BLOCK)))
    return X


def targets(X: Floats) -> dict[str, Floats]:
    """A noisy linear response, and two and ten classes drawn from logistic models."""
    rng = np.random.default_rng(99)
    rows, cols = X.shape
    signal = X @ (rng.standard_normal(cols) / np.sqrt(cols)).astype(np.float32)
    y = signal + 3 + rng.standard_normal(rows, np.float32)
    classes = rng.random(rows) < 1 / (1 + np.exp(-2 * signal))
    scores = X @ (2 * rng.standard_normal((cols, 10)) / np.sqrt(cols)).astype(np.float32)
    ten = (scores + rng.gumbel(size=scores.shape)).argmax(1)
    return {"y": y, "classes": classes.astype(np.float32), "classes10": ten.astype(np.float32)}


def fashion(folder: Path) -> NDArray[np.uint8]:
    """All 70,000 Fashion-MNIST images, from the files that its authors publish."""
    header = 16
    parts = [gzip.decompress((folder / f"{part}-images-idx3-ubyte.gz").read_bytes())[header:] for part in ("train", "t10k")]
    return np.frombuffer(b"".join(parts), np.uint8).reshape(-1, 784)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dir", type=Path)
    parser.add_argument("names", nargs="*", default=list(SHAPES))
    parser.add_argument("--scale", type=float, default=1.0, help="fraction of the rows")
    parser.add_argument("--fashion", type=Path, default=Path("/usr/share/datasets/fashion-mnist"), help="Fashion-MNIST's folder")
    args = parser.parse_intermixed_args()
    args.dir.mkdir(parents=True, exist_ok=True)
    for name in args.names:
        if name == "fashion":
            np.save(args.dir / "fashion.npy", fashion(args.fashion))
            continue
        if name == "fashion5k":
            labels = gzip.decompress((args.fashion / "train-labels-idx1-ubyte.gz").read_bytes())
            np.save(args.dir / "fashion5k_X.npy", fashion(args.fashion)[:5000])
            np.save(args.dir / "fashion5k_y.npy", np.frombuffer(labels, np.uint8, count=5000, offset=8))
            continue
        X = mixture(name, args.scale)
        for suffix, values in (targets(X) if name == "table" else {}).items():
            np.save(args.dir / f"{name}_{suffix}.npy", values)
        np.save(args.dir / f"{name}.npy", X)


if __name__ == "__main__":
    main()
