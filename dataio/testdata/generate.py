"""Writes the .npy files in this directory with NumPy: python generate.py"""

import pathlib

import numpy as np

here = pathlib.Path(__file__).parent
matrix = np.array([[0, 1, 2], [3, 100, 127]])


def save(name, array, version=None):
    with open(here / f"{name}.npy", "wb") as file:
        np.lib.format.write_array(file, array, version)


save("float32", matrix.astype("<f4"))
save("float64", matrix.astype("<f8"))
save("float16_big_fortran", np.asfortranarray(matrix.astype(">f2")))
save("int32_version2", matrix.astype("<i4"), (2, 0))
save("uint8_version3", matrix.astype("u1"), (3, 0))
save("labels", np.array([2, -1, 0], "<i8"))
