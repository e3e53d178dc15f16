"""Drawings and pages, which show themselves in a notebook."""

import html
import os
from dataclasses import dataclass, field

from . import _native


@dataclass(frozen=True)
class _Document:
    text: str = field(repr=False)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes it to a file that needs no other. A name such as `x.png` is refused."""
        _native.save_text(path, self.text)


class Drawing(_Document):
    """A model's drawing. `text` is its SVG."""

    def _repr_svg_(self) -> str:
        return self.text


class Page(_Document):
    """A run's findings, measurements and wiring. `text` is its HTML."""

    def _repr_html_(self) -> str:
        # In a frame of its own, its styles and its script cannot reach the notebook.
        return (
            f'<div><iframe srcdoc="{html.escape(self.text)}" sandbox="allow-scripts" '
            'title="phca report" style="width: 100%; height: 720px; border: 0"></iframe></div>'
        )
