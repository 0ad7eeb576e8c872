"""Writes the files in the folder columnar with pyarrow and pandas: python generate_columnar.py"""

# mypy: disable-error-code="import-untyped"

import datetime as dt
import pathlib
import shutil
import uuid
from decimal import Decimal
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

HERE = pathlib.Path(__file__).parent / "columnar"


def kinds() -> dict[str, Any]:
    """Four rows of each type, of which the second is null. kinds_test.go has the same values as text."""

    def column(kind: Any, first: Any, *rest: Any) -> Any:
        return pa.array([first, None, *rest], kind)

    money = [Decimal(v) for v in ["-2.50", "0.07", "1000.00"]]
    words = ["b", "", "é"]
    moments = [dt.datetime(1969, 12, 31, 23, 59, 59), dt.datetime(2024, 2, 29, 12), dt.datetime(9999, 12, 31)]
    days = [moment.date() for moment in moments]
    return {
        "id": column(pa.int64(), 2**53 + 1, -(2**63), 7),
        "unsigned": column(pa.uint64(), 2**64 - 1, 1, 2**53 + 1),
        "small": column(pa.uint8(), 255, 0, 1),
        "float": column(pa.float32(), 0.1, -1, 2),
        "flag": column(pa.bool_(), True, False, True),
        "decimal32": column(pa.decimal32(7, 2), *money),
        "decimal64": column(pa.decimal64(12, 2), *money),
        "decimal128": column(pa.decimal128(38, 0), Decimal(10**37 + 1), Decimal(-1), Decimal(0)),
        "decimal256": column(pa.decimal256(50, 2), *money),
        "string": column(pa.string(), *words),
        "large": column(pa.large_string(), *words),
        "view": column(pa.string_view(), *words),
        "coded": column(pa.string(), *words).dictionary_encode(),
        "binary": column(pa.binary(), b"\xff\x00", b"plain", b"\\x41"),
        "fixed": column(pa.binary(2), b"\x00\x01", b"ab", b"\xfe\xff"),
        "uuid": column(pa.binary(16), *(uuid.UUID(int=v).bytes for v in [1, 2**127, 2**128 - 1])).cast(pa.uuid()),
        "date32": column(pa.date32(), *days),
        "date64": column(pa.date64(), *days),
        "seconds": column(pa.timestamp("s"), *moments),
        "zoned": column(pa.timestamp("us", "Asia/Tokyo"), *moments),
        "nanoseconds": column(pa.timestamp("ns"), -1, 1709208000_123456789, 0),
        "clock32": column(pa.time32("s"), 0, 3661, 86399),
        "clock64": column(pa.time64("ns"), 1, 3661 * 10**9, 0),
        "duration": column(pa.duration("ns"), -1_500_000_000, 2**53 + 1, 0),
        "nothing": pa.nulls(4),
        "vector": column(pa.list_(pa.float32()), [1, 2], [3, 4], [5, 6]),
        "holes": column(pa.list_(pa.float64()), [1, 2], [None, 4], [5, 6]),
        "ids": column(pa.list_(pa.int64()), [1], [2**53 + 1], [3]),
        "ragged": column(pa.list_(pa.float64()), [], [1.5], [2, 3]),
        "prices": column(pa.list_(pa.decimal32(7, 2)), *([v] for v in money)),
        "tags": column(pa.list_(pa.string()), ['a"', None], [], ["c"]),
        "grid": column(pa.list_(pa.list_(pa.int8())), [[1], None, []], [], [[2, 3], [4]]),
        "map": column(pa.map_(pa.string(), pa.int64()), [("k", 1), ("l", None)], [], [("m", 2)]),
        "struct": column(
            pa.struct({"on": pa.date32(), "in": pa.list_(pa.struct({"x": pa.bool_(), "y": pa.uint64()}))}),
            {"on": days[1], "in": [{"x": True, "y": 2**64 - 1}, None]},
            {"on": None, "in": None},
            {"on": None, "in": []},
        ),
    }


def write_kinds() -> None:
    table = pa.table(kinds())
    pq.write_table(table, HERE / "kinds.parquet", row_group_size=2, write_statistics=False)
    options = {"data_page_version": "2.0", "use_dictionary": False, "store_decimal_as_integer": True}
    pq.write_table(table, HERE / "kinds_version2.parquet", write_statistics=False, **options)
    # In version 2, pyarrow miscounts the nulls of a page like this one.
    inner = pa.array([[{"y": 1}, None], None, []] * 300, pa.list_(pa.struct({"y": pa.int64()})))
    pq.write_table(pa.table({"v": inner}), HERE / "miscounted.parquet", write_statistics=False, **options)
    times = table.select(["seconds", "nanoseconds"])
    pq.write_table(times, HERE / "kinds_int96.parquet", use_deprecated_int96_timestamps=True, store_schema=False)

    table = table.append_column("runs", pa.RunEndEncodedArray.from_arrays([1, 2, 4], ["b", None, "c"]))
    table = table.append_column("interval", pa.array([(1, 2, 3), None, (0, 0, 0), (0, 1, 0)], pa.month_day_nano_interval()))
    with pa.ipc.new_file(HERE / "kinds.arrow", table.schema, options=pa.ipc.IpcWriteOptions(compression="zstd")) as file:
        file.write_table(table)
    with pa.ipc.new_stream(HERE / "kinds.arrows", table.schema) as stream:
        at = table.schema.get_field_index("coded")
        for start, end in [(0, 1), (1, 2), (2, 4)]:  # each batch with a dictionary of its own
            batch = table[start:end]
            stream.write_table(batch.set_column(at, "coded", batch["string"].dictionary_encode()))


def write_folders() -> None:
    """pandas gives each part the types of its own values."""
    parts: dict[str, dict[str, Any]] = {
        "part-2": {"n": [1, 2**53 + 1], "city": pd.Categorical(["Rome", "Oslo"]), "at": pd.to_datetime([1, 2], unit="s")},
        "part-9": {"n": [], "city": []},
        "part-10": {"city": [None], "n": [0.5], "at": pd.to_datetime([1], unit="ns"), "extra": [1]},
        "part-11": {"at": [None], "n": [None], "city": pd.Categorical(["Lima"])},
    }
    (HERE / "parts").mkdir()
    for name, columns in parts.items():
        pd.DataFrame(columns).to_parquet(HERE / "parts" / f"{name}.parquet", index=False, write_statistics=False)
    sales = pa.table({"x": [1.5, 2.5, 3.5], "year": [10, 9, None], "shop": ["a b", "007", "007"]})
    pq.write_to_dataset(sales, HERE / "hive", ["year", "shop"], basename_template="{i}.parquet")


if __name__ == "__main__":
    for folder in ["parts", "hive"]:
        shutil.rmtree(HERE / folder, ignore_errors=True)
    write_kinds()
    write_folders()
