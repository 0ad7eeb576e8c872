"""Writes kmeans_v1.model from the specification in docs/files.md, without the Go code."""

import json
import pathlib
import struct


def seal(content: bytes) -> bytes:
    """Appends the CRC-32C."""
    crc = 0xFFFFFFFF
    for byte in content:
        crc ^= byte
        for _ in range(8):
            crc = (crc >> 1) ^ (0x82F63B78 * (crc & 1))
    return content + struct.pack("<I", crc ^ 0xFFFFFFFF)


header = json.dumps(
    {
        "estimator": "KMeans",
        "params": {
            "n_clusters": 2,
            "init": "k-means++",
            "n_init": 1,
            "max_iter": 300,
            "tol": 1e-4,
            "random_state": 2**64 - 1,
        },
        "attributes": {
            "inertia": 0.5,
            "n_iter": 2,
            "converged": True,
            "placement": {"backend": "gpu", "device": "Example"},
        },
        "arrays": [
            {"name": "cluster_centers", "dtype": "float64", "shape": [2, 2]},
            {"name": "labels", "dtype": "int32", "shape": [3]},
        ],
    }
).encode()
body = struct.pack("<4d3i", 0, 0.5, 10, 10, 0, 0, 1)
size = 28 + len(header) + len(body) + 4
preamble = seal(b"\x89GPUACC\n" + struct.pack("<IIQ", 1, len(header), size))
pathlib.Path(__file__).with_name("kmeans_v1.model").write_bytes(seal(preamble + header + body))
