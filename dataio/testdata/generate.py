"""Writes the files in this directory with NumPy, pandas and pyarrow: python generate.py"""

# mypy: disable-error-code="import-untyped"

import datetime
import decimal
import pathlib
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

HERE = pathlib.Path(__file__).parent
TABLES = HERE / "tables"
ROWS = 40


def write_arrays() -> None:
    def save(name: str, array: NDArray[Any], version: tuple[int, int] | None = None) -> None:
        with open(HERE / f"{name}.npy", "wb") as file:
            np.lib.format.write_array(file, array, version)

    matrix = np.array([[0, 1, 2], [3, 100, 127]])
    save("float32", matrix.astype("<f4"))
    save("float64", matrix.astype("<f8"))
    save("float16_big_fortran", np.asfortranarray(matrix.astype(">f2")))
    save("int32_version2", matrix.astype("<i4"), (2, 0))
    save("uint8_version3", matrix.astype("u1"), (3, 0))
    save("labels", np.array([2, -1, 0], "<i8"))


def write_ipc(name: str, table: Any, **options: Any) -> None:
    new = pa.ipc.new_stream if name.endswith(".arrows") else pa.ipc.new_file
    with new(TABLES / name, table.schema, options=pa.ipc.IpcWriteOptions(**options)) as writer:
        writer.write_table(table, max_chunksize=25)


def write_samples() -> None:
    """One table in many forms. Row i has the embedding (i, i + 1/4, i + 1/2), the score i/8 and the count 3i - 5."""
    i = np.arange(ROWS)
    frame = pd.DataFrame(
        {
            "embedding": list((i[:, None] + np.array([0, 0.25, 0.5])).astype("f4")),
            "score": i / 8,
            "count": 3 * i - 5,
            "species": np.array(["setosa", "versicolor", "édulis"])[i % 3],
        }
    )
    shuffled = frame.set_axis(i * 7 % ROWS)
    shuffled.to_parquet(TABLES / "sample_pandas_index.parquet")
    shuffled.rename_axis("id").astype({"species": "category"}).to_parquet(TABLES / "sample_pandas_named_index.parquet")
    shuffled.astype({"species": "category"}).to_feather(TABLES / "sample_pandas.feather")

    table = pa.Table.from_pandas(frame).replace_schema_metadata()
    forms: dict[str, dict[str, Any]] = {codec: {"compression": codec} for codec in ["none", "gzip", "brotli", "lz4", "zstd"]}
    floats = {"embedding.list.element": "BYTE_STREAM_SPLIT", "score": "BYTE_STREAM_SPLIT"}
    forms["split"] = {"use_dictionary": False, "column_encoding": floats | {"count": "BYTE_STREAM_SPLIT"}}
    for name, strings in {"delta": "DELTA_BYTE_ARRAY", "delta_length": "DELTA_LENGTH_BYTE_ARRAY"}.items():
        encodings = {"count": "DELTA_BINARY_PACKED", "species": strings}
        forms[name] = {"use_dictionary": False, "column_encoding": encodings, "compression": "none"}
    forms["groups"] = {"row_group_size": 17, "data_page_size": 1, "write_batch_size": 10, "dictionary_pagesize_limit": 64}
    forms["version2"] = {"data_page_version": "2.0", "use_dictionary": False, "write_page_checksum": True}
    forms["legacy"] = {"version": "1.0", "use_compliant_nested_type": False}
    for name, options in forms.items():
        pq.write_table(table, TABLES / f"sample_{name}.parquet", store_schema=False, **options)

    fixed = table.set_column(0, "embedding", table["embedding"].cast(pa.list_(pa.float32(), 3)))
    pq.write_table(fixed, TABLES / "sample_fixed.parquet")
    write_ipc("sample_plain.arrow", table)
    write_ipc("sample_zstd.arrow", fixed, compression="zstd")
    write_ipc("sample_plain.arrows", fixed.set_column(3, "species", table["species"].dictionary_encode()))
    write_ipc("sample_lz4.arrows", table, compression="lz4")
    views = table.set_column(0, "embedding", table["embedding"].cast(pa.large_list(pa.float32())))
    write_ipc("sample_views.arrow", views.set_column(3, "species", table["species"].cast(pa.string_view())))

    flat = pd.DataFrame(np.stack(list(frame["embedding"]))).join(frame.drop(columns="embedding"))
    flat.to_csv(TABLES / "flat_index.csv")
    flat.to_csv(TABLES / "flat_german.csv", sep=";", decimal=",", encoding="cp1252", lineterminator="\r\n", index=False)
    flat.to_csv(TABLES / "flat_utf16.csv.gz", sep="\t", encoding="utf-16", compression={"method": "gzip", "mtime": 0})


def write_types() -> None:
    """Three rows of each type. The name of a column says what the tests expect of it."""
    columns: dict[str, Any] = {}
    for name in ["int8", "int16", "int32", "int64", "float16", "float32", "float64"]:
        columns[f"signed_{name}"] = pa.array(np.array([-2, 0, 100], name))
    for name in ["uint8", "uint16", "uint32", "uint64"]:
        columns[f"top_{name}"] = pa.array([0, 1, 2 ** (np.dtype(name).itemsize * 8 - 1)], name)
    columns["signed_decimal"] = pa.array([decimal.Decimal(v) for v in ["-2.00", "0.00", "100.00"]], pa.decimal128(20, 2))
    columns["bool"] = pa.array([True, False, True])
    for name in ["int8", "float16", "float64"]:
        columns[f"pairs_{name}"] = pa.array(list(np.arange(6, dtype=name).reshape(3, 2)))
    floats = pa.list_(pa.float32())
    columns["fault_null"] = pa.array([1.0, 2.0, None])
    columns["fault_null_text"] = pa.array(["a", "b", None])
    columns["fault_null_list"] = pa.array([[1], [2], None], floats)
    columns["fault_null_inside"] = pa.array([[1, 2], [3, 4], [5, None]], floats)
    columns["fault_ragged"] = pa.array([[1, 2], [3, 4], [5, 6, 7, 8, 9]], floats)
    columns["fault_empty"] = pa.array([[1], [2], []], floats)
    columns["other_struct"] = pa.array([{"a": 1, "b": 2.0}] * 3)
    columns["other_date"] = pa.array([datetime.date(2020, 1, 1)] * 3)
    columns["other_time"] = pa.array([datetime.datetime(2020, 1, 1)] * 3, pa.timestamp("us", "UTC"))
    columns["other_words"] = pa.array([["a"], ["b"], ["c"]])
    columns["other_nested"] = pa.array([[[1.0]]] * 3)
    columns["signed_last"] = pa.array([-2, 0, 100])
    table = pa.table(columns)
    pq.write_table(table, TABLES / "types.parquet", store_schema=False, write_statistics=False)
    write_ipc("types.arrows", table)


if __name__ == "__main__":
    write_arrays()
    write_samples()
    write_types()
