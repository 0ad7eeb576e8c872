"""The benchmark workloads: float32 .npy files that the library and every peer read alike.

python3 workloads.py DIR [--scale 0.1] [NAME ...]      names: tall, mid, embed, fashion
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
}


def mixture(name: str, scale: float = 1.0) -> Floats:
    """Overlapping Gaussian groups on a low-dimensional subspace, plus noise in every column."""
    rows, cols, groups, latent = SHAPES[name]
    rows = int(rows * scale)
    seed = list(SHAPES).index(name)
    rng = np.random.default_rng(seed)
    centres = (1.5 * rng.standard_normal((groups, latent))).astype(np.float32)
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
        np.save(args.dir / f"{name}.npy", fashion(args.fashion) if name == "fashion" else mixture(name, args.scale))


if __name__ == "__main__":
    main()
