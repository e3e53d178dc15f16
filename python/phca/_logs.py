"""Whatever stands for a log, as a path or as text for the one reader that every shell uses."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from typing import IO, TYPE_CHECKING, Any, TypeAlias, Union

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
    durations = [place for place, dtype in enumerate(frame.dtypes) if dtype.kind == "m"]
    if durations:
        frame = frame.copy(deep=False)
        for place in durations:
            frame.isetitem(place, frame.iloc[:, place].dt.total_seconds().to_numpy())
    text: str = frame.to_csv(index=False, lineterminator="\n")
    return text.encode()
