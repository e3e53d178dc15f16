"""Whatever stands for a log, as a path, bytes or columns for the reader that every shell uses."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator, Sequence
from typing import IO, TYPE_CHECKING, Any, Literal, Protocol, TypeAlias, Union

if TYPE_CHECKING:
    import pandas


class ArrowTable(Protocol):
    """A table from polars or pyarrow, or any other that pyarrow can take."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


Source: TypeAlias = Union[str, os.PathLike[str], IO[str], IO[bytes], "pandas.DataFrame", ArrowTable]
Log: TypeAlias = Source | Sequence[Source]

# A name, what its numbers are, and its cells. A "narrow" number was a 32-bit float.
Column: TypeAlias = tuple[str, Literal["plain", "narrow", "seconds"], list[Any]]
Native: TypeAlias = str | tuple[str, bytes] | tuple[str, list[Column]]


def sources(log: Log) -> list[Native]:
    """Each of a log's sources as a path, or as a name with its contents."""
    return [_source(one) for one in log] if isinstance(log, list | tuple) else [_source(log)]


def _is(value: object, module: str, name: str) -> bool:
    # Whoever has such a table has imported its library, and nobody else needs it installed.
    return module in sys.modules and isinstance(value, getattr(sys.modules[module], name))


def _source(log: Any) -> Native:
    if isinstance(log, str | os.PathLike):
        return os.fsdecode(log)
    if _is(log, "pandas", "DataFrame"):
        return "<frame>", _pandas(log)
    if _is(log, "polars", "DataFrame") or _is(log, "polars", "LazyFrame"):
        frame = log.lazy().collect()
        return "<frame>", [column for series in frame for column in _polars(series.name, series)]
    if hasattr(log, "__arrow_c_stream__"):
        table = __import__("pyarrow").table(log)
        named = zip(table.column_names, table.columns, strict=True)
        return "<table>", [column for name, cells in named for column in _arrow(name, cells)]
    if hasattr(log, "read"):
        contents = log.read()
        name = str(getattr(log, "name", "<file>"))
        return name, contents.encode() if isinstance(contents, str) else contents
    raise TypeError(f"a log is a path, an open file or a table, not {type(log).__name__}")


def _pandas(frame: pandas.DataFrame) -> list[Column]:
    index = frame.index
    # An index of whole numbers with no name only counts the rows.
    is_time = index.dtype.kind in "Mmf" or _is(index, "pandas", "PeriodIndex")
    if index.name is None and is_time:
        frame = frame.rename_axis("time")
    elif index.name is None and index.nlevels == 1 and index.dtype.kind == "O":
        frame = frame.rename_axis("")
    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    if named:
        frame = frame.reset_index(named)
    return [_series(str(name), series) for name, series in frame.items()]


def _series(name: str, series: pandas.Series[Any]) -> Column:
    if _is(series.dtype, "pandas", "CategoricalDtype"):
        series = sys.modules["pandas"].Series(sys.modules["numpy"].asarray(series))
    if _is(series.dtype, "pandas", "PeriodDtype"):
        series = series.dt.to_timestamp()
    dtype = series.dtype
    if dtype.kind == "m":
        return name, "seconds", series.dt.total_seconds().tolist()
    if dtype.kind == "M":
        series = series.astype(str).mask(series.isna())
    # A column of text lists itself a cell at a time, and its array does so in one call.
    is_text = _is(series.dtype, "pandas", "StringDtype")
    cells = (sys.modules["numpy"].asarray(series.array) if is_text else series).tolist()
    size = getattr(dtype, "itemsize", 8) if dtype.kind == "f" else 8
    if size == 2:
        return name, "plain", series.astype(str).tolist()
    return name, "narrow" if size == 4 else "plain", cells


def _polars(name: str, series: Any) -> Iterator[Column]:
    polars, dtype = sys.modules["polars"], series.dtype
    if dtype == polars.Struct:
        for field in series.struct.unnest():
            yield from _polars(f"{name}.{field.name}", field)
    elif dtype == polars.Duration:
        yield name, "seconds", (series.dt.total_microseconds() / 1e6).to_list()
    elif dtype.is_temporal():
        yield name, "plain", series.dt.to_string().to_list()
    else:
        yield name, "narrow" if dtype == polars.Float32 else "plain", series.to_list()


def _arrow(name: str, cells: Any) -> Iterator[Column]:
    types, kind = sys.modules["pyarrow"].types, cells.type
    if types.is_struct(kind):
        for field, inner in zip(kind, cells.flatten(), strict=True):
            yield from _arrow(f"{name}.{field.name}", inner)
    elif types.is_dictionary(kind):
        yield from _arrow(name, cells.cast(kind.value_type))
    elif types.is_duration(kind):
        ticks = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}[kind.unit]
        counts = cells.cast("int64").to_pylist()
        yield name, "seconds", [None if count is None else count / ticks for count in counts]
    elif types.is_temporal(kind):
        yield name, "plain", cells.cast("string").to_pylist()
    else:
        yield name, "narrow" if types.is_float32(kind) else "plain", cells.to_pylist()
