"""Whatever stands for a log, as a path or as text for the one reader that every shell uses."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from typing import IO, TYPE_CHECKING, Any, TypeAlias, Union

from . import _native

if TYPE_CHECKING:
    import pandas

Source: TypeAlias = Union[str, os.PathLike[str], IO[str], IO[bytes], "pandas.DataFrame"]
Log: TypeAlias = Source | Sequence[Source]


def sources(log: Log) -> list[str | tuple[str, bytes]]:
    """Each of a log's sources as a path, or as a name with its contents."""
    return [_source(one) for one in log] if isinstance(log, list | tuple) else [_source(log)]


def _source(log: Any) -> str | tuple[str, bytes]:
    if isinstance(log, str | os.PathLike):
        return os.fsdecode(log)
    # Whoever has a frame has imported pandas, and nobody else needs it installed.
    if "pandas" in sys.modules and isinstance(log, sys.modules["pandas"].DataFrame):
        return "<frame>", _csv(log)
    if hasattr(log, "read"):
        contents = log.read()
        name = str(getattr(log, "name", "<file>"))
        return name, contents.encode() if isinstance(contents, str) else contents
    raise TypeError(f"a log is a path, an open file or a pandas frame, not {type(log).__name__}")


def _csv(frame: pandas.DataFrame) -> bytes:
    if frame.index.name is None and frame.index.dtype.kind in "Mm":
        frame = frame.rename_axis("time")
    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    if named:
        frame = frame.reset_index(named)
    columns = [_cells(column) for _, column in frame.items()]
    return _native.to_csv([str(name) for name in frame.columns], columns)


def _cells(column: pandas.Series[Any]) -> list[Any]:
    dtype = column.dtype
    if dtype.kind == "m":
        column = column.dt.total_seconds()
    # Widened to a Python float, a narrow one that is on a threshold could fall below it.
    elif dtype.kind == "M" or (dtype.kind == "f" and getattr(dtype, "itemsize", 8) < 8):
        column = column.astype(str).mask(column.isna())
    # A column of text lists itself a cell at a time, and its array does so in one call.
    is_text = isinstance(dtype, sys.modules["pandas"].StringDtype)
    cells: list[Any] = (sys.modules["numpy"].asarray(column.array) if is_text else column).tolist()
    return cells
